"""The specialist for `categorize`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from solution.files.text import whole_characters
from solution.methods.specialists.confidence import calibrated
from solution.methods.specialists.label_ngrams import LabelNgrams
from solution.methods.specialists.label_paths import LabelPaths, name_of
from solution.methods.specialists.stored import (
    Description,
    LabelledText,
    read_description,
    read_examples,
    refusing_damage,
)

if TYPE_CHECKING:
    from solution.methods.specialists.label_network import LabelNetwork

LABEL = "category"  # the key of a classifier's label in `Example.labels`
MOST_CHARACTERS = 1000
_TEXTS_AT_ONCE = 512
_BEST_LABELS = 10

Signals = NDArray[np.float32]  # [text, label, signal]


@dataclass(frozen=True, slots=True)
class Classified:
    label: str
    confidence: float  # the chance that the label is right
    best: list[tuple[str, float]]  # the likeliest labels and their probabilities, `label` first


class Classifier:
    def __init__(
        self, description: Description, network: "LabelNetwork", examples: Sequence[LabelledText]
    ) -> None:
        self.description, self.examples, self.labels = description, examples, description.labels
        self._network = network
        place_of = {label: at for at, label in enumerate(self.labels)}
        places = [place_of[example.labels[LABEL]] for example in examples]
        self._has_no_row = np.bincount(places, minlength=len(self.labels)) == 0
        texts = [example.text[:MOST_CHARACTERS] for example in examples]
        self._ngrams = LabelNgrams(texts, places, list(map(name_of, self.labels)))
        self._paths = LabelPaths(self.labels)

    @classmethod
    def load(cls, folder: Path) -> Self:
        description, examples = read_description(folder), read_examples(folder)
        from solution.methods.specialists.backbone import Backbone
        from solution.methods.specialists.label_network import LabelNetwork

        with refusing_damage(folder):
            network = LabelNetwork(Backbone.stored(folder), description.labels).restore_head(folder)
            return cls(description, network, examples)

    def classify(self, texts: Sequence[str]) -> list[Classified]:
        starts = range(0, len(texts), _TEXTS_AT_ONCE)
        parts = (self.choose(self.signals(texts[at : at + _TEXTS_AT_ONCE])) for at in starts)
        return [classified for part in parts for classified in part]

    def signals(self, texts: Sequence[str]) -> Signals:
        """The network favours labels with many rows. The other signals speak for the rare ones."""
        texts = [whole_characters(text[:MOST_CHARACTERS]) for text in texts]
        logits, to_names = self._network.scores(texts)
        to_rows, by_ridge = self._ngrams.scores(texts)
        signals = (
            *(logits, to_names, to_rows, self._has_no_row),
            *(by_ridge, self._paths.pooled(by_ridge), self._paths.is_parent),
        )
        return np.stack(np.broadcast_arrays(*signals), axis=-1, dtype=np.float32)

    def choose(self, signals: Signals) -> list[Classified]:
        from scipy.special import softmax

        weights = np.array(self.description.signal_weights, np.float32)
        shares = softmax(signals[..., : len(weights)] @ weights, axis=1)  # format 1 weighs four
        confidences = calibrated(shares.max(1)[:, None].tolist(), self.description.calibration)
        classified = []
        for row, confidence in zip(shares, confidences, strict=True):
            best = [(self.labels[at], float(row[at])) for at in np.argsort(-row)[:_BEST_LABELS]]
            classified.append(Classified(best[0][0], confidence, best))
        return classified
