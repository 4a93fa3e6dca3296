"""A specialist's answers to many questions, with no language model."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from solution.engine.contract import Deadline
from solution.errors import ShoptalkError
from solution.runs.family import (
    BUDGET,
    FALLBACK,
    FIXED_FALLBACK,
    SPECIALIST,
    Answer,
    Answerer,
    Prediction,
    Question,
    Status,
)
from solution.runs.faults import describe_fault

# Enough to sort by length for little padding, and few enough to lose only seconds to a kill.
_BATCH = 1024


class BatchAnswerer(Answerer[Question]):
    @abstractmethod
    def answer_batch(self, questions: Sequence[Question]) -> list[Answer]:
        """With no language model. Each answer's details have a `confidence`."""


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
