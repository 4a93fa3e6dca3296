"""The prompt for each form of answer. Answering, training and `prompts` all come here."""

from solution.engine.contract import Prompt
from solution.shop.examples import Example, ExampleBank
from solution.shop.question import Question
from solution.templates import Templates


class ShopPrompts:
    def __init__(self, templates: Templates, bank: ExampleBank | None = None) -> None:
        self.templates, self._bank = templates, bank

    def main(self, question: Question) -> Prompt:
        """Labels for options, and text for the rest."""
        return self.label(question) if question.options else self.write(question)

    def label(self, question: Question) -> Prompt:
        shown = [(e.question, _labelled(e.question), e.labels) for e in self.examples(question)]
        return self.templates.prompt(
            "shop/label",
            question=question,
            options=_labelled(question),
            examples=shown,
            relabelled=False,
        )

    def write(self, question: Question) -> Prompt:
        return self.templates.prompt(
            "shop/write", question=question, examples=self.examples(question)
        )

    def working(self, question: Question, unit: str) -> Prompt:
        return self.templates.prompt("shop/working", question=question, unit=unit)

    def plain(self, question: Question) -> Prompt:
        return self.templates.prompt("shop/plain", question=question)

    def direct(self, question: Question) -> Prompt:
        return self.templates.prompt("shop/direct", question=question)

    def examples(self, question: Question) -> list[Example]:
        return self._bank.nearest(question) if self._bank else []


def _labelled(question: Question) -> list[tuple[str, str]]:
    return [(option.shown_label, option.text) for option in question.options]
