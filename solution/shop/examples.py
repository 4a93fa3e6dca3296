"""Few-shot examples from the user's labelled file, the nearest to each question."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from solution.errors import InputError
from solution.methods.few_shot import ExampleBank
from solution.methods.words import words_of
from solution.shop.evaluation.samples import ShopSample
from solution.shop.question import Form, Kind, Question, Writing
from solution.shop.routing.router import Routing, read_question

_EXAMPLES_SHOWN = 3
_LONGEST_EXAMPLE = 1200
_FORM_OF_METRIC: dict[str, Form] = {
    **dict.fromkeys(("bleu", "jp-bleu", "zh-bleu"), Writing.TRANSLATION),
    **dict.fromkeys(("rougel", "unicode-rougel"), Writing.EXTRACTION),
}


@dataclass(frozen=True, slots=True)
class Example:
    question: Question
    reference: Any
    knows_form: bool = True  # false where it is only the usual form of such a question

    @property
    def best_options(self) -> list[int]:
        """The indices of the right options; in a ranking, of the most relevant."""
        if self.question.kind is Kind.RANKING:
            return [at for at, gain in enumerate(self.reference) if gain == max(self.reference)]
        right = self.reference if isinstance(self.reference, list) else [self.reference]
        return [self.question.labels.index(label) for label in right]

    @property
    def labels(self) -> str:
        """The answer as the model writes it: a label, or a list of them."""
        # Equals come in a seeded order, or a model would learn to prefer early ones.
        is_ranking, chance = (
            self.question.kind is Kind.RANKING,
            random.Random(ascii(self.question.text)),
        )
        order = list(range(len(self.reference))) if is_ranking else self.best_options
        chance.shuffle(order)
        if is_ranking:
            order.sort(key=lambda at: -self.reference[at])
        return ", ".join(self.question.options[at].shown_label for at in order)

    @property
    def text(self) -> str:
        if self.question.options:
            return self.question.options[self.best_options[0]].text
        if self.question.kind is Kind.ENTITIES:
            return ", ".join(self.reference) or "none"
        return str(self.reference if isinstance(self.reference, str) else self.reference[0]).strip()


def labelled_examples(samples: Sequence[ShopSample]) -> list[Example]:
    routings = (read_question(s.input_field, s.is_multiple_choice) for s in samples)
    return list(filter(None, map(labelled_example, samples, routings)))


def labelled_example(sample: ShopSample, routing: Routing) -> Example | None:
    """None unless the reference fits a form that the question's structure allows."""
    reference, guess = sample.output_field, routing.guess
    told = _FORM_OF_METRIC.get(sample.metric or "", sample.task_type)
    if told is Kind.GENERATION:
        is_open = isinstance(guess.form, Writing) and guess.form is not Writing.EXTRACTION
        is_kept = is_open or (guess.is_settled and isinstance(guess.form, Writing))
        form, knows_form = (guess.form, guess.is_cued) if is_kept else (Writing.ANSWER, False)
    else:
        form, knows_form = told or guess.form, True
    if form not in routing.forms:
        form, knows_form = guess.form, False
    question = routing.question(form)
    if reference is None or question.kind is not sample.task_type:
        return None
    if question.kind is Kind.RANKING:
        fits = len(reference) == len(question.options) and max(reference) > 0
    elif question.options:
        right = reference if isinstance(reference, list) else [reference]
        fits = set(right) <= set(question.labels)
    else:
        fits = bool(reference) or question.kind is Kind.ENTITIES
    return Example(question, reference, knows_form) if fits else None


class ShopExamples:
    """Only questions of the same form are shown."""

    def __init__(self, samples: Sequence[ShopSample]) -> None:
        groups: dict[object, list[Example]] = defaultdict(list)
        for example in labelled_examples(samples):
            if _size(example) <= _LONGEST_EXAMPLE:
                groups[_group_of(example.question)].append(example)
        if not groups:
            raise InputError("--examples: the file has no short row with an output_field; add some")
        self._banks = {
            key: ExampleBank(
                group,
                [example.question.stem for example in group],
                list(map(_size, group)),
                most=_EXAMPLES_SHOWN,
                characters=_EXAMPLES_SHOWN * _LONGEST_EXAMPLE,
            )
            for key, group in groups.items()
        }

    def nearest(self, question: Question) -> list[Example]:
        """Never the question itself, however it is worded."""
        if (bank := self._banks.get(_group_of(question))) is None:
            return []
        return bank.nearest(question.stem, unless=lambda e: _is_same(e.question, question))


def _size(example: Example) -> int:
    return len(example.question.text) + len(example.text)


def _group_of(question: Question) -> object:
    return question.kind, question.writing, question.language, question.is_rating


def _is_same(first: Question, second: Question) -> bool:
    if words_of(first.stem) == words_of(second.stem):
        return True
    material = [
        (words_of(q.source), words_of(q.target), {o.text.lower() for o in q.options})
        for q in (first, second)
    ]
    return bool(first.source) and material[0] == material[1]
