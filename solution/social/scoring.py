"""A judge's verdicts as scores. A failed judgement is None, and stays out of every mean."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from solution.runs.family import Prediction, Runs
from solution.runs.scorecard import SampleScore, Scale, Scorecard, Table, mean
from solution.social.dimensions import Dimension
from solution.social.episodes import Episode
from solution.social.judging import Verdicts


def summarise(
    answered: Sequence[tuple[Episode, Prediction]], dimensions: Sequence[Dimension]
) -> Scorecard:
    by_dimension: dict[str, list[float | None]] = defaultdict(list)
    samples = []
    for episode, prediction in answered:
        for name, found in (pair for verdict in prediction.output for pair in verdict.items()):
            by_dimension[name].append(found and found["score"])
        moves = "".join(
            f"\n{move.speaker} ({move.action_type}): {move.argument}" for move in episode.turns
        )
        overall = _overall(prediction.output, by_dimension)
        samples.append(SampleScore(prediction.id, episode.scenario + moves, score=overall))
    rows = [
        (name, mean(scores), len(scores) - scores.count(None), scores.count(None))
        for name, scores in by_dimension.items()
    ]
    metrics = {
        "dimensions": {row[0]: row[1] for row in rows},
        "failed_judgements": sum(row[3] for row in rows),
    }
    ranges = {d.name: Scale(d.range_low, d.range_high, None) for d in dimensions}
    parts = {}
    for name, scores in by_dimension.items():
        # Answers that were made elsewhere may be on dimensions of their own.
        known = [score for score in scores if score is not None]
        seen = Scale(min([0, *known]), max([1, *known]), None)
        parts[name] = ranges.get(name, seen), known
    return Scorecard(
        "overall, as judged by the model",
        mean([s.score for s in samples]),
        metrics,
        samples,
        [Table("Scores as judged by the model", ("dimension", "mean", "judged", "failed"), rows)],
        {prediction.id: _in_words(episode, prediction.output) for episode, prediction in answered},
        parts,
    )


def on_shared_dimensions(runs: Runs) -> tuple[list[list[SampleScore]], str | None]:
    names = [{name for _, p in run for verdict in p.output for name in verdict} for run in runs]
    shared = set.intersection(*names)
    others = ", ".join(sorted(set.union(*names) - shared))
    scores = [[replace(s, score=_overall(p.output, shared)) for s, p in run] for run in runs]
    return scores, f"Left out, as not every run judged it: {others}." if others else None


def _overall(verdicts: Verdicts, names: Collection[str]) -> float | None:
    return mean(
        [
            mean([found["score"] for name, found in verdict.items() if found and name in names])
            for verdict in verdicts
        ]
    )


def _in_words(episode: Episode, verdicts: Verdicts) -> str:
    return "\n".join(
        f"{agent.name}, {name}: "
        + (f"{found['score']}. {found.get('reasoning', '')}".strip() if found else "not judged")
        for agent, verdict in zip(episode.agents, verdicts, strict=False)
        for name, found in verdict.items()
    )
