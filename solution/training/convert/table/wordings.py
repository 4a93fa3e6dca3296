"""Putting a question into words, in one of its template's wordings, with its options shuffled."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from solution.methods.encoder import encoders_on_demand
from solution.settings import Settings
from solution.shop.evaluation.samples import ShopSample
from solution.shop.question import Kind
from solution.templates import Templates
from solution.training.convert.table.distractors import Distractors

WRONG_CHOICES = 3
SELECTED, CANDIDATES = 3, 15
_FEWEST_CANDIDATES = 6
_FEWEST_OPTIONS, _MOST_OPTIONS, _OPTIONS_A_QUESTION = 200, 5000, 10

Item = TypeVar("Item")


class Asker:
    """Each method gives a question, or none if there are too few options for one."""

    def __init__(self, settings: Settings) -> None:
        self.chance = random.Random(settings.seed)
        self.share = 1.0  # of the table to ask about
        wanted = _OPTIONS_A_QUESTION * (settings.limit or _MOST_OPTIONS)
        self._options = min(_MOST_OPTIONS, max(_FEWEST_OPTIONS, wanted))
        self._templates, self._encoders = (
            Templates(settings.templates),
            encoders_on_demand(settings),
        )

    def some(self, items: Iterable[Item]) -> list[Item]:
        """Those to ask about. Right and wrong options still come from the whole table."""
        every = list(items)
        return self.chance.sample(every, math.ceil(min(1.0, self.share) * len(every)))

    def distractors(self, texts: Iterable[str]) -> Distractors:
        return Distractors(texts, self._options, self._encoders, self.chance)

    def choice(
        self, task: str, right: str, wrong: Sequence[str], **values: Any
    ) -> Iterator[ShopSample]:
        if wrong:
            options = self._shuffled([right, *wrong[:WRONG_CHOICES]])
            yield self._question(task, Kind.CHOICE, options, options.index(right), values)

    def retrieval(
        self, task: str, right: Sequence[str], wrong: Sequence[str], **values: Any
    ) -> Iterator[ShopSample]:
        if len(right) >= SELECTED and SELECTED + len(wrong) >= _FEWEST_CANDIDATES:
            chosen = self.chance.sample(list(right), SELECTED)
            options = self._shuffled([*chosen, *wrong[: CANDIDATES - SELECTED]])
            numbers = sorted(options.index(option) + 1 for option in chosen)
            yield self._question(task, Kind.RETRIEVAL, options, numbers, values)

    def ranking(self, task: str, gains: dict[str, float], **values: Any) -> Iterator[ShopSample]:
        if len(set(gains.values())) > 1:
            options = self._shuffled(list(gains))
            yield self._question(task, Kind.RANKING, options, [gains[o] for o in options], values)

    def entities(self, task: str, spans: list[str], **values: Any) -> Iterator[ShopSample]:
        yield self._question(task, Kind.ENTITIES, [], spans, values)

    def generation(self, task: str, answer: str, **values: Any) -> Iterator[ShopSample]:
        yield self._question(task, Kind.GENERATION, [], answer, values)

    def _shuffled(self, options: list[str]) -> list[str]:
        return self.chance.sample(options, len(options))

    def _question(
        self, task: str, kind: Kind, options: list[str], reference: Any, values: dict[str, Any]
    ) -> ShopSample:
        def pick(*wordings: str) -> str:
            return self.chance.choice(wordings)

        stem = self._templates.prompt("convert/stems", task=task, pick=pick, **values).as_text()
        text = self._templates.prompt(
            "convert/question", kind=kind, stem=stem, options=options, count=SELECTED, pick=pick
        ).as_text()
        return ShopSample(input_field=text, output_field=reference, task_name=task, task_type=kind)
