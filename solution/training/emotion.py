"""`train emotion`: linear models, stacked, and then folded into one matrix."""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from solution.emotion.classifier import MANIFEST, EmotionClassifier, embed, ngram_vectoriser
from solution.emotion.files import read_texts
from solution.emotion.labels import NAMES
from solution.errors import InputError
from solution.files.stored import refuse_other_files, sha256_of
from solution.methods.encoder import Vector
from solution.methods.sampling import reservoir
from solution.notices import say_once
from solution.runs.scorecard import Table
from solution.settings import Settings

_MOST_TEXTS = 200_000
_FOLDS = 5
_FEWEST_TO_STACK = 40
_RARE_NGRAMS_DROPPED_FROM = 2000
# Between none, which suits accuracy, and 1, which suits recall of the rare emotions.
_BALANCE = 0.3
_NEVER = -50.0


def train_emotion(source: Path, out: Path, settings: Settings) -> Table:
    """With `plain`, this is the usual baseline: character n-grams and logistic regression."""
    texts, labels = _sampled(source, settings)
    counts = Counter(labels.tolist())
    if len(counts) < 2:
        raise InputError(
            f"{source}: has fewer than two emotions; give lines of text TAB label, or a pairs file"
        )
    refuse_other_files(out, MANIFEST)
    vectoriser = ngram_vectoriser(
        min_df=2 if len(texts) >= _RARE_NGRAMS_DROPPED_FROM else 1, max_features=300_000
    )
    ngrams = vectoriser.fit_transform(texts)
    encoder = None
    if settings.plain or len(counts) < len(NAMES) or min(counts.values()) < _FEWEST_TO_STACK:
        quick = full = _baseline(ngrams, labels)
    else:
        encoder = None if settings.encoder == "none" else settings.multilingual_encoder
        quick, full = _stacked(ngrams, embed(encoder, texts) if encoder else None, labels)
    names = vectoriser.get_feature_names_out().tolist()
    weights = quick.astype("f4"), full.astype("f4")
    EmotionClassifier(names, vectoriser.idf_, *weights, encoder, sha256_of(source)).save(out)
    return Table(
        "Trained on",
        ("emotion", "texts"),
        [(name, counts[number]) for number, name in enumerate(NAMES)],
    )


def _sampled(source: Path, settings: Settings) -> tuple[list[str], Any]:
    most = settings.limit or _MOST_TEXTS
    labelled = (
        (p.post, p.label) for p in read_texts(source, settings.encoding) if p.label is not None
    )
    kept, count = reservoir(labelled, most, random.Random(settings.seed))
    if count > most:
        say_once(f"training on a random {most:,} of {count:,} texts; --limit changes that")
    return [text for text, _ in kept], np.array([label for _, label in kept])


def _baseline(ngrams: Any, labels: Any) -> Vector:
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(C=10, max_iter=1000).fit(ngrams, labels)
    weights = np.zeros((ngrams.shape[1] + 1, len(NAMES)))
    weights[-1] = _NEVER
    learnt = _matrix(fitted)
    weights[:, fitted.classes_] = (
        np.hstack([0 * learnt, learnt]) if len(fitted.classes_) == 2 else learnt
    )
    return weights


def _stacked(ngrams: Any, embeddings: Vector | None, labels: Any) -> tuple[Vector, Vector]:
    from sklearn.linear_model import RidgeClassifier
    from sklearn.model_selection import StratifiedKFold
    from sklearn.naive_bayes import ComplementNB
    from sklearn.svm import LinearSVC

    heads = [(LinearSVC(C=0.3, random_state=0), ngrams), (ComplementNB(alpha=0.3), ngrams)]
    heads += [] if embeddings is None else [(RidgeClassifier(), embeddings)]
    held_out = np.zeros((len(heads), len(labels), len(NAMES)))
    for seen, unseen in StratifiedKFold(_FOLDS, shuffle=True, random_state=0).split(labels, labels):
        for scores, (head, features) in zip(held_out, heads, strict=True):
            weights = _matrix(head.fit(features[seen], labels[seen]))
            scores[unseen] = features[unseen] @ weights[:-1] + weights[-1]
    matrices = [_matrix(head.fit(features, labels)) for head, features in heads]
    return _folded(matrices[:2], held_out[:2], labels), _folded(matrices, held_out, labels)


def _folded(matrices: Sequence[Vector], held_out: Vector, labels: Any) -> Vector:
    """A linear model of linear models' scores is itself one."""
    from sklearn.linear_model import LogisticRegression

    shares = np.bincount(labels) / len(labels)
    stacker = LogisticRegression(max_iter=500, class_weight=dict(enumerate(shares**-_BALANCE)))
    stacker.fit(np.hstack(list(held_out)), labels)
    mixes = np.split(stacker.coef_.T, len(matrices))
    first, second, *rest = (matrix @ mix for matrix, mix in zip(matrices, mixes, strict=True))
    biases = sum(matrix[-1] for matrix in (first, second, *rest)) + stacker.intercept_
    return np.vstack([first[:-1] + second[:-1], *(matrix[:-1] for matrix in rest), biases])


def _matrix(fitted: Any) -> Vector:
    if hasattr(fitted, "coef_"):
        return np.vstack([fitted.coef_.T, fitted.intercept_])
    weights = fitted.feature_log_prob_.T
    return np.vstack([weights - weights.mean(axis=1, keepdims=True), np.zeros(len(NAMES))])
