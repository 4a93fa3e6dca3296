"""The specialist for `extract`. Its values are spans of the text, in the text's own spelling."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from solution.files.text import whole_characters
from solution.methods.specialists.confidence import calibrated
from solution.methods.specialists.lexicon import Lexicon
from solution.methods.specialists.stored import (
    Description,
    LabelledText,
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

Spans = dict[Span, float]  # with the network's probabilities


@dataclass(frozen=True, slots=True)
class Tagged:
    values: dict[str, str | None]  # for every field of the tagger
    confidences: dict[str, float]  # the chance that the value, or its absence, is right
    shortened: bool = False  # only the start of the text was read

    @property
    def confidence(self) -> float:
        return min(self.confidences.values())


@dataclass(frozen=True, slots=True)
class CandidateValue:
    field: str
    value: str
    evidence: list[float]  # what the calibration weighs


class Tagger:
    def __init__(
        self, description: Description, network: "SpanNetwork", examples: Sequence[LabelledText]
    ) -> None:
        self.description, self.examples = description, examples
        self.fields, self.groups = description.fields, description.groups
        self._network, self._lexicon = network, Lexicon(examples)
        self._group_named = {plain_value(group): group for group in self.groups}

    @classmethod
    def load(cls, folder: Path) -> Self:
        description, examples = read_description(folder), read_examples(folder)
        from solution.methods.specialists.backbone import Backbone
        from solution.methods.specialists.span_network import SpanNetwork

        with refusing_damage(folder):
            network = SpanNetwork(Backbone.stored(folder), description).restore_head(folder)
        return cls(description, network, examples)

    def tag(self, texts: Sequence[str], groups: Sequence[str | None] | None = None) -> list[Tagged]:
        """A text with no group, or one that training did not see, is asked for every field."""
        tagged: list[Tagged] = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = slice(start, start + _TEXTS_AT_ONCE)
            tagged += map(
                self.choose, texts[part], self.candidates(texts[part], groups and groups[part])
            )
        return tagged

    def candidates(
        self, texts: Sequence[str], groups: Sequence[str | None] | None
    ) -> list[list[CandidateValue]]:
        texts = [whole_characters(text[:MOST_CHARACTERS]) for text in texts]
        known = [self._group_named.get(plain_value(g)) for g in groups or [None] * len(texts)]
        return list(map(self._with_evidence, texts, known, self._spans(texts, known)))

    def choose(self, text: str, candidates: Sequence[CandidateValue]) -> Tagged:
        chances = calibrated([c.evidence for c in candidates], self.description.calibration)
        by_field: dict[str, dict[str, float]] = defaultdict(dict)
        for candidate, chance in zip(candidates, chances, strict=True):
            by_field[candidate.field][candidate.value] = chance
        values: dict[str, str | None] = dict.fromkeys(self.fields)
        confidences = dict.fromkeys(self.fields, 1.0)
        for field, found in by_field.items():
            best, any_value = max(found, key=found.__getitem__), sum(found.values())
            if found[best] >= _WORTH_GIVING:
                values[field], confidences[field] = best, found[best] / max(1, any_value)
            else:
                confidences[field] = max(0.0, 1 - any_value)
        empty = [field for field, value in values.items() if value is None]
        # The true value may be no candidate at all.
        absent = calibrated([[confidences[f]] for f in empty], self.description.empty_calibration)
        confidences.update(zip(empty, absent, strict=True))
        return Tagged(values, confidences, len(text) > MOST_CHARACTERS)

    def _spans(self, texts: Sequence[str], groups: Sequence[str | None]) -> list[dict[str, Spans]]:
        """A long text's field is answered by the window that is surest of a value."""
        tokenizer = self._network.backbone.tokenizer
        windows = [(row, w) for row, text in enumerate(texts) for w in windows_of(text, tokenizer)]
        by_window: dict[tuple[int, str], Spans] = defaultdict(dict)
        for place, field, span, probability in self._network.likely_spans(
            [window for _, window in windows], [groups[row] for row, _ in windows]
        ):
            by_window[place, field][span] = probability
        by_text: list[dict[str, Spans]] = [{} for _ in texts]
        for (place, field), found in by_window.items():
            kept = by_text[windows[place][0]]
            if max(found.values()) > max(kept.get(field, {}).values(), default=0):
                kept[field] = found
        return by_text

    def _with_evidence(
        self, text: str, group: str | None, spans: dict[str, Spans]
    ) -> list[CandidateValue]:
        """A rival is another field's claim to some of the same words."""
        claims = [
            (field, *claim)
            for field, found in spans.items()
            for claim in _merged(text, found).items()
        ]
        candidates = []
        for field, (start, end), probability in claims:
            rivals = (p for f, (s, e), p in claims if s < end and start < e and f != field)
            rival, value = max(rivals, default=0.0), text[start:end]
            known = self._lexicon.evidence(group, field, value)
            evidence = [probability, rival, rival > probability, *known]
            candidates.append(CandidateValue(field, value, evidence))
        return candidates


def _merged(text: str, found: Spans) -> Spans:
    """A value that the text has twice gets the probability of both places."""
    places: dict[str, list[Span]] = defaultdict(list)
    for start, end in found:
        places[plain_value(text[start:end])].append((start, end))
    return {same[0]: math.fsum(map(found.__getitem__, same)) for same in places.values()}
