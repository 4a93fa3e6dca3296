"""Linear models, stacked, and then folded into one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from solution.emotion.labels import NAMES
from solution.methods.encoder import Vector

_FOLDS = 5
# Between none, which suits accuracy, and 1, which suits recall of the rare emotions.
_BALANCE = 0.3
_NEVER = -50.0


@dataclass(frozen=True, slots=True)
class Head:
    matrix: Vector
    unseen: Vector  # each row's scores, from a fit that left the row out

    @classmethod
    def fit(cls, model: Any, features: Any, labels: Any) -> Self:
        from sklearn.model_selection import StratifiedKFold

        scores = np.zeros((len(labels), len(NAMES)))
        folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=0)
        for seen, unseen in folds.split(labels, labels):
            weights = _matrix(model.fit(features[seen], labels[seen]))
            scores[unseen] = features[unseen] @ weights[:-1] + weights[-1]
        return cls(_matrix(model.fit(features, labels)), scores)


def baseline(ngrams: Any, labels: Any) -> Vector:
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(C=10, max_iter=1000).fit(ngrams, labels)
    weights = np.zeros((ngrams.shape[1] + 1, len(NAMES)))
    weights[-1] = _NEVER
    learnt = _matrix(fitted)
    weights[:, fitted.classes_] = (
        np.hstack([0 * learnt, learnt]) if len(fitted.classes_) == 2 else learnt
    )
    return weights


def ngram_heads(ngrams: Any, labels: Any) -> list[Head]:
    from sklearn.naive_bayes import ComplementNB
    from sklearn.svm import LinearSVC

    models = LinearSVC(C=0.3, random_state=0), ComplementNB(alpha=0.3)
    return [Head.fit(model, ngrams, labels) for model in models]


def embedding_head(embeddings: Vector, labels: Any) -> Head:
    from sklearn.linear_model import RidgeClassifier

    return Head.fit(RidgeClassifier(), embeddings, labels)


def stacked(heads: Sequence[Head], labels: Any) -> Head:
    """A linear model of linear models' scores is itself one. The first two heads share features."""
    from sklearn.linear_model import LogisticRegression

    scores = np.hstack([head.unseen for head in heads])
    stacker = LogisticRegression(max_iter=500, class_weight=dict(enumerate(worth_of(labels))))
    stacker.fit(scores, labels)
    mixes = np.split(stacker.coef_.T, len(heads))
    first, second, *rest = (head.matrix @ mix for head, mix in zip(heads, mixes, strict=True))
    biases = sum(matrix[-1] for matrix in (first, second, *rest)) + stacker.intercept_
    matrix = np.vstack([first[:-1] + second[:-1], *(matrix[:-1] for matrix in rest), biases])
    return Head(matrix, stacker.decision_function(scores))


def worth_of(labels: Any) -> Vector:
    """Of a row of each emotion, in a loss."""
    return np.asarray((np.bincount(labels) / len(labels)) ** -_BALANCE)


def _matrix(fitted: Any) -> Vector:
    if hasattr(fitted, "coef_"):
        return np.vstack([fitted.coef_.T, fitted.intercept_])
    weights = fitted.feature_log_prob_.T
    return np.vstack([weights - weights.mean(axis=1, keepdims=True), np.zeros(len(NAMES))])
