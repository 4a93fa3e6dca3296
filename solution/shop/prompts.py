"""The prompt for each form of answer. Answering, training and `prompts` all come here."""

import heapq
from dataclasses import replace
from typing import Any

from solution.engine.contract import Message, Prompt
from solution.shop.examples import Example, ShopExamples
from solution.shop.question import Question
from solution.templates import Templates

_MOST_BODIES = 200


class ShopPrompts:
    def __init__(self, templates: Templates, bank: ShopExamples | None = None) -> None:
        self.templates, self._bank = templates, bank

    def main(self, question: Question) -> Prompt:
        """Labels for options, and text for the rest."""
        return self.label(question) if question.options else self.write(question)

    def label(self, question: Question) -> Prompt:
        shown = [(e.question, _labelled(e.question), e.labels) for e in self.examples(question)]
        return self._asking("shop/label", question, options=_labelled(question), examples=shown)

    def reasoning(self, question: Question, reasoning: str | None = None) -> Prompt:
        """It asks for a line of reasoning, or once it has one for the label."""
        return self._asking("shop/reasoning", question, reasoning=reasoning)

    def write(self, question: Question) -> Prompt:
        return self._asking("shop/write", question, examples=self.examples(question))

    def any_form(self, question: Question) -> Prompt:
        return self._asking("shop/any_form", question)

    def expression(self, question: Question, unit: str) -> Prompt:
        return self.templates.prompt("shop/working", question=question, unit=unit)

    def plain(self, question: Question) -> Prompt:
        return self.templates.prompt("shop/plain", question=question)

    def direct(self, question: Question) -> Prompt:
        return self._asking("shop/direct", question)

    def preamble(self) -> str:
        return with_blank_line(self.templates.prompt("shop/preamble").as_text())

    def completion(self, text: str, preamble: str | None) -> Prompt:
        """Not through a template, since a base model's next token depends on every last space."""
        prefix = self.preamble() if preamble is None else preamble
        return Prompt((Message("text", prefix), Message("text", text)), bodies=(text,))

    def examples(self, question: Question) -> list[Example]:
        return self._bank.nearest(question) if self._bank else []

    def _asking(self, template: str, question: Question, **values: Any) -> Prompt:
        """If the question is too long for the context, its material is cut before its instruction."""
        prompt = self.templates.prompt(template, question=question, **values)
        material = (*question.passages, *(option.text for option in question.options))
        lines = (line for text in material for line in text.split("\n"))
        return replace(
            prompt, bodies=(*prompt.bodies, *heapq.nlargest(_MOST_BODIES, lines, key=len))
        )


def with_blank_line(preamble: str) -> str:
    """One copied from the paper's source ends in escapes, which a shell passes on as they are."""
    return preamble.removesuffix(r"\n\n").rstrip("\n") + "\n\n"


def _labelled(question: Question) -> list[tuple[str, str]]:
    return [(option.shown_label, option.text) for option in question.options]
