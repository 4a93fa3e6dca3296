"""A listing's texts in passages, each of which is a part of a text as it stands."""

import re
from collections.abc import Iterable

_BETWEEN_LINES = re.compile(r"\n|<br\s*/?>|\s[|•]\s")
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


def split_passages(texts: Iterable[str], longest_line: int = 300) -> list[str]:
    """The distinct lines and items of a list. A longer one is split into its sentences."""
    lines = (line.strip() for text in texts for line in _BETWEEN_LINES.split(text))
    passages = (
        passage.strip()
        for line in lines
        for passage in (_BETWEEN_SENTENCES.split(line) if len(line) > longest_line else [line])
    )
    return list(dict.fromkeys(filter(None, passages)))
