"""The emotion classifier's encoder, which is trained as a specialist is."""

import hashlib
import random
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from solution.emotion.classifier import FineTunedEncoder
from solution.emotion.labels import NAMES
from solution.methods.encoder import Vector
from solution.methods.specialists import Description
from solution.methods.specialists.exchange import as_read
from solution.training.emotion.linear import worth_of
from solution.training.specialists.trainer import Objective, held_out_count

if TYPE_CHECKING:
    from solution.methods.specialists.backbone import Backbone
    from solution.methods.specialists.label_network import LabelledIds, LabelNetwork

_MOST_HELD_OUT = 1500  # a rare emotion needs this many for its bias
_ROWS_TO_START_FROM = 1000
_TIMES_THE_RUNNER_UP = 1.5
_BIAS_SPREAD = 0.5


class Feeling(Objective[int, "LabelledIds"]):
    """A row is its place in `texts`. `ngram_logits` come from fits that left each row out."""

    batch_size = 32
    learning_rate = 1e-4
    rows_to_see = 40_000
    fewest_epochs, most_epochs = 1, 4

    def __init__(self, texts: Sequence[str], labels: Any, ngram_logits: Vector, base: str) -> None:
        digest = hashlib.sha256(orjson.dumps([texts, labels.tolist()])).hexdigest()
        description = Description(kind="emotion", base=base, labels=NAMES)
        super().__init__(range(len(texts)), description, digest)
        self._texts, self._labels, self._ngram_logits = texts, labels, ngram_logits

    def split(self, share: float, seed: int) -> tuple[list[int], list[int]]:
        rows = random.Random(seed).sample(self.rows, len(self.rows))
        count = held_out_count(len(rows), share, _MOST_HELD_OUT)
        return rows[count:], rows[:count]

    def build(self, backbone: "Backbone", training: Sequence[int]) -> "LabelNetwork":
        from solution.methods.specialists.label_network import LabelNetwork

        self._network = LabelNetwork(backbone, NAMES)
        self._network.embed_names(NAMES)
        self._network.start_from(self._tokenized(training[:_ROWS_TO_START_FROM]))
        return self._network

    def items(self, rows: Sequence[int], rng: random.Random) -> list["LabelledIds"]:
        """Most text shows no emotion, so an epoch takes only some of the commonest label."""
        (commonest, _), *others = Counter(self._labels[rows]).most_common(2)
        common = [row for row in rows if self._labels[row] == commonest]
        most = round(_TIMES_THE_RUNNER_UP * others[0][1]) if others else len(common)
        rest = [row for row in rows if self._labels[row] != commonest]
        return self._tokenized(rest + rng.sample(common, min(most, len(common))))

    def length(self, item: "LabelledIds") -> int:
        return len(item[0])

    def loss(self, batch: Sequence["LabelledIds"]) -> Any:
        return self._network.loss(batch)

    def evaluate(self, training: Sequence[int], held_out: Sequence[int]) -> Description:
        from scipy.optimize import minimize
        from scipy.special import log_softmax
        from sklearn.metrics import f1_score

        logits = FineTunedEncoder(self._network, ()).logits([self._texts[row] for row in held_out])
        of_ngrams, truths = self._ngram_logits[held_out], self._labels[held_out]
        worth = worth_of(self._labels)[truths]

        def mixed(weights: Vector) -> Vector:
            return FineTunedEncoder(self._network, tuple(weights)).mixed(of_ngrams, logits)

        def loss(weights: Vector) -> float:
            chances = log_softmax(mixed(weights), axis=1)[np.arange(len(truths)), truths]
            return float(np.sum((weights[2:] / _BIAS_SPREAD) ** 2) / 2 - worth @ chances)

        weights = minimize(loss, [0.5, 0.5, *[0.0] * len(NAMES)]).x
        scored = {"n-grams": of_ngrams, "encoder": logits, "both": mixed(weights)}
        figures = {
            f"held-out macro-F1, {name}": float(f1_score(truths, by.argmax(1), average="macro"))
            for name, by in scored.items()
        }
        return self.description.model_copy(
            update={"signal_weights": tuple(weights.tolist()), "held_out": figures}
        )

    def _tokenized(self, rows: Sequence[int]) -> list["LabelledIds"]:
        tokenized = self._network.backbone.tokenize([as_read(self._texts[row]) for row in rows])
        return list(zip(tokenized, self._labels[rows].tolist(), strict=True))
