"""Signals about options that need no language model: the encoder's, and shared words."""

import numpy as np

from solution.methods.encoder import Encoder, EncoderPair, Vector
from solution.methods.extract import sentences_of
from solution.methods.fusion import Signals
from solution.methods.words import share_of, stems_of, trigrams_of
from solution.shop.focus import asked_about, clean, focus_of
from solution.shop.fusion.question_groups import (
    QuestionGroup,
    is_negated,
    is_no_answer,
    relation_of,
)
from solution.shop.question import Question
from solution.templates import Templates

_MOST_PIECES = 8
_OPTION_CHARACTERS = 400
_FOCUS_CHARACTERS = 800
# The cheap answer has to stay cheap, however many options there are.
_MOST_ENCODED_CHARACTERS = 20_000


def cheap_signals(
    question: Question, group: QuestionGroup, encoders: EncoderPair | None, templates: Templates
) -> Signals:
    options = [clean(option.text[:_OPTION_CHARACTERS]) for option in question.options]
    focus = focus_of(question)[:_FOCUS_CHARACTERS]
    encoder = encoders.for_texts([focus, *options]) if encoders else None
    if group is QuestionGroup.SCALE:
        return {}
    if group is QuestionGroup.SENTIMENT:
        return _sentiment_signals(focus, encoder, templates)
    if group is QuestionGroup.RELATION:
        return _relation_signals(question, encoder)
    signals = _word_signals(f"{focus} {asked_about(question)}", options)
    if encoder and sum(map(len, options)) <= _MOST_ENCODED_CHARACTERS:
        signals |= _cosine_signals(question, focus, options, encoder)
    no_answer = np.array([is_no_answer(option) for option in options])
    support = signals["in_question"][~no_answer].max(initial=0.0)
    signals = about_content(signals, question)
    if no_answer.any():
        signals |= {"no_answer": 1.0 * no_answer, "no_answer_despite_support": support * no_answer}
    return signals


def about_content(signals: Signals, question: Question) -> Signals:
    """Signals of how well an option fits: turned round for "not", and silent on "cannot be inferred"."""
    no_answer = np.array([is_no_answer(option.text) for option in question.options])
    sign = -1.0 if is_negated(question) else 1.0
    if no_answer.any() and not no_answer.all():
        signals = {
            name: np.where(no_answer, v[~no_answer].mean(), v) for name, v in signals.items()
        }
    return {name: sign * values for name, values in signals.items()}


def leaning(probabilities: Vector) -> Vector:
    """For an ordinal scale: favours the points on the side that the probabilities lean to."""
    points = np.linspace(-1, 1, len(probabilities))
    return points * float(points @ probabilities)


def _word_signals(focus: str, options: list[str]) -> Signals:
    asked, asked_trigrams = stems_of(focus), trigrams_of(focus)
    stems = [stems_of(option) for option in options]
    return {
        "in_question": np.array([share_of(words, asked) for words in stems]),
        "covers_question": np.array([share_of(asked, words) for words in stems]),
        "spelling": np.array([share_of(trigrams_of(option), asked_trigrams) for option in options]),
    }


def _cosine_signals(
    question: Question, focus: str, options: list[str], encoder: Encoder
) -> Signals:
    asked = asked_about(question) or focus
    pieces = [
        piece
        for passage in question.passages
        for piece in sentences_of(clean(passage[:_FOCUS_CHARACTERS]))
    ]
    pieces = pieces[-_MOST_PIECES:] if len(pieces) > 1 else [focus]
    cosines = encoder.cosines([focus, asked, *pieces], options)
    among = encoder.cosines(options, options) - np.eye(len(options))
    return {
        "cosine": cosines[0],
        "cosine_asked": cosines[1],
        "cosine_best_piece": cosines[2:].max(axis=0),
        "like_others": among.sum(axis=1) / (len(options) - 1),
        "like_best": among[cosines[0].argmax()]
        + np.eye(len(options))[cosines[0].argmax()] * among.max(),
    }


def _sentiment_signals(review: str, encoder: Encoder | None, templates: Templates) -> Signals:
    signals = {f"point_{point}": np.eye(5)[point - 1] for point in range(1, 6)}
    if encoder:
        cosines = encoder.cosines([review], templates.lines("shop/rating_anchors", 5))[0]
        signals |= {"cosine": cosines, "cosine_leaning": leaning(cosines)}
    return signals


def _relation_signals(question: Question, encoder: Encoder | None) -> Signals:
    """The options name relations, so what counts is how alike the two texts are."""
    first, second = (clean(passage[:_OPTION_CHARACTERS]) for passage in question.passages[-2:])
    covered = share_of(stems_of(first), stems_of(second))
    likeness = {"": 1.0, "_if_words_shared": covered - 0.5, "_if_contained": float(covered == 1)}
    if encoder:
        likeness["_if_alike"] = float(encoder.cosines([first], [second])[0, 0]) - 0.4
    relations = [relation_of(option.text) for option in question.options]
    return {
        f"{relation}{condition}": value
        * np.array([named == relation for named in relations], dtype=float)
        for relation in dict.fromkeys(filter(None, relations))
        for condition, value in likeness.items()
    }
