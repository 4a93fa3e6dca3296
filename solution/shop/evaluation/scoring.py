"""Scores by task, by track and overall. A track's score is the mean over its tasks."""

from collections.abc import Sequence
from typing import Any

from solution.notices import say_once
from solution.runs.family import Prediction
from solution.runs.scorecard import SampleScore, Scorecard, Table, mean
from solution.runs.statistics import by_task, task_score
from solution.shop.answers.outputs import parse_output
from solution.shop.evaluation.metrics import entity_counts, sample_score
from solution.shop.evaluation.paper import parse_as_paper
from solution.shop.evaluation.samples import TRACKS, Rules, ShopSample
from solution.shop.evaluation.scripts import is_latin, is_unspaced

_ITEMS_PARSED = 5
_SKILLS = [TRACKS[number] for number in (1, 2, 3, 4)]  # the paper's word for tracks


def score_shop(
    answered: Sequence[tuple[ShopSample, Prediction]], rules: Rules = "kit"
) -> Scorecard:
    scores = [score_sample(sample, prediction, rules) for sample, prediction in answered]
    members = by_task(scores)
    tasks = {name: task_score(group) for name, group in members.items()}
    tasks_of_track: dict[str, set[str]] = {}
    metrics_of_task: dict[str, set[str]] = {}
    for sample, _ in answered:
        if sample.output_field is not None:
            metrics_of_task.setdefault(sample.task, set()).add(str(sample.metric_under(rules)))
            if sample.short_track:
                tasks_of_track.setdefault(sample.short_track, set()).add(sample.task)
    tracks = {
        track: _skill_score(scores, track)
        if rules == "paper"
        else mean([tasks[name] for name in sorted(names)])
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
        "scoring": rules,
        "tasks": tasks,
        "tracks": tracks,
        "mean_over_samples": mean([s.score for s in scores]),
    }
    if notes := sorted({note for sample, _ in answered if (note := _caveat(sample, rules))}):
        metrics["notes"] = notes
    for note in notes:
        say_once(note)
    headline, overall = "mean over tasks", mean(list(tasks.values()))
    if rules == "paper":
        skills = {name: tracks[name] for name in _SKILLS if name in tracks}
        outside = sum(s.score is not None and s.track not in skills for s in scores)
        if len(skills) == len(_SKILLS) or (len(skills) > 1 and not outside):
            metrics["mean_over_tasks"] = overall
            headline, overall = f"mean of {len(skills)} skills", mean(list(skills.values()))
            tables.append(Table("By skill", (*skills, "mean"), [(*skills.values(), overall)]))
            if outside:
                say_once(f"{outside} questions belong to no skill, and are not in the skills' mean")
        headline += ", scored as in the paper"
    return Scorecard(headline, overall, metrics, scores, [table for table in tables if table.rows])


def _skill_score(scores: Sequence[SampleScore], track: str) -> float | None:
    """The paper scores each skill's file alone, so a task's name may recur in another."""
    tasks = by_task(score for score in scores if score.track == track)
    return mean(list(map(task_score, tasks.values())))


def _caveat(sample: ShopSample, rules: Rules) -> str | None:
    """Why a right answer may score low, under an official metric that is kept as it is."""
    reference, metric = sample.output_field, sample.metric_under(rules)
    about = f"task '{sample.task}': the official {metric}"
    if reference is None:
        return None
    if metric == "ndcg" and rules == "kit" and len(reference) > _ITEMS_PARSED:
        return f"{about} reads only items 1 to {_ITEMS_PARSED} of a ranking, and some have more"
    if metric == "rougel" and not is_latin("".join(reference)):
        return f"{about} sees only Latin letters and digits; the metric unicode-rougel sees all"
    if metric == "bleu" and is_unspaced("".join(reference)):
        return f"{about} does not split Chinese or Japanese; the metrics zh-bleu and jp-bleu do"
    return None


def score_sample(sample: ShopSample, prediction: Prediction, rules: Rules = "kit") -> SampleScore:
    score = counts = None
    metric = sample.metric_under(rules)
    if sample.output_field is not None and sample.task_type and metric:
        parse = parse_as_paper if rules == "paper" else parse_output
        parsed = parse(sample.task_type, prediction.output)
        score = sample_score(metric, parsed, sample.output_field)
        counts = entity_counts(parsed, sample.output_field) if metric == "micro f1" else None
    return SampleScore(
        prediction.id,
        sample.input_field,
        sample.output_field,
        score,
        sample.task,
        sample.short_track,
        counts,
    )
