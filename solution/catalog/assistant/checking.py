"""Letting through only the sentences whose products, prices and numbers are in the rows shown."""

import re
from collections.abc import Callable, Sequence

from solution.catalog.assistant.products import Catalog
from solution.methods.translation import NUMBER, plain_number
from solution.methods.words import words_of

_CITATION = re.compile(r"\[(\d)\]")
_EVENT = re.compile(rf"{_CITATION.pattern}|{NUMBER.pattern}")
_WORD = re.compile(r"[^\W\d_]+")
_ADDRESS = re.compile(r"://|www\.|\w@\w|\w\.(?:com|net|org|io|co|shop|example)\b", re.I)
_MONEY_BEFORE = re.compile(r"(?:[$€£¥₹]|\b(?:USD|EUR|GBP|costs?|priced? (?:at|is|of)))\s*$", re.I)
_MONEY_AFTER = re.compile(r"\s*(?:[$€£¥₹]|(?:USD|EUR|GBP|dollars?|euros?|bucks|cents?)\b)", re.I)
_AS_A_LIMIT = re.compile(
    r"\b(?:under|below|over|above|than|within|least|most|your|budget of)\W*$", re.I
)


class Checker:
    """The model cites a product as [1], and only this class turns that into a name."""

    def __init__(
        self,
        catalog: Catalog,
        shown: Sequence[int],
        limits: Sequence[str],
        voice: Sequence[str],
        is_listed: bool = False,
    ) -> None:
        """Products that the reply has listed already are called #1 and #2."""
        self._names = [
            f"#{place}" if is_listed else f"“{catalog.names[product]}”"
            for place, product in enumerate(shown, 1)
        ]
        self._catalog, self._shown, self._limits = catalog, shown, set(map(_value, limits))
        self._facts = [catalog.facts(product) for product in shown]
        self._voice = " ".join(voice)
        known = " ".join([self._voice, *(f"{k} {v}" for f in self._facts for k, v in f.items())])
        self._words = {"i", *(word.removesuffix("s") for word in _WORD.findall(known.lower()))}
        self._subject = set(range(len(shown)))
        self.cited: list[int] = []
        self.dropped: list[dict[str, str]] = []

    def passed(self, sentence: str, is_supported: Callable[[str], bool]) -> str | None:
        """The sentence with its products named, or None if it is dropped."""
        places = [int(number) - 1 for number in _CITATION.findall(sentence)]
        fault = self._fault(sentence, places)
        if fault is None and not is_supported(sentence.strip()):
            fault = "the rows do not say it"
        if fault:
            self.dropped.append({"sentence": sentence.strip(), "fault": fault})
            if places:
                self._subject = set()  # a following "it" would seem to mean another product
            return None
        self._subject = set(places) or self._subject
        self.cited += [
            self._shown[at] for at in dict.fromkeys(places) if self._shown[at] not in self.cited
        ]
        unquoted = sentence.replace("“", '"').replace("”", '"')
        return _CITATION.sub(lambda cited: self._names[int(cited[1]) - 1], unquoted)

    def _fault(self, sentence: str, places: list[int]) -> str | None:
        if not all(0 <= at < len(self._shown) for at in places):
            return "a product that was not shown"
        if self._shown and not (places or self._subject):
            return "it goes on from a dropped sentence"
        if (address := _ADDRESS.search(sentence)) and address[0] not in self._voice:
            return "an address"
        for word in _WORD.finditer(sentence):
            is_opening = not words_of(sentence[: word.start()])
            is_name = word[0] in self._catalog.brands if is_opening else not word[0].islower()
            if (
                is_name
                and word[0].isascii()
                and word[0].lower().removesuffix("s") not in self._words
            ):
                return f"the name {word[0]}"
        return self._stray_number(sentence, set(places) or self._subject)

    def _stray_number(self, sentence: str, owners: set[int]) -> str | None:
        """A number must be in the row of the product, or products, cited just before it."""
        after_a_citation = False
        for event in _EVENT.finditer(sentence):
            if event[1]:
                owners = (owners if after_a_citation else set()) | {int(event[1]) - 1}
                after_a_citation = True
                continue
            after_a_citation = False
            before, value = sentence[: event.start()], _value(event[0])
            is_money = _MONEY_BEFORE.search(before) or _MONEY_AFTER.match(sentence, event.end())
            sources = [
                text
                for at in owners
                for name, text in self._facts[at].items()
                if not is_money or name == self._catalog.price
            ] or [self._voice]
            is_limit = value in self._limits and _AS_A_LIMIT.search(before)
            if not is_limit and value not in map(_value, NUMBER.findall(" ; ".join(sources))):
                return f"the {'price' if is_money else 'number'} {event[0]}"
        return None


def _value(number: str) -> str:
    """The same for 25, 25.0 and 25,00."""
    return re.sub(r"(\.\d*?)0+$", r"\1", plain_number(number)).removesuffix(".")
