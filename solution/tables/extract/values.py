"""From the words of a text to a value that a storefront can filter on."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from solution.methods.words import words_of
from solution.tables.extract.fields import WantedField
from solution.tables.extract.quantities import converted, spellings_in, with_whole_amounts

Values = dict[str, str | None]

SEPARATOR = "; "  # between the values of a field that has several
UNCONVERTED = "unconverted"  # what was found is not one amount of the field's kind, and is left out
NOT_IN_LIST = "not_in_list"  # what was found is none of the field's values, and is left out
# A comma or a slash between digits is part of a number.
_BETWEEN_VALUES = re.compile(r"[;|、]|(?<!\d)[,/]|[,/](?!\d)|\s[&+]\s")


class ValueIndex:
    """A closed list's values and synonyms, found in a text in a time that its size does not change."""

    def __init__(self, field: WantedField) -> None:
        spellings = [(other, value) for value, others in field.synonyms.items() for other in others]
        spellings += [(value, value) for value in field.values]
        self._exact = {plain(spelling): value for spelling, value in spellings}
        self._by_words = {tuple(words_of(spelling)): value for spelling, value in spellings}
        self._longest = max(map(len, self._by_words))

    def canonical(self, written: str) -> str | None:
        return self._exact.get(plain(written))

    def mentioned(self, text: str) -> list[str]:
        """The longest match counts, so "navy blue" is not also "blue". A lone letter is no mention."""
        words, found, at = words_of(text), [], 0
        while at < len(words):
            runs = (tuple(words[at : at + n]) for n in range(self._longest, 0, -1))
            run = next((run for run in runs if run in self._by_words), ())
            if len("".join(run).encode()) > 1:
                found.append(self._by_words[run])
            at += len(run) or 1
        return list(dict.fromkeys(found))


value_index = lru_cache(maxsize=256)(ValueIndex)


def normalised(field: WantedField, span: str, text: str) -> tuple[str | None, tuple[str, ...]]:
    """The value for a `span` of the `text`, and a mark if it had to be left out."""
    if field.values:
        index = value_index(field)
        exact = index.canonical(span)
        found = [exact] if exact else index.mentioned(span)
        is_clear = len(found) == 1 or (found and field.multiple)
        return (joined(found), ()) if is_clear else (None, (NOT_IN_LIST,))
    pieces = split_values(span) if field.multiple else [span]
    if not field.unit:
        return joined(pieces), ()
    amounts = [converted(with_whole_amounts(p, text), field.unit, field.decimals) for p in pieces]
    return joined(amounts), () if all(amounts) else (UNCONVERTED,)


def as_written(field: WantedField, value: str, text: str) -> str:
    """A label in its text's words, since a few-shot example must show copying."""
    if not field.unit or value in text:
        return value
    return next(spellings_in(text, value, field.unit, field.decimals), value)


def split_values(text: str) -> Sequence[str]:
    return list(filter(None, map(str.strip, _BETWEEN_VALUES.split(text))))


def joined(values: Iterable[str | None]) -> str | None:
    return SEPARATOR.join(dict.fromkeys(filter(None, values))) or None


def plain(value: str | None) -> str:
    return " ".join((value or "").casefold().split())
