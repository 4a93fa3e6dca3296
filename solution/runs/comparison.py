"""Any number of runs side by side, on the samples that they share."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import orjson

from solution.errors import InputError
from solution.runs.family import AnyFamily
from solution.runs.folder import RunFolder
from solution.runs.scorecard import SampleScore
from solution.runs.statistics import Estimate, mean_over_tasks, task_values

# A sample by its contents and which repeat of them it is, since runs may have read other files.
_Key = tuple[str, str, bytes, int]


@dataclass(frozen=True, slots=True)
class Line:
    level: str  # overall, track, type or task
    name: str
    samples: int
    scores: list[Estimate]  # for each run
    differences: list[Estimate]  # for each run after the first, less the first


@dataclass(frozen=True, slots=True)
class Change:
    id: int  # in the first run
    task: str
    outputs: tuple[Any, Any]
    scores: tuple[float | None, float | None]

    @property
    def size(self) -> float:
        return abs((self.scores[1] or 0.0) - (self.scores[0] or 0.0))


class Comparison:
    def __init__(self, paths: Sequence[Path], families: Mapping[str, AnyFamily]) -> None:
        self._folders = [RunFolder(path) for path in paths]
        manifests = [folder.manifest() for folder in self._folders]
        for path, manifest in zip(paths, manifests, strict=True):
            if manifest["task"] != manifests[0]["task"]:
                raise InputError(
                    f"{paths[0]} is a {manifests[0]['task']} run and {path} a {manifest['task']} "
                    "run; compare like with like"
                )
        self.names = _told_apart(list(map(_name_of, manifests)), paths)
        self._runs = [_by_contents(folder.scores()) for folder in self._folders]
        self._journals = [folder.journal.read() for folder in self._folders]
        sides = list(zip(self._runs, self._journals, strict=True))
        self.shared = [
            key for key in self._runs[0] if all(key in r and r[key].id in j for r, j in sides)
        ]
        if not self.shared:
            raise InputError(
                f"{' and '.join(map(str, paths))} answer other samples; compare runs on one input"
            )
        self._sizes = list(map(len, self._runs))
        rescored, self._left_out = families[manifests[0]["task"]].shared_scores(
            [[(run[key], journal[run[key].id]) for key in self.shared] for run, journal in sides]
        )
        self._runs = [dict(zip(self.shared, scores, strict=True)) for scores in rescored]
        self._scale = families[manifests[0]["task"]].scale

    @property
    def caveat(self) -> str | None:
        sizes = ", ".join(
            f"{n} has {size}" for n, size in zip(self.names, self._sizes, strict=True)
        )
        rows = f"The runs cover different rows: {sizes}. The {len(self.shared)} that all share are compared."
        differ = set(self._sizes) != {len(self.shared)}
        return " ".join(filter(None, [rows * differ, self._left_out])) or None

    def lines(self) -> list[Line]:
        scored = [key for key in self.shared if all(r[key].score is not None for r in self._runs)]
        kinds = [sample.get("task_type") for sample in self._folders[0].samples()]
        groups: dict[str, dict[str, list[_Key]]] = defaultdict(lambda: defaultdict(list))
        for key in scored:
            sample = self._runs[0][key]
            levels = {"track": sample.track, "type": kinds[sample.id], "task": sample.task}
            for level, name in levels.items():
                if name:
                    groups[level][name].append(key)
        lines = [self._line("overall", "all", scored)] if scored else []
        for level in ("track", "type", "task"):
            if len(groups[level]) > 1:
                names = sorted(groups[level], key=_numbers_by_value)
                lines += [self._line(level, name, groups[level][name]) for name in names]
        return lines

    def changes(self) -> list[Change]:
        """Between the first run and the second, the largest first."""
        journals, found = self._journals, []
        for old, new in ((self._runs[0][key], self._runs[1][key]) for key in self.shared):
            outputs = journals[0][old.id].output, journals[1][new.id].output
            if outputs[0] != outputs[1]:
                found.append(Change(old.id, old.task, outputs, (old.score, new.score)))
        return sorted(found, key=lambda change: -change.size)

    def _line(self, level: str, name: str, keys: Sequence[_Key]) -> Line:
        first, *others = runs = [
            task_values((run[key] for key in keys), self._scale) for run in self._runs
        ]
        scores = [mean_over_tasks(run.values()) for run in runs]
        gains = [mean_over_tasks(run[task] - first[task] for task in first) for run in others]
        return Line(level, name, len(keys), scores, gains)


def _numbers_by_value(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _by_contents(scores: Sequence[SampleScore]) -> dict[_Key, SampleScore]:
    repeats: Counter[tuple[str, str, bytes]] = Counter()
    keyed = {}
    for score in scores:
        contents = score.task, score.prompt, orjson.dumps(score.reference)
        keyed[*contents, repeats[contents]] = score
        repeats[contents] += 1
    return keyed


def _name_of(manifest: dict[str, Any]) -> str:
    settings = manifest["settings"]
    if manifest.get("model") is None:
        return "answers made elsewhere"
    served = [
        sitting["served_as"] for sitting in manifest.get("made_by", []) if "served_as" in sitting
    ]
    name = PurePath(served[0] if served else manifest["model"]).name
    adapter = f" + {PurePath(settings['adapter']).name}" if settings.get("adapter") else ""
    protocol = "plain" if settings.get("plain") else settings.get("protocol", "shoptalk")
    return f"{name}{adapter}, {protocol}"


def _told_apart(names: list[str], paths: Sequence[Path]) -> list[str]:
    folders = [path.resolve().name for path in paths]
    for marks in (folders, range(1, len(names) + 1)):
        marked = [
            f"{n} ({m})" if names.count(n) > 1 else n for n, m in zip(names, marks, strict=True)
        ]
        if len(set(marked)) == len(names):
            break
    return marked
