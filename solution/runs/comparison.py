"""Two runs side by side."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from solution.errors import InputError
from solution.runs.folder import RunFolder
from solution.runs.scorecard import SampleScore, Table
from solution.runs.statistics import Resampled, mean_over_tasks, resample_tasks


@dataclass(frozen=True, slots=True)
class Change:
    id: int
    task: str
    outputs: tuple[Any, Any]
    scores: tuple[float | None, float | None]

    @property
    def size(self) -> float:
        return abs((self.scores[1] or 0.0) - (self.scores[0] or 0.0))


@dataclass(frozen=True, slots=True)
class Comparison:
    shared_samples: int
    differences: Table
    changes: list[Change]  # largest first


def compare_runs(first: Path, second: Path) -> Comparison:
    folders = RunFolder(first), RunFolder(second)
    tasks = [folder.manifest()["task"] for folder in folders]
    if tasks[0] != tasks[1]:
        raise InputError(
            f"{first} is a {tasks[0]} run and {second} a {tasks[1]} run; compare like with like"
        )
    before, after = ({score.id: score for score in folder.scores()} for folder in folders)
    shared = sorted(before.keys() & after.keys())
    if not shared or any(_asked(before[number]) != _asked(after[number]) for number in shared):
        raise InputError(f"{first} and {second} answer other samples; compare runs on one input")
    old, new = (folder.journal.read() for folder in folders)
    changes = [
        Change(n, before[n].task, (old[n].output, new[n].output), (before[n].score, after[n].score))
        for n in shared
        if n in old and n in new and old[n].output != new[n].output
    ]
    scored = [n for n in shared if before[n].score is not None and after[n].score is not None]
    table = _differences(
        resample_tasks(before[n] for n in scored), resample_tasks(after[n] for n in scored)
    )
    return Comparison(len(shared), table, sorted(changes, key=lambda change: -change.size))


def _asked(score: SampleScore) -> tuple[str, Any, str]:
    return score.prompt, score.reference, score.task


def _differences(before: dict[str, Resampled], after: dict[str, Resampled]) -> Table:
    groups = [(task, [task]) for task in before] if len(before) > 1 else []
    rows = []
    for name, tasks in [*groups, ("overall", list(before))] if before else []:
        change = mean_over_tasks(after[task] - before[task] for task in tasks)
        scores = [mean_over_tasks(run[task] for task in tasks).value for run in (before, after)]
        rows.append(
            (name, *scores, f"{change.value:+.3f}", f"{change.low:+.3f} to {change.high:+.3f}")
        )
    columns = ("task", "first", "second", "difference", "95% interval")
    return Table("Paired difference, second less first", columns, rows)
