"""How like the question each option is, by the sentence encoder and by shared words."""

import numpy as np

from solution.methods.encoder import Encoder, EncoderPair
from solution.methods.fusion import Signals
from solution.methods.sentences import sentences_of
from solution.methods.words import share_of, stems_of, trigrams_of
from solution.shop.focus import asked_about, clean, focus_of, is_negated, is_no_answer
from solution.shop.question import Question

_MOST_PIECES = 8
_OPTION_CHARACTERS = 400
_FOCUS_CHARACTERS = 800
# The cheap answer has to stay cheap, however many options there are.
_MOST_ENCODING_WORK = 20_000
_WORK_A_TEXT = 20


def compared_texts(question: Question) -> tuple[str, list[str]]:
    """What the question is about, and its options, cut to what the encoder reads."""
    options = [clean(option.text[:_OPTION_CHARACTERS]) for option in question.options]
    return focus_of(question)[:_FOCUS_CHARACTERS], options


def similarity_signals(question: Question, encoders: EncoderPair | None) -> Signals:
    focus, options = compared_texts(question)
    encoder = encoders.for_texts([focus, *options]) if encoders else None
    signals = _word_signals(f"{focus} {asked_about(question)}", options)
    if encoder and sum(map(_encoding_work, options)) <= _MOST_ENCODING_WORK:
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


def _encoding_work(text: str) -> int:
    """In bytes, since a Chinese character takes about as long as a Latin word."""
    return _WORK_A_TEXT + len(text.encode(errors="replace"))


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
