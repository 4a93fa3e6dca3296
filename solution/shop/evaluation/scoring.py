"""Scores by task, by track and overall. Every mean is over tasks, as in the benchmark."""

from collections.abc import Sequence
from typing import Any

from solution.notices import say_once
from solution.runs.family import Prediction
from solution.runs.scorecard import SampleScore, Scorecard, Table, mean
from solution.runs.statistics import by_task, task_score
from solution.shop.answers.outputs import parse_output
from solution.shop.evaluation.metrics import entity_counts, sample_score
from solution.shop.evaluation.samples import ShopSample
from solution.shop.evaluation.scripts import is_latin, is_unspaced

_ITEMS_PARSED = 5


def score_shop(answered: Sequence[tuple[ShopSample, Prediction]]) -> Scorecard:
    scores = [score_sample(sample, prediction) for sample, prediction in answered]
    members = by_task(scores)
    tasks = {name: task_score(group) for name, group in members.items()}
    tasks_of_track: dict[str, set[str]] = {}
    metrics_of_task: dict[str, set[str]] = {}
    for sample, _ in answered:
        if sample.output_field is not None:
            metrics_of_task.setdefault(sample.task, set()).add(str(sample.metric))
            if sample.short_track:
                tasks_of_track.setdefault(sample.short_track, set()).add(sample.task)
    tracks = {
        track: mean([tasks[name] for name in sorted(names)])
        for track, names in sorted(tasks_of_track.items())
    }
    task_rows = [
        (name, ", ".join(sorted(metrics_of_task[name])), len(members[name]), score)
        for name, score in tasks.items()
    ]
    track_rows = [(track, len(tasks_of_track[track]), score) for track, score in tracks.items()]
    tables = [
        Table("By task", ("task", "metric", "samples", "score"), task_rows),
        Table("By track", ("track", "tasks", "score"), track_rows),
    ]
    metrics: dict[str, Any] = {
        "tasks": tasks,
        "tracks": tracks,
        "mean_over_samples": mean([s.score for s in scores]),
    }
    if notes := sorted({note for sample, _ in answered if (note := _caveat(sample))}):
        metrics["notes"] = notes
    for note in notes:
        say_once(note)
    overall = mean(list(tasks.values()))
    return Scorecard(
        "mean over tasks", overall, metrics, scores, [table for table in tables if table.rows]
    )


def _caveat(sample: ShopSample) -> str | None:
    """Why a right answer may score low, under an official metric that is kept as it is."""
    reference, about = sample.output_field, f"task '{sample.task}': the official {sample.metric}"
    if reference is None:
        return None
    if sample.metric == "ndcg" and len(reference) > _ITEMS_PARSED:
        return f"{about} reads only items 1 to {_ITEMS_PARSED} of a ranking, and some have more"
    if sample.metric == "rougel" and not is_latin("".join(reference)):
        return f"{about} sees only Latin letters and digits; the metric unicode-rougel sees all"
    if sample.metric == "bleu" and is_unspaced("".join(reference)):
        return f"{about} does not split Chinese or Japanese; the metrics zh-bleu and jp-bleu do"
    return None


def score_sample(sample: ShopSample, prediction: Prediction) -> SampleScore:
    score = counts = None
    if sample.output_field is not None and sample.task_type and sample.metric:
        parsed = parse_output(sample.task_type, prediction.output)
        score = sample_score(sample.metric, parsed, sample.output_field)
        counts = entity_counts(parsed, sample.output_field) if sample.metric == "micro f1" else None
    return SampleScore(
        prediction.id,
        sample.input_field,
        sample.output_field,
        score,
        sample.task,
        sample.short_track,
        counts,
    )
