"""The specialist for `categorize`."""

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

if TYPE_CHECKING:
    from solution.methods.specialists.label_network import LabelNetwork

LABEL = "category"  # the key of a classifier's label in `Example.labels`
MOST_CHARACTERS = 1000
_TEXTS_AT_ONCE = 1024
_BEST_LABELS = 10


@dataclass(frozen=True, slots=True)
class Classified:
    label: str
    confidence: float  # the chance that the label is right
    best: list[tuple[str, float]]  # the likeliest labels and their probabilities, `label` first


class Classifier:
    def __init__(self, folder: Path, description: Description, network: "LabelNetwork") -> None:
        self.folder, self.description, self.network = folder, description, network
        self.labels = description.labels

    @classmethod
    def load(cls, folder: Path) -> Self:
        from solution.methods.specialists.backbone import Backbone
        from solution.methods.specialists.label_network import LabelNetwork

        description = read_description(folder)
        with refusing_damage(folder):
            network = LabelNetwork(Backbone.stored(folder), description.labels).restore_head(folder)
        return cls(folder, description, network)

    @cached_property
    def examples(self) -> list[Example]:
        return read_examples(self.folder)

    def classify(self, texts: Sequence[str]) -> list[Classified]:
        calibrate = self.description.calibrations.get("label") or Calibration()
        classified = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = texts[start : start + _TEXTS_AT_ONCE]
            scores = self.network.scores([whole_characters(t[:MOST_CHARACTERS]) for t in part])
            top = scores.softmax(-1).topk(min(_BEST_LABELS, len(self.labels)))
            for places, shares in zip(top.indices.tolist(), top.values.tolist(), strict=True):
                best = [(self.labels[at], p) for at, p in zip(places, shares, strict=True)]
                classified.append(Classified(best[0][0], calibrate(best[0][1]), best))
        return classified
