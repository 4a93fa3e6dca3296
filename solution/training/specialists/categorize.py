"""`train categorize`.

Larger encoders, and the nearest labelled rows as a signal, gained under 0.01 on training rows.
"""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from solution.errors import InputError
from solution.methods.specialists import Classifier, Description, LabelledText
from solution.methods.specialists.classifier import LABEL, MOST_CHARACTERS, Signals
from solution.methods.specialists.confidence import fit_calibration, most_confident_half
from solution.methods.specialists.label_paths import distinct_names
from solution.runs.scorecard import Table, mean
from solution.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from solution.training.specialists.labelled_rows import rows_to_categorize
from solution.training.specialists.settings import ClassifierTraining
from solution.training.specialists.trainer import (
    ProgressBar,
    TableObjective,
    enough_rows,
    fit_specialist,
)

if TYPE_CHECKING:
    from solution.methods.specialists.backbone import Backbone
    from solution.methods.specialists.label_network import LabelledIds, LabelNetwork

_ROWS_FOR_A_NAME = 4  # labels' names are trained on too, but must not swamp the rows
# What the signals' weights stay near when few rows are held out, and how far they may stray.
_USUAL_WEIGHTS, _WEIGHT_SPREADS = np.transpose(
    [
        (0.4, 0.2),  # the network's logit
        (5.0, 2.0),  # similarity to the label's name
        (4.0, 2.0),  # n-gram similarity to its rows
        (0.0, 2.0),  # it has no row
        (0.0, 2.0),  # the ridge's score
        (5.0, 2.0),  # the same, pooled along its path
        (-0.7, 0.7),  # it has subcategories
    ]
)


def train_categorize(
    source: Path, out: Path, settings: ClassifierTraining, progress: ProgressBar
) -> Table:
    examples, taxonomy = rows_to_categorize(source, settings)
    examples = enough_rows(examples, source, settings)
    used = sorted({example.labels[LABEL] for example in examples})
    if len(used) < 2:
        raise InputError(f"{source}: has only one category; give rows of two or more")
    base = Classifying.base_for([example.text for example in examples], settings)
    description = Description(kind="categorize", base=base, labels=tuple(taxonomy or used))
    objective = Classifying(examples, description, has_taxonomy=bool(taxonomy))
    return fit_specialist(objective, out, settings, progress)


class Classifying(TableObjective["LabelledIds"]):
    english_base = ENGLISH_ENCODER
    multilingual_base = MULTILINGUAL_ENCODER
    batch_size = 32
    learning_rate = 1e-4
    rows_to_see = 12_000
    most_epochs = 10

    def __init__(
        self, examples: Sequence[LabelledText], description: Description, has_taxonomy: bool
    ) -> None:
        super().__init__(examples, description)
        self._has_taxonomy = has_taxonomy
        self._names = distinct_names(description.labels)
        self._place_of = {label: at for at, label in enumerate(description.labels)}

    def build(self, backbone: "Backbone", training: Sequence[LabelledText]) -> "LabelNetwork":
        from solution.methods.specialists.label_network import LabelNetwork

        self._network = LabelNetwork(backbone, self.description.labels)
        self._name_rows = [(ids, at) for at, ids in enumerate(backbone.tokenize(self._names))]
        self._network.embed_names(self._names)
        self._network.start_from(self._rows(training))
        return self._network

    def items(self, examples: Sequence[LabelledText], rng: random.Random) -> list["LabelledIds"]:
        names = min(len(self._names), len(examples) // _ROWS_FOR_A_NAME)
        return self._rows(examples) + rng.sample(self._name_rows, names)

    def length(self, item: "LabelledIds") -> int:
        return len(item[0])

    def loss(self, batch: Sequence["LabelledIds"]) -> Any:
        return self._network.loss(batch)

    def evaluate(
        self, training: Sequence[LabelledText], held_out: Sequence[LabelledText]
    ) -> Description:
        self.finish()
        classifier = Classifier(self.description, self._network, training)
        signals = classifier.signals([example.text for example in held_out])
        truths = [example.labels[LABEL] for example in held_out]
        # With no taxonomy, a category that only held-out rows have stands for one never heard of.
        known = self._place_of if self._has_taxonomy else {e.labels[LABEL] for e in training}
        fair = [at for at, truth in enumerate(truths) if truth in known]
        weights = _fit_weights(signals[fair], [self._place_of[truths[at]] for at in fair])
        classifier.description = self.description.model_copy(update={"signal_weights": weights})
        found = classifier.choose(signals)
        right = [c.label == true and true in known for c, true in zip(found, truths, strict=True)]
        confidences = [classified.confidence for classified in found]
        figures = {
            "categories": len(self._names),
            "held-out accuracy": mean(right),
            "held-out accuracy, the more confident half": mean(
                [right[at] for at in most_confident_half(confidences)]
            ),
        }
        calibration = fit_calibration([([c], r) for c, r in zip(confidences, right, strict=True)])
        return classifier.description.model_copy(
            update={"calibration": calibration, "held_out": figures}
        )

    def finish(self) -> None:
        self._network.embed_names(self._names)

    def _rows(self, examples: Sequence[LabelledText]) -> list["LabelledIds"]:
        texts = [example.text[:MOST_CHARACTERS] for example in examples]
        places = (self._place_of[example.labels[LABEL]] for example in examples)
        return list(zip(self._network.backbone.tokenize(texts), places, strict=True))


def _fit_weights(signals: Signals, truths: Sequence[int]) -> tuple[float, ...]:
    """The likeliest weights for a softmax over the labels."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    rows = np.arange(len(truths))

    def loss_and_gradient(strays: Any) -> tuple[float, Any]:
        log_shares = log_softmax(signals @ (_USUAL_WEIGHTS + _WEIGHT_SPREADS * strays), axis=1)
        expected = np.einsum("rl,rls->s", np.exp(log_shares), signals)
        gradient = (expected - signals[rows, truths].sum(0)) * _WEIGHT_SPREADS + strays
        return strays @ strays / 2 - log_shares[rows, truths].sum(), gradient

    strays = minimize(loss_and_gradient, np.zeros(len(_USUAL_WEIGHTS)), jac=True).x
    return tuple((_USUAL_WEIGHTS + _WEIGHT_SPREADS * strays).tolist())
