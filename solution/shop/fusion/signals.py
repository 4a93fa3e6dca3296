"""The signals that need no language model, for each group of questions."""

import numpy as np

from solution.methods.encoder import Encoder, EncoderPair, Vector
from solution.methods.fusion import Signals
from solution.methods.words import share_of, stems_of
from solution.shop.arithmetic.rules import rule_signal
from solution.shop.focus import clean
from solution.shop.fusion.question_groups import (
    QuestionGroup,
    relation_of,
)
from solution.shop.question import Question
from solution.shop.similarity import compared_texts, similarity_signals
from solution.templates import Templates

_PASSAGE_CHARACTERS = 400


def cheap_signals(
    question: Question, group: QuestionGroup, encoders: EncoderPair | None, templates: Templates
) -> Signals:
    if group is QuestionGroup.SCALE:
        return {}
    if group not in (QuestionGroup.SENTIMENT, QuestionGroup.RELATION):
        return similarity_signals(question, encoders) | rule_signal(question)
    focus, options = compared_texts(question)
    encoder = encoders.for_texts([focus, *options]) if encoders else None
    if group is QuestionGroup.SENTIMENT:
        return _sentiment_signals(focus, encoder, templates)
    return _relation_signals(question, encoder)


def leaning(probabilities: Vector) -> Vector:
    """For an ordinal scale: favours the points on the side that the probabilities lean to."""
    points = np.linspace(-1, 1, len(probabilities))
    return points * float(points @ probabilities)


def _sentiment_signals(review: str, encoder: Encoder | None, templates: Templates) -> Signals:
    signals = {f"point_{point}": np.eye(5)[point - 1] for point in range(1, 6)}
    if encoder:
        cosines = encoder.cosines([review], templates.lines("shop/rating_anchors", 5))[0]
        signals |= {"cosine": cosines, "cosine_leaning": leaning(cosines)}
    return signals


def _relation_signals(question: Question, encoder: Encoder | None) -> Signals:
    """The options name relations, so what counts is how alike the two texts are."""
    first, second = (clean(passage[:_PASSAGE_CHARACTERS]) for passage in question.passages[-2:])
    covered = share_of(stems_of(first), stems_of(second))
    similarity = {"": 1.0, "_if_words_shared": covered - 0.5, "_if_contained": float(covered == 1)}
    if encoder:
        similarity["_if_alike"] = float(encoder.cosines([first], [second])[0, 0]) - 0.4
    relations = [relation_of(option.text) for option in question.options]
    return {
        f"{relation}{condition}": value
        * np.array([named == relation for named in relations], dtype=float)
        for relation in dict.fromkeys(filter(None, relations))
        for condition, value in similarity.items()
    }
