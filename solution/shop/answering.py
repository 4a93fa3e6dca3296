"""Answering a shopping question: route it, then compute, pick or write."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from solution.methods.model import Model
from solution.runs.family import Answer, Answerer
from solution.shop.answers.outputs import write_picks
from solution.shop.answers.text import stand_in, write
from solution.shop.arithmetic import sums as arithmetic
from solution.shop.arithmetic.units import amounts_in, load_units
from solution.shop.fusion.calibration import Recipe
from solution.shop.fusion.candidates import Assistance, candidates_for
from solution.shop.fusion.picking import pick, usable_stage
from solution.shop.fusion.question_groups import QuestionGroup
from solution.shop.prompts import ShopPrompts
from solution.shop.question import Kind, Question, Writing
from solution.shop.routing.router import route

_PLAIN_TOKENS = 100
_WORKING_TOKENS = 48
_WORKING_SECONDS = 5.0


@dataclass(frozen=True, slots=True)
class Asked:
    """All that the hidden test set gives."""

    text: str
    is_multiple_choice: bool | None


class PlainAnswerer(Answerer[Asked]):
    """Zero-shot prompting, with the model's text passed on as it is."""

    def __init__(self, prompts: ShopPrompts) -> None:
        self._prompts = prompts

    def answers(self, question: Asked, model: Model) -> Iterator[Answer]:
        routed = route(question.text, question.is_multiple_choice)
        yield (
            Answer(write_picks(routed.kind, routed.labels)) if routed.options else stand_in(routed)
        )
        tokens = 1 if routed.kind is Kind.CHOICE else _PLAIN_TOKENS
        yield Answer(model.write(self._prompts.plain(routed), tokens), {"method": "plain"})


class ShopAnswerer(Answerer[Asked]):
    def __init__(
        self,
        assistance: Assistance,
        recipes: Mapping[QuestionGroup, Recipe],
        *,
        computes: bool = True,
    ) -> None:
        self._assistance, self._recipes, self._computes = assistance, recipes, computes
        load_units()

    def answers(self, question: Asked, model: Model) -> Iterator[Answer]:
        routed = route(question.text, question.is_multiple_choice)
        for answer in self._answers(routed, model):
            yield replace(answer, details={"kind": routed.writing or routed.kind, **answer.details})

    def _answers(self, question: Question, model: Model) -> Iterator[Answer]:
        computes = self._computes and question.kind is Kind.CHOICE
        if computes and (worked := arithmetic.solve(question)):
            output = write_picks(question.kind, [question.labels[worked.option]])
            yield Answer(
                output,
                {"method": worked.method, "confidence": 1.0, "signals": {"exact": worked.value}},
            )
            return
        has_candidates = (
            question.options
            or question.kind is Kind.ENTITIES
            or question.writing is Writing.EXTRACTION
        )
        candidates = candidates_for(question, self._assistance) if has_candidates else None
        if candidates is None or not candidates.texts:
            yield (answer := stand_in(question))
        else:
            recipe = self._recipes[candidates.group]
            for answer in pick(candidates, recipe, model):
                yield answer
            if computes:
                yield from self._worked_answer(question, model, answer)
            if usable_stage(candidates, recipe, model):
                return
        yield from write(question, self._assistance.prompts, model, answer)

    def _worked_answer(self, question: Question, model: Model, picked: Answer) -> Iterator[Answer]:
        """For sums that exact arithmetic left: the model's working counts if it ends on an option."""
        if (
            model.hurried
            or model.deadline.left < _WORKING_SECONDS
            or not arithmetic.needs_arithmetic(question)
        ):
            return
        working = model.write(
            self._assistance.prompts.working(question), _WORKING_TOKENS, stop=("\n",)
        )
        results, options = (
            amounts_in(working.rpartition("=")[2]),
            arithmetic.numeric_options(question),
        )
        index = (
            arithmetic.nearest_option(results[0].value, None, options, 0.01)
            if results and options
            else None
        )
        if index is not None:
            details = {**picked.details, "method": "worked", "working": working}
            yield Answer(write_picks(question.kind, [question.labels[index]]), details)
