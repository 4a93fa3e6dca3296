"""The specialist for `extract`. Its values are spans of the text, in the text's own spelling."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from solution.files.text import whole_characters
from solution.methods.specialists.confidence import Calibration
from solution.methods.specialists.stored import (
    Description,
    Example,
    read_description,
    read_examples,
    refusing_damage,
)
from solution.methods.specialists.windows import MOST_CHARACTERS, Span, plain_value, windows_of

if TYPE_CHECKING:
    from solution.methods.specialists.span_network import SpanNetwork

_TEXTS_AT_ONCE = 2048
# F1 gains from a value whose chance is above half of that F1.
_WORTH_GIVING = 0.4

Candidates = dict[Span, float]


@dataclass(frozen=True, slots=True)
class Tagged:
    values: dict[str, str | None]  # for every field of the tagger
    confidences: dict[str, float]  # the chance that the value, or its absence, is right
    shortened: bool = False  # only the start of the text was read

    @property
    def confidence(self) -> float:
        return min(self.confidences.values())


class Tagger:
    def __init__(self, folder: Path, description: Description, network: "SpanNetwork") -> None:
        self.folder, self.description, self.network = folder, description, network
        self.fields, self.groups = description.fields, description.groups
        self._group_named = {plain_value(group): group for group in self.groups}

    @classmethod
    def load(cls, folder: Path) -> Self:
        from solution.methods.specialists.backbone import Backbone
        from solution.methods.specialists.span_network import SpanNetwork

        description = read_description(folder)
        with refusing_damage(folder):
            network = SpanNetwork(Backbone.stored(folder), description).restore_head(folder)
        return cls(folder, description, network)

    @cached_property
    def examples(self) -> list[Example]:
        return read_examples(self.folder)

    def tag(self, texts: Sequence[str], groups: Sequence[str | None] | None = None) -> list[Tagged]:
        """A text with no group, or one that training did not see, is asked for every field."""
        known = [self._group_named.get(plain_value(g)) for g in groups or [None] * len(texts)]
        tagged = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = slice(start, start + _TEXTS_AT_ONCE)
            read = list(map(whole_characters, texts[part]))
            tagged += map(self._decode, read, self._candidates(read, known[part]))
        return tagged

    def _candidates(
        self, texts: Sequence[str], groups: Sequence[str | None]
    ) -> list[dict[str, Candidates]]:
        """A long text's field is answered by the window that is surest of a value."""
        tokenizer = self.network.backbone.tokenizer
        windows = [(row, w) for row, text in enumerate(texts) for w in windows_of(text, tokenizer)]
        by_window: dict[tuple[int, str], Candidates] = defaultdict(dict)
        for place, field, span, probability in self.network.candidates(
            [window for _, window in windows], [groups[row] for row, _ in windows]
        ):
            by_window[place, field][span] = probability
        by_text: list[dict[str, Candidates]] = [{} for _ in texts]
        for (place, field), found in by_window.items():
            kept = by_text[windows[place][0]]
            if max(found.values()) > max(kept.get(field, {}).values(), default=0):
                kept[field] = found
        return by_text

    def _decode(self, text: str, candidates: dict[str, Candidates]) -> Tagged:
        values: dict[str, str | None] = dict.fromkeys(self.fields)
        confidences = dict.fromkeys(self.fields, 1.0)
        for field, found in candidates.items():
            value, probability = _likeliest(text, found)
            if probability >= _WORTH_GIVING:
                values[field] = value
                confidences[field] = self._calibration("value")(probability)
            else:
                confidences[field] = self._calibration("empty")(1 - sum(found.values()))
        return Tagged(values, confidences, len(text) > MOST_CHARACTERS)

    def _calibration(self, name: str) -> Calibration:
        return self.description.calibrations.get(name) or Calibration()


def _likeliest(text: str, found: Candidates) -> tuple[str, float]:
    """A value that the text has twice gets the probability of both places."""
    spelled: dict[str, str] = {}
    totals: dict[str, float] = defaultdict(float)
    for (start, end), probability in found.items():
        value = plain_value(text[start:end])
        spelled.setdefault(value, text[start:end])
        totals[value] += probability
    best = max(totals, key=totals.__getitem__)
    return spelled[best], totals[best]
