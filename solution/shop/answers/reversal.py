"""A question with its options in reverse order.

A model favours some places and labels whatever stands there, and the two orders cancel much of that.
"""

from dataclasses import replace

from solution.shop.question import Option, Question

# A false alarm costs only the second opinion.
_WORDS_ABOUT_OPTIONS = ("above", "option", "both ", "neither", "以上", "上記", "都")


def with_options_reversed(question: Question) -> Question | None:
    """The labels stay in place. None where that might change what is asked."""
    text, options = question.text, question.options
    if question.has_fixed_labels or len(options) < 2:
        return None
    pairs = list(zip(options, reversed(options), strict=True))
    pieces, end = [], 0
    for option, opposite in pairs:
        if option.start is None or not text.startswith(option.text, option.start):
            return None
        # Within a sentence, or over several lines, an option's end is only a guess.
        is_own_line = "\n" not in option.text and (not end or "\n" in text[end : option.start])
        if not is_own_line or _is_about_others(option, question):
            return None
        pieces += [text[end : option.start], opposite.text]
        end = option.start + len(option.text)
    moved = tuple(replace(option, text=opposite.text, start=None) for option, opposite in pairs)
    return replace(question, text="".join(pieces) + text[end:], options=moved)


def _is_about_others(option: Option, question: Question) -> bool:
    """As "None of the above" and "A and B" are. A title's words are seldom a third labels."""
    if any(cue in option.text.lower() for cue in _WORDS_ABOUT_OPTIONS):
        return True
    labels = {other.shown_label for other in question.options}
    words = [word.strip("().") for word in option.text.replace(",", " ").split()]
    return len(labels.intersection(words)) >= max(2, len(words) / 3)
