"""A specialist's part in a run: its batches, and the samples that it hands to the language model."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from solution.engine.contract import Deadline
from solution.errors import ShoptalkError
from solution.runs.family import (
    BUDGET,
    FALLBACK,
    FIXED_FALLBACK,
    SPECIALIST,
    Answer,
    BatchAnswerer,
    Prediction,
    Status,
)
from solution.runs.faults import describe_fault

# Enough to sort by length for little padding, and few enough to lose only seconds to a kill.
_BATCH = 1024


def solve_in_batches(
    specialist: BatchAnswerer[Any], questions: Sequence[tuple[int, Any]], due: Deadline | None
) -> Iterator[list[Prediction]]:
    """`questions` have their ids. Those that are left when the budget is `due` get a fallback."""
    for start in range(0, len(questions), _BATCH):
        numbers, batch = zip(*questions[start : start + _BATCH], strict=True)
        started = time.monotonic()
        if due and due.passed:
            answers = [_fallback(specialist, question, "ok", (BUDGET,)) for question in batch]
        else:
            answers = _answers(specialist, batch)
        seconds = round((time.monotonic() - started) / len(batch), 4)
        yield [
            Prediction(n, a.output, a.status, seconds, a.marks, {**a.details, "model_calls": 0})
            for n, a in zip(numbers, answers, strict=True)
        ]


def least_confident(predictions: Sequence[Prediction], share: float) -> list[Prediction]:
    """Those of the least confident `share` that the language model has yet to see.

    A reused answer stays as it was, even if the rest of the file has moved it into that share.
    """
    asked = (
        p for p in predictions if p.details.get("method") == SPECIALIST or "escalated" in p.details
    )
    ranked = sorted(asked, key=lambda prediction: prediction.details["confidence"])
    return [
        prediction
        for prediction in ranked[: int(share * len(ranked) + 0.5)]
        if not prediction.details.keys() & {"escalated", "reused"}
    ]


def after_escalating(first: Prediction, second: Prediction) -> Prediction:
    """The confidence stays the specialist's: it is calibrated, and a resumed run ranks by it."""
    if FIXED_FALLBACK in second.marks:  # the specialist's answer is better than none
        marks = tuple(sorted({*first.marks, *second.marks} - {FIXED_FALLBACK}))
        details = {**second.details, **first.details}
        second = replace(second, output=first.output, marks=marks, details=details)
    more = {"confidence": first.details["confidence"], "escalated": True}
    return replace(second, details={**second.details, **more})


def _answers(specialist: BatchAnswerer[Any], batch: Sequence[Any]) -> list[Answer]:
    """A fault costs only the sample that causes it."""
    try:
        return specialist.answer_batch(batch)
    except ShoptalkError:
        raise
    except Exception as error:
        if len(batch) == 1:
            return [_fallback(specialist, batch[0], "error", error=describe_fault(error))]
    half = len(batch) // 2
    return _answers(specialist, batch[:half]) + _answers(specialist, batch[half:])


def _fallback(
    specialist: BatchAnswerer[Any],
    question: Any,
    status: Status,
    marks: tuple[str, ...] = (),
    **details: str,
) -> Answer:
    output = specialist.fallback(question).output
    about = {"method": SPECIALIST, "confidence": 0.0, **details}
    return Answer(output, about, (*marks, FALLBACK, FIXED_FALLBACK), status)
