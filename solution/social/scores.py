"""A judge's verdicts as scores. A failed judgement is None, and stays out of every mean."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import repeat

from solution.runs.family import Paired, Prediction, Runs
from solution.runs.scorecard import SampleScore, Scale, Scorecard, Table, mean
from solution.social.dimensions import Dimension
from solution.social.episodes import Episode
from solution.social.judge import Verdicts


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
        overall = _overall(prediction.output, repeat(by_dimension))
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
        parts=parts,
    )


def on_shared_judgements(runs: Runs) -> Paired:
    """An agent's score on a dimension counts only if every run gave it in that episode."""
    asked = [dict.fromkeys(n for _, p in run for v in p.output for n in v) for run in runs]
    names = [name for name in asked[0] if all(name in own for own in asked)]
    failed: Counter[str] = Counter()
    shared = []  # for each episode and agent, the dimensions that count
    for episode in zip(*runs, strict=True):
        agents = list(zip(*(prediction.output for _, prediction in episode), strict=False))
        shared.append([{n for n in names if all(v.get(n) for v in agent)} for agent in agents])
        failed.update(name for judged in shared[-1] for name in names if name not in judged)

    def scored_on(wanted: set[str]) -> Runs:
        return [
            [
                (replace(s, score=_overall(p.output, [judged & wanted for judged in agents])), p)
                for (s, p), agents in zip(run, shared, strict=True)
            ]
            for run in runs
        ]

    others = ", ".join(sorted({name for own in asked for name in own} - {*names}))
    notes = [f"Left out, as not every run judged it: {others}."] if others else []
    if failed:
        counts = ", ".join(f"{n} {count} of {sum(map(len, shared))}" for n, count in failed.items())
        notes.append(f"Judgements left out of every run, as they failed in one: {counts}.")
    return Paired(scored_on({*names}), notes, {name: scored_on({name}) for name in names})


def _overall(verdicts: Verdicts, counted: Iterable[Collection[str]]) -> float | None:
    """`counted` has the dimensions that count, for each agent."""
    return mean(
        [
            mean([found["score"] for name, found in verdict.items() if found and name in names])
            for verdict, names in zip(verdicts, counted, strict=False)
        ]
    )


def _in_words(episode: Episode, verdicts: Verdicts) -> str:
    return "\n".join(
        f"{agent.name}, {name}: "
        + (f"{found['score']}. {found.get('reasoning', '')}".strip() if found else "not judged")
        for agent, verdict in zip(episode.agents, verdicts, strict=False)
        for name, found in verdict.items()
    )
