"""A second opinion on a choice: the same question, with its options in reverse order.

A model favours some places and labels whatever stands there, and the two orders cancel much of that.
"""

from dataclasses import replace

from solution.engine.contract import EngineError
from solution.methods.encoder import Vector
from solution.methods.model import Model
from solution.methods.pace import has_room_for
from solution.methods.pick import label_logprobs
from solution.shop.prompts import ShopPrompts
from solution.shop.question import Question

_SHARE_OF_TIME = 0.9  # so that a late second opinion does not make the sample late


def with_options_reversed(question: Question) -> Question | None:
    """The labels stay in place. None where that would change what is asked."""
    text, options = question.text, question.options
    if question.has_fixed_labels or len(options) < 2 or _has_option_about_others(question):
        return None
    pairs = list(zip(options, reversed(options), strict=True))
    pieces, end = [], 0
    for option, opposite in pairs:
        if option.start is None or not text.startswith(option.text, option.start):
            return None
        pieces += [text[end : option.start], opposite.text]
        end = option.start + len(option.text)
    moved = tuple(replace(option, text=opposite.text, start=None) for option, opposite in pairs)
    return replace(question, text="".join(pieces) + text[end:], options=moved)


def reversed_label(
    reversed_question: Question, prompts: ShopPrompts, model: Model, seconds: float
) -> Vector | None:
    """Log-probabilities in the first order, or None. The first opinion took `seconds`."""
    if not has_room_for(model, seconds):
        return None
    labels = [option.shown_label for option in reversed_question.options]
    try:
        in_time = model.within(_SHARE_OF_TIME * model.deadline.left)
        return label_logprobs(in_time, prompts.label(reversed_question), labels)[::-1]
    except EngineError:
        return None


def _has_option_about_others(question: Question) -> bool:
    """Such as "Both A and B": a third of its words are labels, which a title's seldom are."""
    labels = {option.shown_label for option in question.options}
    for option in question.options:
        words = [word.strip("().") for word in option.text.replace(",", " ").split()]
        if len(labels.intersection(words)) >= max(2, len(words) / 3):
            return True
    return False
