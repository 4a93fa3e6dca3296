"""Texts as words, for the signals that need no model. Chinese and Japanese go by character."""

import re
from collections import Counter

FUNCTION_WORDS = frozenset(
    """a an the of to in on at by for from with and or but as is are was were be been being it its
    this that these those i me my we our you your he she his her they their them has have had do does
    did can could may might will would should what which who how when where why if so than then there
    also just n s t m ve ll re d am""".split()
)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def stems_of(text: str) -> set[str]:
    """Content words, cut short so that "comfort" meets "comfortable"."""
    return {word.removesuffix("s")[:6] for word in words_of(text) if word not in FUNCTION_WORDS}


def trigrams_of(text: str) -> set[str]:
    return {f" {word} "[at : at + 3] for word in words_of(text) for at in range(len(word))}


def share_of(part: set[str], whole: set[str]) -> float:
    return len(part & whole) / len(part) if part else 0.0


def f1_of_counts(said: Counter[str], wanted: Counter[str]) -> float:
    shared = (said & wanted).total()
    return 2 * shared / (said.total() + wanted.total()) if shared else 0.0
