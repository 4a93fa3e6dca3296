"""Telling rows that nobody has labelled from rows whose text has no value. Both are blank."""

from collections import Counter

from solution.methods.specialists import LabelledText
from solution.methods.specialists.windows import MOST_CHARACTERS
from solution.methods.words import words_of
from solution.notices import log

Words = tuple[str, ...]

_LONGEST_VALUE = 4  # words
_FEWEST_SIGNS = 20
# On OA-Mine, true blanks reach 0.63 of the labelled rows' rate, and emptied rows at least 0.89.
_UNLABELLED_FROM = 0.8


def without_unlabelled(examples: list[LabelledText]) -> list[LabelledText]:
    """Unlabelled rows hold other rows' values as often as labelled ones do, and true blanks seldom.

    Where most texts do lack the fields, the two look alike, and all rows are kept.
    """
    labelled = [example for example in examples if any(example.labels.values())]
    blank = [example for example in examples if not any(example.labels.values())]
    if not (labelled and blank):
        return examples
    known = Counter(value for example in labelled for value in _values(example))
    usual, found = (sum(_has_known_value(e, known) for e in rows) for rows in (labelled, blank))
    if usual >= _FEWEST_SIGNS and found / len(blank) >= _UNLABELLED_FROM * usual / len(labelled):
        log.warning(
            "left out %d rows with no value as unlabelled, since %d of them hold another row's value",
            *(len(blank), found),
        )
        return labelled
    if len(blank) > len(labelled):
        log.warning(
            "%d of %d rows have no value, and teach that such a text has none; "
            "remove those that are only unlabelled",
            *(len(blank), len(examples)),
        )
    return examples


def _values(example: LabelledText) -> set[Words]:
    return {tuple(words_of(value)) for value in example.labels.values()}


def _has_known_value(example: LabelledText, known: Counter[Words]) -> bool:
    words, own = words_of(example.text[:MOST_CHARACTERS]), _values(example)
    spans = (
        tuple(words[start : start + length])
        for start in range(len(words))
        for length in range(1, _LONGEST_VALUE + 1)
    )
    return any(known[span] > (span in own) for span in spans)
