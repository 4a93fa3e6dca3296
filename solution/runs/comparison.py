"""Any number of runs side by side, on the samples that they share."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import orjson

from solution.errors import InputError
from solution.runs.family import FALLBACK, AnyFamily, Prediction, Runs
from solution.runs.folder import RunFolder
from solution.runs.report_ids import own_ids
from solution.runs.scorecard import SampleScore
from solution.runs.statistics import Estimate, mean_over_tasks, task_values

# A sample by its contents and which repeat of them it is, since runs may have read other files.
_Key = tuple[bytes, int]
_Scores = Sequence[SampleScore]  # of one sample, in each run


@dataclass(frozen=True, slots=True)
class Line:
    level: str  # overall, track, type, task or dimension
    name: str
    samples: int
    scores: list[Estimate]  # for each run, unless there are no samples
    differences: list[Estimate]  # for each run after the first, less the first


@dataclass(frozen=True, slots=True)
class Change:
    id: str  # the user's own, or else the place in the first run
    task: str
    outputs: tuple[str, str]  # of an output in parts, only those that differ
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
        family = families[manifests[0]["task"]]
        is_one_file = len({manifest["input_sha256"] for manifest in manifests}) == 1
        runs = [_by_contents(folder, family, is_one_file) for folder in self._folders]
        self.shared = [key for key in runs[0] if all(key in run for run in runs)]
        if not self.shared:
            raise InputError(
                f"{' and '.join(map(str, paths))} answer other samples; compare runs on one input"
            )
        self._sizes, self._scale = list(map(len, runs)), family.scale
        self._paired = family.paired([[run[key] for key in self.shared] for run in runs])

    @property
    def caveat(self) -> str | None:
        sizes = ", ".join(
            f"{n} has {size}" for n, size in zip(self.names, self._sizes, strict=True)
        )
        rows = f"The runs cover different rows: {sizes}. The {len(self.shared)} that all share are compared."
        differ = set(self._sizes) != {len(self.shared)}
        rules = {f.summary().get("metrics", {}).get("scoring", "kit") for f in self._folders}
        mixed = "The runs are scored by different rules; run one again with the other's --scoring."
        notes = [rows * differ, mixed * (len(rules) > 1), *self._paired.notes]
        for name, run in zip(self.names, self._paired.runs, strict=True):
            if count := sum(FALLBACK in prediction.marks for _, prediction in run):
                notes.append(f"Fallbacks in {name}: {count:,} of {len(run):,} samples.")
        return " ".join(filter(None, notes)) or None

    def lines(self) -> list[Line]:
        if not (scored := _scored_by_all(self._paired.runs)):
            return []
        kinds = [sample.get("task_type") for sample in self._folders[0].stream_samples()]
        groups: dict[str, dict[str, list[_Scores]]] = defaultdict(lambda: defaultdict(list))
        for scores in scored:
            sample = scores[0]
            levels = {"track": sample.track, "type": kinds[sample.id], "task": sample.task}
            for level, name in levels.items():
                if name:
                    groups[level][name].append(scores)
        lines = [self._line("overall", "all", scored)]
        for level in ("track", "type", "task"):
            if len(groups[level]) > 1:
                names = sorted(groups[level], key=_numbers_by_value)
                lines += [self._line(level, name, groups[level][name]) for name in names]
        dimensions = self._paired.dimensions.items()
        return lines + [self._line("dimension", n, _scored_by_all(runs)) for n, runs in dimensions]

    def changes(self) -> list[Change]:
        """Between the first run and the second, the largest first."""
        ids = own_ids([sample.get("cells", ()) for sample in self._folders[0].stream_samples()])
        found = [
            Change(
                ids[old.id] if ids else str(old.id),
                old.task,
                _differences(before.output, after.output),
                (old.score, new.score),
            )
            for (old, before), (new, after) in zip(*self._paired.runs[:2], strict=True)
            if before.output != after.output
        ]
        return sorted(found, key=lambda change: -change.size)

    def _line(self, level: str, name: str, samples: Sequence[_Scores]) -> Line:
        runs = [task_values(run, self._scale) for run in zip(*samples, strict=True)]
        scores = [mean_over_tasks(run.values()) for run in runs]
        gains = [mean_over_tasks(run[task] - runs[0][task] for task in runs[0]) for run in runs[1:]]
        return Line(level, name, len(samples), scores, gains)


def _scored_by_all(runs: Runs) -> list[_Scores]:
    samples = ([scored for scored, _ in sample] for sample in zip(*runs, strict=True))
    return [scores for scores in samples if all(s.score is not None for s in scores)]


def _differences(before: Any, after: Any) -> tuple[str, str]:
    """The shortest first, so that a judge's score comes before its reasoning."""
    old, new = dict(_parts(before)), dict(_parts(after))
    names = [name for name in old | new if old.get(name) != new.get(name)]
    names.sort(key=lambda name: len(f"{old.get(name)}{new.get(name)}"))
    first, second = (
        "; ".join(
            f"{name}: {parts[name]}" if name else parts[name] for name in names if name in parts
        )
        for parts in (old, new)
    )
    return first, second


def _parts(output: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(output, dict | list):
        for key, part in output.items() if isinstance(output, dict) else enumerate(output, 1):
            yield from _parts(part, f"{name} {key}".strip())
    else:
        yield name, "none" if output is None else str(output)


def _numbers_by_value(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _by_contents(
    folder: RunFolder, family: AnyFamily, is_one_file: bool
) -> dict[_Key, tuple[SampleScore, Prediction]]:
    scores, journal = {scored.id: scored for scored in folder.scores()}, folder.journal.read()
    repeats: Counter[bytes] = Counter()
    keyed = {}
    for number, stored in enumerate(folder.stream_samples()):
        if number in scores and number in journal:
            contents = orjson.dumps(family.pairing_key(scores[number], stored, is_one_file))
            keyed[contents, repeats[contents]] = scores[number], journal[number]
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
    if settings.get("escalate"):
        name = f"{PurePath(settings['specialist']).name} + {name}"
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
