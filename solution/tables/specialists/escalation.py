"""--escalate: which of a specialist's answers go on to the language model, and what becomes of them."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Self

from pydantic import Field, model_validator

from solution.runs.family import FIXED_FALLBACK, SPECIALIST, Answer, Prediction
from solution.settings import Settings

_RECENT = 1000
_PRIOR_TEXTS = 10


class EscalationSettings(Settings):
    escalate: float = Field(
        0.0,
        ge=0,
        le=1,
        description="The share of texts, the least confident, that the language model answers again.",
    )

    @model_validator(mode="after")
    def _has_a_specialist(self) -> Self:
        if self.escalate and not getattr(self, "specialist", None):
            raise ValueError("--escalate needs --specialist, whose doubtful texts it sends on")
        return self


class Escalation:
    """Picks the least confident `share`: of a whole table, or of texts as they come."""

    def __init__(self, share: float) -> None:
        self._share, self._lock = share, threading.Lock()
        self._recent: OrderedDict[int, float] = OrderedDict()

    def of_table(self, predictions: Iterable[Prediction]) -> dict[int, Prediction]:
        """By id, those that the language model has yet to see.

        A reused answer stays as it was, even if the rest of the file has moved it into the share.
        """
        ranked = _least_confident_first(predictions)
        doubted = ranked[: int(self._share * len(ranked) + 0.5)]
        return {p.id: p for p in doubted if not p.details.keys() & {"escalated", "reused"}}

    def of_call(
        self, predictions: Sequence[Prediction], texts: Sequence[str]
    ) -> dict[int, Prediction]:
        """As of a table, unless they are too few to take a share of."""
        if self._share * len(texts) >= 1:
            return self.of_table(predictions)
        ranked = _least_confident_first(predictions)
        return {p.id: p for p in ranked if self.is_in_doubt(texts[p.id], p.details["confidence"])}

    def of_text(self, text: str, answers: Iterator[Answer]) -> Iterator[Answer]:
        """The specialist's answer, and the later ones only if it is in doubt."""
        yield (first := next(answers))
        if self.is_in_doubt(text, first.details["confidence"]):
            yield from answers

    def is_in_doubt(self, text: str, confidence: float) -> bool:
        """Among the recent texts. Until enough have come, confidences are taken to spread evenly."""
        if not self._share:
            return False
        with self._lock:
            self._recent.pop(hash(text), None)
            lower = sum(other <= confidence for other in self._recent.values())
            rank = (lower + _PRIOR_TEXTS * confidence) / (len(self._recent) + _PRIOR_TEXTS)
            self._recent[hash(text)] = confidence
            if len(self._recent) > _RECENT:
                self._recent.popitem(last=False)
        return rank <= self._share


def escalated(
    doubted: Mapping[int, Prediction], second_opinions: Iterable[Prediction]
) -> Iterator[Prediction]:
    """The confidence stays the specialist's: it is calibrated, and a resumed run ranks by it."""
    for second in second_opinions:
        first = doubted[second.id]
        output, marks, details = second.output, second.marks, second.details
        if FIXED_FALLBACK in marks:  # the specialist's answer is better than none
            output, details = first.output, {**details, **first.details}
            marks = tuple(sorted({*first.marks, *marks} - {FIXED_FALLBACK}))
        details = {**details, "confidence": first.details["confidence"], "escalated": True}
        yield replace(second, output=output, marks=marks, details=details)


def _least_confident_first(predictions: Iterable[Prediction]) -> list[Prediction]:
    asked = (
        p for p in predictions if p.details.get("method") == SPECIALIST or "escalated" in p.details
    )
    return sorted(asked, key=lambda prediction: prediction.details["confidence"])
