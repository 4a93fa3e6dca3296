"""Answers that are spans of the input, and so cannot be made up."""

import difflib
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

# Japanese has no spaces, so there a run of one script stands in for a word.
_WORD = re.compile(
    r"[\u30a0-\u30ff]+|[\u3040-\u309f]+|[\u4e00-\u9fff]{1,2}"
    r"|[^\W\u3040-\u9fff]+(?:(?:['’&.\-]|(?<=\d)[,/](?=\d))[^\W\u3040-\u9fff]+)*[%+]?"
)
_BREAK = re.compile(r"[,;:|()\[\]!?\n、。，]|\.(?:\s|$)|\s[-–/]\s|<br\s*/?>")
_CLAUSE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？])|\n|<br\s*/?>|\.{2,}")
# A comma between digits is part of a number.
_SEPARATOR = re.compile(r"(?<!\d),|,(?!\d)|[;、]")
_WRAPPING = " '\"`*[]."
_NOTHING = ("none", "n/a")


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    first: int  # word numbers in the source
    last: int
    opens_phrase: bool
    closes_phrase: bool

    @property
    def words(self) -> int:
        return self.last - self.first + 1

    def shared_words(self, other: "Span") -> int:
        return max(0, min(self.last, other.last) - max(self.first, other.first) + 1)


def spans_of(source: str, longest: int, most_words: int = 60) -> list[Span]:
    """Every distinct run of up to `longest` words that crosses no punctuation."""
    words = [word for word, _ in zip(_WORD.finditer(source), range(most_words), strict=False)]
    gaps = (source[a.end() : b.start()] for a, b in itertools.pairwise(words))
    breaks = [True, *(bool(_BREAK.search(gap)) for gap in gaps), True]
    spans: dict[str, Span] = {}
    for first in range(len(words)):
        for last in range(first, min(first + longest, len(words))):
            text = source[words[first].start() : words[last].end()]
            spans.setdefault(text.lower(), Span(text, first, last, breaks[first], breaks[last + 1]))
            if breaks[last + 1]:
                break
    return list(spans.values())


def sentences_of(text: str) -> list[str]:
    return [piece.strip() for piece in _CLAUSE_END.split(text) if _WORD.search(piece)]


def copied_spans(written: str, sources: Sequence[str], *, several: bool) -> list[str] | None:
    """The spans that the model was copying: none if it says so, and None if it made them up.

    A near copy counts only in the first of `sources`; the others are searched for exact ones.
    """
    written = written.strip().strip(_WRAPPING)
    if written.lower() in _NOTHING and not _exact_span(written, sources[0]):
        return []
    pieces = _SEPARATOR.split(written) if several else [written]
    spans = (_snapped(piece.strip(_WRAPPING), sources) for piece in pieces)
    return list(dict.fromkeys(filter(None, spans))) or None


def _snapped(written: str, sources: Sequence[str]) -> str | None:
    if exact := next(filter(None, (_exact_span(written, source) for source in sources)), None):
        return exact
    longest = len(_WORD.findall(written)) + 1
    spans = {span.text.lower(): span.text for span in spans_of(sources[0], longest, most_words=400)}
    near = difflib.get_close_matches(written.lower(), spans, n=1, cutoff=0.7)
    return spans[near[0]] if near else None


def _exact_span(written: str, source: str) -> str | None:
    found = re.search(rf"(?<![a-z]){re.escape(written)}(?![a-z])", source, re.I)
    return found[0] if found and found[0] else None
