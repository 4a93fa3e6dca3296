"""The amounts in a message or a listing: money, measures, and bare numbers."""

import re
from dataclasses import dataclass
from functools import lru_cache

from text_to_num import alpha2digit

from solution.methods.units import amounts_in, base_unit, convert
from solution.methods.words import words_of
from solution.products.amounts import number_of
from solution.products.currency import Currency, currency_of

_BEFORE = re.compile(r"(?:us\$|[^\w\s]|\b[a-z]{2,3}\.?) ?$")
_AFTER = re.compile(r" ?([^\w\s]|[^\W\d_]+)")
_SIGNS = ("us$", "usd", "eur", "gbp", "chf", "rs")  # other codes are words too: all, try, top
_SHORTEST_WORD = 3
_COUNTS_FROM = 3  # smaller numbers stay words, as in "the second one"


@dataclass(frozen=True, slots=True)
class Quantity:
    value: float
    text: str  # as it was written, with its unit or its currency
    unit: str = ""
    currency: Currency | None = None
    before: tuple[str, ...] = ()  # the words of its clause on either side
    after: tuple[str, ...] = ()

    def in_base_units(self) -> tuple[float, str]:
        return in_base_units(self.value, self.unit)


def in_digits(text: str) -> str:
    """In lower case, with 25 for "twenty-five"."""
    return str(alpha2digit(text.lower(), "en", _COUNTS_FROM))


def in_base_units(value: float, unit: str) -> tuple[float, str]:
    base = base_unit(unit)
    return round(convert(abs(value), unit, base) or 0.0, 9), base


def quantities_in(message: str) -> list[Quantity]:
    text, found = in_digits(message), []
    for amount in amounts_in(text):
        start, end, value, unit = amount.start, amount.end, abs(amount.value), amount.unit or ""
        if 0 < len(re.split(r"[^a-z]", text[:start])[-1]) < _SHORTEST_WORD and not text[
            :start
        ].endswith("rs"):
            continue  # the 20 of S20, unlike that of "under20"
        start += amount.value < 0  # the dash of a range
        if not unit and "/" not in text[start:end]:
            value = number_of(text[start:end])
        if unit == "kelvin" and text[end - 1] == "k":
            end, unit = end - 1, ""
        if text[end : end + 1] == "k" and not text[end + 1 : end + 2].isalpha():
            value, end = 1000 * value, end + 1
        sign, name = _BEFORE.search(text[:start]), _AFTER.match(text, end)
        currency = None
        if sign and _is_a_sign(sign[0].strip(" .")):
            currency, start, unit = currency_of(sign[0].strip(" .")), sign.start(), ""
        elif unit == "pound" and "pound" in text[start:end] and "weigh" not in text:
            currency, unit = currency_of("pound"), ""
        elif not unit and name and (_is_a_sign(name[1]) or len(name[1]) > 2):
            currency = currency_of(name[1]) if name[1] not in ("all", "try", "top") else None
            end = name.end() if currency else end
        clause = re.split(r"(?:[,;!?]|(?<!max)(?<!min)\.)\s", text[:start])[-1]
        sides = tuple(words_of(clause)), tuple(words_of(text[end:].partition(", ")[0]))
        found.append(Quantity(value, text[start:end].strip(), unit, currency, *sides))
    return found


@lru_cache(maxsize=20_000)
def measures_in(listing: str) -> list[tuple[float, str]]:
    """In base units. Not those within a model's number, such as XT200W."""
    return [
        in_base_units(amount.value, amount.unit)
        for amount in amounts_in(listing)
        if amount.unit
        and not (amount.is_ambiguous or listing[amount.start - 1 : amount.start].isalpha())
    ]


def _is_a_sign(text: str) -> bool:
    return (text in _SIGNS or not (text.isascii() and text.isalpha())) and bool(currency_of(text))
