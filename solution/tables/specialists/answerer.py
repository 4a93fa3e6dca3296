"""A specialist answers first, and the language model gives a second opinion where it doubts."""

import threading
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Generic, TypeVar

from solution.methods.model import Model
from solution.runs.family import SPECIALIST, Answer, Question
from solution.tables.specialists.batches import BatchAnswerer

Helper = TypeVar("Helper")

BY_SPECIALIST = {"method": SPECIALIST, "answered_by": "specialist"}
_BY_MODEL = {"method": "escalated", "answered_by": "model"}


class Specialist(BatchAnswerer[Question], Generic[Question, Helper]):
    """In batches it answers alone. Given a model, it goes on to its `helper`, if it has one."""

    def __init__(self, helper: Helper | None) -> None:
        self._helper = helper
        self._lock = threading.Lock()  # one pass at a time is as fast, and bounds the memory

    @abstractmethod
    def _reconsider(
        self, helper: Helper, question: Question, first: Answer, model: Model
    ) -> Answer: ...

    def answers(self, question: Question, model: Model) -> Iterator[Answer]:
        [first] = self.answer_batch([question])
        yield first
        if self._helper is not None and first.details["method"] == SPECIALIST:
            second = self._reconsider(self._helper, question, first, model)
            confidence = {"confidence": first.details["confidence"], "escalated": True}
            yield replace(second, details={**second.details, **_BY_MODEL, **confidence})
