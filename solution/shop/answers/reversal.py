"""A question with its options in reverse order.

A model favours some places and labels whatever stands there, and the two orders cancel much of that.
"""

from dataclasses import replace

from solution.shop.question import Question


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


def _has_option_about_others(question: Question) -> bool:
    """Such as "Both A and B": a third of its words are labels, which a title's seldom are."""
    labels = {option.shown_label for option in question.options}
    for option in question.options:
        words = [word.strip("().") for word in option.text.replace(",", " ").split()]
        if len(labels.intersection(words)) >= max(2, len(words) / 3):
            return True
    return False
