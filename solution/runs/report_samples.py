"""The samples in a report: as many as fit, those that need attention first."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from solution.runs.family import FALLBACK, FIXED_FALLBACK, AnyFamily, Prediction
from solution.runs.report_ids import own_ids
from solution.runs.scorecard import SampleScore, SampleView, Scorecard
from solution.runs.storable import json_line

MOST_BYTES = 12_000_000
_MARKED_SHARE = 0.8  # of the bytes, for marked samples without their prompts
_PREVIEW_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class ListedSamples:
    json: bytes
    count: int
    # How many are listed, and how many the run has.
    marked: tuple[int, int]
    wrong: tuple[int, int]


@dataclass(frozen=True, slots=True)
class _ReportedSample:
    prediction: Prediction
    scored: SampleScore
    view: SampleView
    own_id: str | None
    is_late: bool

    @property
    def has_failed(self) -> bool:
        return FALLBACK in self.prediction.marks or self.prediction.status != "ok" or self.is_late

    @property
    def is_marked(self) -> bool:
        return self.has_failed or bool(self.prediction.marks)


class _Listing:
    def __init__(self, scorecard: Scorecard, methods: Mapping[str, str]) -> None:
        self._scorecard, self._methods = scorecard, methods
        self._texts: dict[str, int] = {}  # each once, since samples share instructions and examples
        self.rows: dict[int, bytes] = {}
        self._size = 0

    def fill(
        self, samples: Iterable[_ReportedSample], most_bytes: float, *, with_prompts: bool
    ) -> None:
        """A sample that is listed already is replaced."""
        for sample in samples:
            if self._size > most_bytes:
                return
            prediction = sample.prediction
            row = _row(sample, self._scorecard)
            row["decider"] = self._place_of(decider(prediction, self._methods))
            exchanges = prediction.details.get("exchanges", ())
            row["lacks_prompts"] = bool(exchanges) and not with_prompts
            row["exchanges"] = [
                exchange | {"sent": [[role, self._place_of(t)] for role, t in exchange["sent"]]}
                for exchange in (exchanges if with_prompts else ())
            ]
            line = json_line(row)[:-1]
            self._size += len(line) - len(self.rows.get(prediction.id, b""))
            self.rows[prediction.id] = line

    def json(self) -> bytes:
        listed = b",".join(self.rows[number] for number in sorted(self.rows))
        both = b'{"samples":[' + listed + b'],"texts":' + json_line(list(self._texts)) + b"}"
        # With no "<" in it, no text of a user's can end the script element.
        return both.replace(b"<", b"\\u003c")

    def _place_of(self, text: str) -> int:
        if text not in self._texts:
            self._size += len(json_line(text))
        return self._texts.setdefault(text, len(self._texts))


def listed_samples(
    answered: Sequence[tuple[Any, Prediction]],
    scorecard: Scorecard,
    family: AnyFamily,
    deadline: float,
) -> ListedSamples:
    pairs = list(zip(answered, scorecard.samples, strict=True))
    views = [family.view(sample, scored, scorecard) for (sample, _), scored in pairs]
    ids = own_ids([view.columns for view in views])
    samples = [
        _ReportedSample(
            prediction, scored, views[at], ids[at] if ids else None, _is_late(prediction, deadline)
        )
        for at, ((_, prediction), scored) in enumerate(pairs)
    ]
    marks = Counter(mark for _, prediction in answered for mark in prediction.marks)
    samples.sort(key=lambda sample: _urgency(sample, marks))
    marked = [sample for sample in samples if sample.is_marked]
    wrong = [sample for sample in samples if sample.view.is_wrong]
    listing = _Listing(scorecard, family.methods)
    listing.fill(marked, MOST_BYTES * _MARKED_SHARE, with_prompts=False)
    listing.fill(samples, MOST_BYTES, with_prompts=True)

    def counts(some: Sequence[_ReportedSample]) -> tuple[int, int]:
        return sum(sample.prediction.id in listing.rows for sample in some), len(some)

    return ListedSamples(listing.json(), len(listing.rows), counts(marked), counts(wrong))


def decider(prediction: Prediction, methods: Mapping[str, str]) -> str:
    """In plain words, what gave the answer."""
    if FIXED_FALLBACK in prediction.marks:
        return "A fixed fallback, made without reading the sample"
    name = str(prediction.details.get("method") or prediction.details.get("source") or "")
    words = methods.get(name) or name or "Not recorded"
    return f"{words} (a fallback)" if FALLBACK in prediction.marks else words


def _urgency(sample: _ReportedSample, marks: Counter[str]) -> tuple[float, ...]:
    """Lowest for failures, then the rarest marks, wrong answers, low scores and doubtful answers."""
    confidence = sample.prediction.details.get("confidence")
    return (
        not sample.has_failed,
        min((marks[mark] for mark in sample.prediction.marks), default=math.inf),
        not sample.view.is_wrong,
        math.inf if sample.scored.score is None else sample.scored.score,
        confidence if isinstance(confidence, int | float) else 1.0,
    )


def _is_late(prediction: Prediction, deadline: float) -> bool:
    allowed = deadline * prediction.details.get("deadlines", 1)
    return prediction.status == "timeout" or prediction.seconds > allowed


def _row(sample: _ReportedSample, scorecard: Scorecard) -> dict[str, Any]:
    prediction, scored, view = sample.prediction, sample.scored, sample.view
    return {
        "id": prediction.id,
        "own_id": sample.own_id,
        "task": scored.task,
        "prompt": scored.prompt,
        "preview": view.preview[:_PREVIEW_CHARACTERS] if view.preview != scored.prompt else None,
        "columns": [cell for cell in view.columns if cell[1] not in ("", None)],
        "output": scorecard.in_words.get(prediction.id, prediction.output),
        "reasons": scorecard.reasons.get(prediction.id),
        "wrong_cells": scorecard.wrong_cells.get(prediction.id),
        "reference": scored.reference,
        "score": scored.score,
        "metric": view.metric,
        "wrong": view.is_wrong,
        "status": prediction.status,
        "seconds": prediction.seconds,
        "late": sample.is_late,
        "marks": prediction.marks,
        "details": {k: v for k, v in prediction.details.items() if k != "exchanges"},
    }
