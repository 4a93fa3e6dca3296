"""Answers that need not be made again: those of repeated samples, and those of yesterday's file."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from solution.runs.family import BUDGET, Prediction


class Repeats:
    """The ids that have equal keys. The first of them is answered, and the others copy it."""

    def __init__(self, keys: Mapping[int, Hashable]) -> None:
        by_key: dict[Hashable, list[int]] = {}
        for number, key in keys.items():
            by_key.setdefault(key, []).append(number)
        self._by_first = {numbers[0]: numbers for numbers in by_key.values()}
        self.firsts = list(self._by_first)

    def like(self, first: int) -> list[int]:
        return self._by_first[first]

    def with_copies(self, first: Prediction) -> list[Prediction]:
        return [first, *(_copy(first, number) for number in self._by_first[first.id][1:])]

    def missing_copies(self, done: Mapping[int, Prediction]) -> list[Prediction]:
        """For the ids that have no answer, though one like them has."""
        copies = []
        for numbers in self._by_first.values():
            if known := next((done[number] for number in numbers if number in done), None):
                copies += [_copy(known, number) for number in numbers if number not in done]
        return copies


def carried_over(
    earlier: Mapping[int, Prediction], stored_questions: Iterable[Any], questions: Iterable[Any]
) -> dict[int, Prediction]:
    """The `earlier` answers under the ids of the `questions` that are the same. Failures are left."""
    sound = {n: p for n, p in earlier.items() if p.status == "ok" and BUDGET not in p.marks}
    stored = enumerate(stored_questions if sound else ())
    by_question = {question: sound[number] for number, question in stored if number in sound}
    return {
        number: replace(known, id=number, details={**known.details, "reused": True})
        for number, question in enumerate(questions)
        if (known := by_question.get(question))
    }


def _copy(first: Prediction, number: int) -> Prediction:
    details = {name: value for name, value in first.details.items() if name != "exchanges"}
    return replace(first, id=number, seconds=0.0, details=details | {"repeated": True})
