"""Answering a shopping question: find the form of its answer, then answer in that form."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from solution.methods.model import Model
from solution.methods.units import load_units
from solution.runs.family import Answer, Answerer
from solution.shop.answers.choice import answer_choice
from solution.shop.answers.context import ShopContext
from solution.shop.answers.lists import answer_list
from solution.shop.answers.outputs import marks_of_picks, write_picks
from solution.shop.answers.spans import answer_spans
from solution.shop.answers.text import answer_text
from solution.shop.answers.unsure import answer_unsure
from solution.shop.arithmetic.rules import plain_conversion
from solution.shop.question import Form, Kind, Question, Writing
from solution.shop.routing.form_choice import cache_prefix, likely_forms
from solution.shop.routing.router import Routing, read_question

# A calibration's answers to a question, or None if it has no recipe for it.
Calibrated = Callable[[Question, Model], Iterator[Answer] | None]

_WAYS: dict[Form, Callable[[Question, ShopContext, Model], Iterator[Answer]]] = {
    Kind.CHOICE: answer_choice,
    Kind.RANKING: answer_list,
    Kind.RETRIEVAL: answer_list,
    Kind.ENTITIES: answer_spans,
    Writing.EXTRACTION: answer_spans,
}


@dataclass(frozen=True, slots=True)
class Asked:
    """All that the hidden test set gives."""

    text: str
    is_multiple_choice: bool | None


class ShopAnswerer(Answerer[Asked]):
    def __init__(self, context: ShopContext, calibrated: Calibrated | None = None) -> None:
        self._context, self._calibrated = context, calibrated
        load_units()

    def prepare(self, model: Model) -> None:
        if not self._calibrated:
            cache_prefix(self._context.prompts.templates, model)

    def answers(self, question: Asked, model: Model) -> Iterator[Answer]:
        routing = read_question(question.text, question.is_multiple_choice)
        forms = [routing.guess.form]
        # A model small enough to need a calibration tells forms apart worse than the cues do.
        if len(routing.forms) > 1 and not (self._calibrated or model.hurried):
            yield next(self._answers(routing.question(), model))
            forms = likely_forms(routing, self._context.prompts.templates, model)
        yield from self.answers_as(forms, routing, model)

    def answers_as(self, forms: Sequence[Form], routing: Routing, model: Model) -> Iterator[Answer]:
        """`forms` are those that the answer may have, the likeliest first."""
        readings = list(map(routing.question, forms))
        if not readings[0].options and len(readings) > 1:
            return answer_unsure(readings, self._context, model)
        # A ranking starts with what a selection would hold, so it serves for both.
        is_ranking = Kind.RANKING in forms and not routing.asked_count
        return self._answers(routing.question(Kind.RANKING) if is_ranking else readings[0], model)

    def fallback(self, question: Asked) -> Answer:
        return Answer("0" if question.is_multiple_choice else "1, 2, 3, 4, 5")

    def _answers(self, question: Question, model: Model) -> Iterator[Answer]:
        answers = (
            _converted(question)
            or (self._calibrated and self._calibrated(question, model))
            or _WAYS.get(question.form, answer_text)(question, self._context, model)
        )
        for answer in answers:
            yield replace(answer, details={"kind": question.form, **answer.details})


def _converted(question: Question) -> Iterator[Answer] | None:
    """A plain conversion of units is the one question that needs no model."""
    if (computed := plain_conversion(question)) is None:
        return None
    order = [computed.option]
    details = {"method": computed.method, "confidence": 1.0, "signals": {"exact": computed.value}}
    return iter([Answer(write_picks(question, order), details, marks_of_picks(question, order))])
