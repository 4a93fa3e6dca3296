"""What Shoptalk is measured against: the question goes to the model, and its answer is passed on."""

from collections.abc import Iterator

from solution.methods.model import Model
from solution.methods.pick import best_first, label_logprobs
from solution.notices import say_once
from solution.runs.family import Answer, Answerer
from solution.shop.answering import Asked
from solution.shop.answers.outputs import marks_of_picks, write_picks
from solution.shop.answers.text import copied_fallback
from solution.shop.prompts import ShopPrompts
from solution.shop.question import Kind, Question
from solution.shop.routing.router import route

_PLAIN_TOKENS = 100
DIRECT_TOKENS = 64


class PlainAnswerer(Answerer[Asked]):
    """`--plain`: no system message, and a choice is the first token that the model writes."""

    def __init__(self, prompts: ShopPrompts) -> None:
        self._prompts = prompts

    def answers(self, question: Asked, model: Model) -> Iterator[Answer]:
        routed = route(question.text, question.is_multiple_choice)
        yield _without_model(routed)
        tokens = 1 if routed.kind is Kind.CHOICE else _PLAIN_TOKENS
        yield Answer(model.generate(self._prompts.plain(routed), tokens), {"method": "plain"})


class DirectAnswerer(Answerer[Asked]):
    """`--protocol direct`: what a careful entrant writes in an afternoon."""

    def __init__(self, prompts: ShopPrompts) -> None:
        self._prompts = prompts

    def answers(self, question: Asked, model: Model) -> Iterator[Answer]:
        routed = route(question.text, question.is_multiple_choice)
        yield _without_model(routed)
        prompt, details = self._prompts.direct(routed), {"method": "direct"}
        if routed.kind is Kind.CHOICE:
            labels = [option.shown_label for option in routed.options]
            order = best_first(label_logprobs(model, prompt, labels))
            yield Answer(write_picks(routed, order), details, marks_of_picks(routed, order))
        else:
            yield Answer(model.generate(prompt, DIRECT_TOKENS), details)


class CompletionAnswerer(Answerer[Asked]):
    """`--protocol completion`, the Shopping MMLU paper's: one token for a choice, else 100."""

    def __init__(self, prompts: ShopPrompts, preamble: str | None) -> None:
        self._prompts, self._preamble = prompts, preamble

    def prepare(self, model: Model) -> None:
        if not model.capabilities.continues_text:
            say_once(
                "a chat server adds its chat template, so this is not quite the paper's protocol"
            )

    def answers(self, question: Asked, model: Model) -> Iterator[Answer]:
        routed = route(question.text, question.is_multiple_choice)
        yield _without_model(routed)
        prompt = self._prompts.completion(question.text, self._preamble)
        tokens = 1 if routed.kind is Kind.CHOICE else _PLAIN_TOKENS
        yield Answer(model.generate(prompt, tokens), {"method": "completion"})


def _without_model(question: Question) -> Answer:
    if question.options:
        return Answer(write_picks(question, range(len(question.options))))
    return copied_fallback(question)
