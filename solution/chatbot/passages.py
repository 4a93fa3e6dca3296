"""A listing in short passages, and those of them that bear on a topic."""

import re
from collections.abc import Sequence
from textwrap import wrap

import numpy as np

from solution.chatbot.amounts import in_digits, quantities_in
from solution.chatbot.catalog import Catalog, one_line, options_of
from solution.chatbot.search.terms import stems
from solution.methods.encoder import Encoder, Vector
from solution.methods.passages import split_passages
from solution.methods.words import share_of, stems_of

ADDRESS = re.compile(
    r"\S*(?:://|\w@\w|[\w-]{2}(?:[.。][a-z]{2}|\.(?:COM|NET|ORG|SHOP|CO|DE|IO|LY)\b|\(\.\)\w)|\b\w\.[a-z]{2,}/)\S*(?<![.,;!?])|\w+ \(?dot\)? (?:com|net|org|[a-z]{2})\b"
)
PHONE = re.compile(r"\+?\(?\d(?:[ ()./-]{0,2}\d){6,}")
_OF_PAYING = frozenset("cost costs price priced pay".split())
_SHORT_CELL, _LONGEST_PASSAGE, _MOST_PASSAGES, _READ_CHARACTERS = 60, 160, 60, 4000
_WORDS_WEIGHT = 0.4  # for having all of the topic's words, beside a cosine


def passages_of(catalog: Catalog, product: int) -> list[str]:
    """A short cell goes with its column's name. No price or address is taken from a description."""
    facts = dict(catalog.products[product].facts)
    facts.pop(catalog.title)
    in_stock = [v for v in catalog.products[product].variants if v.in_stock is not False]
    passages = [f"{name}: {', '.join(values)}" for name, values in options_of(in_stock).items()]
    for name, text in facts.items():
        if text == catalog.products[product].category:
            continue
        if len(text) <= _SHORT_CELL and not text.endswith("."):
            passages += [f"{name}: {text}"] * bool(text)
        else:
            parts = split_passages([text[:_READ_CHARACTERS].replace(" / ", "\n")], longest_line=0)
            passages += [
                line
                for part in parts
                if not is_about_payment(part)
                for line in wrap(part, _LONGEST_PASSAGE)
            ]
    distinct = dict.fromkeys(one_line(text) for text in passages if not is_about_payment(text))
    return list(filter(stems, distinct))[:_MOST_PASSAGES]


def is_about_payment(sentence: str) -> bool:
    """Whether it has an address or a sum of money, which only the feed's own columns may give."""
    return bool(ADDRESS.search(sentence) or PHONE.search(sentence)) or any(
        amount.currency or (not amount.unit and _OF_PAYING & set(amount.before[-4:]))
        for amount in quantities_in(in_digits(sentence).replace("one dollar", "$1"))
    )


def without_payment(words: str) -> str:
    """For a model's search words, which a reply repeats and a log keeps."""
    kept = PHONE.sub(" ", ADDRESS.sub(" ", words))
    for amount in (amount for amount in quantities_in(kept) if amount.currency):
        kept = kept.lower().replace(amount.text, " ")
    return " ".join(kept.split())


def similarities(topic: str, passages: Sequence[str], encoder: Encoder | None) -> Vector:
    asked = stems_of(topic)
    scores = _WORDS_WEIGHT * np.array([share_of(asked, stems_of(text)) for text in passages])
    return np.asarray(
        scores + (encoder.cosines([topic], passages)[0] if encoder and passages else 0)
    )
