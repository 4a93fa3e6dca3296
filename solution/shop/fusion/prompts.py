"""The prompts behind the signals, which calibrations are fitted to."""

from collections.abc import Sequence
from dataclasses import replace

from solution.engine.contract import Prompt
from solution.engine.prompting.shortening import cut_middle
from solution.methods.pick import MOST_LABELS, one_token_labels
from solution.shop.focus import clean
from solution.shop.prompts import ShopPrompts
from solution.shop.question import Kind, Option, Question

# Likelihood is for small models on slow hardware, which gain nothing from reading more.
_LIKELIHOOD_CHARACTERS = 600
_LABEL_TEMPLATES = {"label": "shop/calibrated_label", "quiz": "shop/quiz"}


class SignalPrompts:
    def __init__(self, prompts: ShopPrompts) -> None:
        self.templates, self._examples = prompts.templates, prompts.examples

    def label(self, question: Question, form: str = "label") -> Prompt:
        shown = [
            (
                example.question,
                _labelled(example.question),
                _labelled(example.question)[example.best_options[0]][0],
            )
            for example in self._examples(question)
        ]
        return self.templates.prompt(
            _LABEL_TEMPLATES[form], question=question, options=_labelled(question), examples=shown
        )

    def empty_label(self, labels: Sequence[int], form: str) -> Prompt:
        """The label prompt with nothing in it, which shows the model's liking for a position."""
        nothing = self.templates.prompt("shop/nothing").as_text()
        question = Question(
            "", Kind.CHOICE, nothing, options=tuple(Option(n, nothing) for n in labels)
        )
        return self.templates.prompt(
            _LABEL_TEMPLATES[form], question=question, options=_labelled(question), examples=[]
        )

    def cloze(self, question: Question) -> tuple[Prompt, Prompt]:
        """Prompts that an option's text follows: with the question, and without it."""
        examples = self._examples(question)
        stem = cut_middle(clean(question.stem), _LIKELIHOOD_CHARACTERS)
        asked, unasked = (
            self.templates.prompt("shop/cloze", stem=s, examples=examples) for s in (stem, None)
        )
        return asked, unasked

    def verdict(self, question: Question) -> Prompt:
        review = cut_middle(clean(question.source), _LIKELIHOOD_CHARACTERS)
        return self.templates.prompt("shop/rating_verdict", review=review)

    def span(self, question: Question, source: str) -> Prompt:
        name = "shop/entity" if question.kind is Kind.ENTITIES else "shop/keyphrase"
        return self.templates.prompt(
            name, question=replace(question, source=source), examples=self._examples(question)
        )


def labels_of(question: Question) -> list[str]:
    return one_token_labels(question.labels[:MOST_LABELS])


def _labelled(question: Question) -> list[tuple[str, str]]:
    return list(
        zip(labels_of(question), (option.text for option in question.options), strict=False)
    )
