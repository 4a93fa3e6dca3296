"""Wrong options: half from the most similar, which teach the most, and half at random."""

import random
from collections.abc import Collection, Iterable

from solution.methods.encoder import EncoderChoice
from solution.methods.pick import best_first
from solution.methods.shortlist import OptionIndex

_MOST_OPTIONS = 5000
_NEAREST = 12


class Distractors:
    def __init__(
        self, texts: Iterable[str], encoders: EncoderChoice, chance: random.Random
    ) -> None:
        distinct = list({text.casefold(): text for text in texts if text}.values())
        self._options = chance.sample(distinct, min(len(distinct), _MOST_OPTIONS))
        self._index = OptionIndex(self._options, encoders) if self._options else None
        self._chance = chance

    def draw(self, like: str, count: int, right: Collection[str]) -> list[str]:
        """Up to `count` that are not `right`, nor a part or an extension of what is."""
        if self._index is None:
            return []
        known = [f" {text.casefold()} " for text in right]
        ranked = (self._options[at] for at in best_first(self._index.similarities(like)))
        wrong = [
            option
            for option in ranked
            if (spaced := f" {option.casefold()} ")
            and not any(spaced in k or k in spaced for k in known)
        ]
        nearest = wrong[: max(_NEAREST, count)]
        hard = self._chance.sample(nearest, min(len(nearest), (count + 1) // 2))
        others = [option for option in wrong if option not in hard]
        return hard + self._chance.sample(others, min(len(others), count - len(hard)))
