"""A text as the tagger reads it: windows of tokens, and where a value may start and end."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

MOST_CHARACTERS = 4000
WINDOW_TOKENS = 128
LONGEST_VALUE = 32  # in tokens; windows overlap by as many, so that one of them holds it whole
SHAPES = 11

_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af"  # a value may end at any of these letters
_WORD_OR_NUMBER = re.compile(rf"\d+(?:[.,]\d+)*|[^\W\d_{_UNSPACED}]+")

Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Window:
    text: str  # all of it
    ids: list[int]
    offsets: list[Span]
    shapes: list[int]
    may_start: list[bool]
    may_end: list[bool]

    def characters(self, first: int, last: int) -> Span:
        return self.offsets[first][0], self.offsets[last][1]

    def find(self, value: str) -> list[Span]:
        """The first and last token of each place where the window has `value`."""
        firsts = {
            start: at
            for at, (start, _) in reversed(list(enumerate(self.offsets)))
            if self.may_start[at]
        }
        lasts = {end: at for at, (_, end) in enumerate(self.offsets) if self.may_end[at]}
        return [
            (firsts[start], lasts[end])
            for start, end in occurrences(value, self.text)
            if start in firsts and end in lasts and lasts[end] - firsts[start] < LONGEST_VALUE
        ]


def plain_value(value: str | None) -> str:
    return " ".join((value or "").casefold().split())


def occurrences(value: str, text: str) -> list[Span]:
    """Letter case and the width of spaces do not count. A part of a word or number is no match."""
    pattern = r"\s+".join(map(re.escape, value.split()))
    spans = [found.span() for found in re.finditer(pattern, text, re.I)] if pattern else []
    return [span for span in spans if _inside_words(text).isdisjoint(span)]


def split_unspaced_text(tokenizer: Any) -> None:
    """Make each Chinese or Japanese character a token, or one could straddle the edge of a value."""
    from tokenizers import Regex, pre_tokenizers

    characters = pre_tokenizers.Split(Regex("[\u3040-\u9fff]"), "isolated")
    own = [tokenizer.pre_tokenizer] if tokenizer.pre_tokenizer else []
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*own, characters])


def windows_of(text: str, tokenizer: Any) -> list[Window]:
    text = text[:MOST_CHARACTERS]
    inside = _inside_words(text)
    first = tokenizer.encode(text)
    windows = []
    for encoding in (first, *first.overflowing):
        # Some tokenizers count the space before a word as a part of it.
        offsets = [(end - len(text[start:end].lstrip()), end) for start, end in encoding.offsets]
        windows.append(
            Window(
                text,
                encoding.ids,
                offsets,
                [_shape(text, *span) for span in offsets],
                [start < end and start not in inside for start, end in offsets],
                [start < end and end not in inside for start, end in offsets],
            )
        )
    return windows


@lru_cache(maxsize=8)
def _inside_words(text: str) -> frozenset[int]:
    return frozenset(
        at
        for word in _WORD_OR_NUMBER.finditer(text)
        for at in range(word.start() + 1, word.end())
        if not (text[at - 1].islower() and text[at].isupper())
    )


def _shape(text: str, start: int, end: int) -> int:
    """Letter case and spacing, which an uncased tokenizer throws away."""
    token = text[start:end]
    if not token:
        return 0
    cases = (token.isdigit(), token[1:].isupper(), token[0].isupper(), token[0].isalpha(), True)
    after_space = start == 0 or text[start - 1].isspace()
    return 1 + cases.index(True) + len(cases) * after_space
