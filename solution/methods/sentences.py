"""A text's phrases and sentences, as candidates for an answer that cannot be made up."""

import itertools
import re
from dataclasses import dataclass

# Japanese has no spaces, so there a run of one script stands in for a word.
_WORD = re.compile(
    r"[\u30a0-\u30ff]+|[\u3040-\u309f]+|[\u4e00-\u9fff]{1,2}"
    r"|[^\W\u3040-\u9fff]+(?:(?:['’&.\-]|(?<=\d)[,/](?=\d))[^\W\u3040-\u9fff]+)*[%+]?"
)
_BREAK = re.compile(r"[,;:|()\[\]!?\n、。，]|\.(?:\s|$)|\s[-–/]\s|<br\s*/?>")
_CLAUSE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？])|\n|<br\s*/?>|\.{2,}")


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
