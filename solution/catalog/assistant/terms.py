"""Words as the index has them, and the word of a phrase that says what kind of thing it is."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from solution.methods.words import FUNCTION_WORDS, words_of

# What follows these says what a thing comes with or is for: a case for a tablet is a case.
_QUALIFIER = re.compile(
    r"\s(?:for|with|w/|in|that|which|from|by|compatible|fits?|includ\w+|made|[-–|+])\s|[,(<\[;:]",
    re.I,
)
_AMOUNT = re.compile(r"\S*\d\S*(?: (?:\w{1,3}|inch|feet|pack)\b(?<!for)(?<! in))?", re.I)
FOR_A_PURPOSE = "something "
COLOURS = (
    "black white grey red blue green yellow orange purple pink brown beige silver gold".split()
)
_ASKING = frozenset(
    """hi hello hey ok okay please pls thanks thank yes no not fine well oh actually now too only
    want wanted need needed like love looking look after show see find get got give buy sell sells
    stock carry offer recommend suggest search searching shopping help let us tell interested
    any some anything something everything thing things stuff product products item items one ones
    other others another else more instead maybe about good nice new kind sort pair though still
    available price priced cost costs costing spend pay budget all don doesn
    first second third similar same much many best meant mean most expensive
    sure pricey great lot bye goodbye cool perfect ideally preferably really very maximum max nothing""".split()
)


@cache
def analyser() -> Any:
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    words = Tokenizer.regex(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
    builder = TextAnalyzerBuilder(words).filter(Filter.lowercase()).filter(Filter.ascii_fold())
    return builder.filter(Filter.stemmer("english")).build()


@lru_cache(maxsize=4096)
def stems(text: str) -> tuple[str, ...]:
    return tuple(analyser().analyze(text))


def topic_words(message: str) -> list[str]:
    """The words of a message that may describe a product."""
    return [w for w in words_of(message) if w not in FUNCTION_WORDS and w not in _ASKING]


def topic_stems(text: str) -> tuple[str, ...]:
    return stems(" ".join(topic_words(text)))


def main_part(phrase: str) -> str:
    return next((part for part in _QUALIFIER.split(phrase) if topic_words(part)), phrase)


def head_word(phrase: str) -> str:
    """ "Case" in "a leather case, black, for my tablet". It is empty for "something to read"."""
    if phrase.startswith(FOR_A_PURPOSE):
        return ""
    words = [w for w in topic_words(main_part(_AMOUNT.sub(" ", phrase))) if w not in COLOURS]
    return words[-1] if words else ""


def head_of(phrase: str) -> str:
    return "".join(stems(head_word(phrase))[-1:])


def heads_of(names: Iterable[str]) -> set[str]:
    """ "Bags & Cases" has two."""
    return {head_of(part) for name in names for part in re.split("&|,| and ", name)} - {""}
