"""A cell is a price only if all of it is understood. "$45 (save $5)" is left unread."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from unicodedata import normalize

from solution.errors import InputError
from solution.products.amounts import AMBIGUOUS, NUMBER, marks_in, number_of
from solution.products.currency import Currency, currency_of
from solution.products.product import Price

_LONGEST_PRICE = 60
_PREFIXES = ("from", "starting at", "only", "now", "ab", "desde", "à partir de", "da", "vanaf")
_JOINTS = ("-", "–", "—", "~", "to", "bis")
# What follows one of these says what the price is for, or how it is taxed.
_TAILS = ("/", " per ", " each", " ea", " pro ", " inc", " ex", " zzgl", " inkl", " ttc", " ht")
_TAX_NOTES = ("+ vat", "+vat", "+ tax", "*", ",-", ".-")
# Written with a decimal point, so that $39.990 is no thousand.
_POINTED = {"USD", "GBP", "CHF", "INR", "CNY", "AUD", "CAD"}


@dataclass(frozen=True, slots=True)
class WrittenPrice:
    numbers: tuple[str, ...]  # two for a range
    currency: Currency | None
    text: str


def parse_price(cell: str) -> WrittenPrice | None:
    if len(cell) > _LONGEST_PRICE:
        return None
    text = " ".join(cell.split())
    amount = _without_remarks(normalize("NFKC", text))
    numbers, words = NUMBER.findall(amount), [word.strip() for word in NUMBER.split(amount)]
    if len(numbers) == 2:
        joint = next((joint for joint in _JOINTS if joint in words[1]), None)
        words[1:2] = words[1].split(joint, 1) if joint else ["?"]
    named = [currency_of(word.strip()) or _doubled(word) for word in words if word.strip()]
    currencies = list(filter(None, named))
    is_one_money = all(currency.may_be(currencies[0]) for currency in currencies)
    if len(numbers) not in (1, 2) or len(currencies) < len(named) or not is_one_money:
        return None
    return WrittenPrice(tuple(numbers), min(currencies, key=_vagueness, default=None), text)


class PriceReader:
    """Reads the prices of one shop, whose decimal mark is the same throughout."""

    def __init__(
        self,
        cells: Iterable[str],
        *,
        given_mark: str | None = None,
        platform_marks: str = "",
        typed: Collection[str] = (),
    ) -> None:
        """`typed` are the cells that their file holds as numbers."""
        self.written = {cell: parse_price(cell) for cell in set(cells)}
        numbers = [n for price in self.written.values() if price for n in price.numbers]
        marks = marks_in(numbers)
        self._mark = given_mark or (next(iter(marks)) if len(marks) == 1 else None)
        self._platform_marks, self._typed = platform_marks, typed
        self._has_whole_numbers = any(number.isdigit() for number in numbers)

    def price(self, cell: str, currency: Currency | None = None) -> Price | None:
        """`currency` is for a cell that names none."""
        if not (written := self.written.get(cell)):
            return None
        money = written.currency or currency
        values = [number_of(n, self._decimal_mark(n, cell, money)) for n in written.numbers]
        if any(map(math.isnan, values)) or values != sorted(values):
            return None
        text = written.text
        if text == written.numbers[0] and text.endswith("0") and _places(text, values[0]) > 2:
            text = amount_text(values[0], money)  # 40.000000
        if currency and not written.currency:
            text = currency.written_with(text) if text[0].isdigit() else f"{text} {currency.text}"
        return Price(values[0], values[-1], text)

    def _decimal_mark(self, number: str, cell: str, money: Currency | None) -> str | None:
        if not AMBIGUOUS.fullmatch(number):
            return None
        separator = number[-4]
        if cell in self._typed or self._mark:
            return "." if cell in self._typed else self._mark
        if separator in self._platform_marks or (money and money.has_three_decimals):
            return separator
        if separator == "," and (money or self._has_whole_numbers or self._platform_marks):
            return "."
        if separator == "." and money and _POINTED.isdisjoint(money.codes):
            return ","
        raise InputError(
            f"the price {cell!r} may be {number_of(number, separator):g} or "
            f"{number_of(number):g}; give --decimal-mark . or --decimal-mark ,"
        )


def amount_text(value: float, currency: Currency | None) -> str:
    is_fine = round(value, 2) != value and (currency is None or currency.has_three_decimals)
    return f"{value:.3f}" if is_fine and round(value, 3) == value else f"{value:.2f}"


def _places(number: str, value: float) -> int:
    """Of decimals. A number whose last separator groups thousands has none."""
    fraction = number.replace(",", ".").rpartition(".")[2]
    return 0 if 0 < value == float("".join(filter(str.isdigit, number))) else len(fraction)


def _without_remarks(text: str) -> str:
    lower = text.lower()
    start = next((len(word) for word in _PREFIXES if lower.startswith(f"{word} ")), 0)
    end = min((lower.find(tail) for tail in _TAILS if tail in lower), default=len(text))
    rest = text[end:].replace("/", " ")
    # "$10 / $12" and "12/15" are two prices, and "$5/100 g" is one.
    if NUMBER.search(rest) and (rest[-1].isdigit() or any(map(_is_money, NUMBER.split(rest)))):
        return ""
    for note in _TAX_NOTES:
        if (at := lower.find(note, start, end)) > 0:
            text = text[:at] + " " * len(note) + text[at + len(note) :]
    return text[start:end]


def _is_money(words: str) -> bool:
    return any(map(currency_of, words.split()))


def _doubled(words: str) -> Currency | None:
    """Of "USD $" and "US $"."""
    first, _, second = words.strip().partition(" ")
    return currency_of(first + second) or (currency_of(second) and currency_of(first))


def _vagueness(currency: Currency) -> int:
    return len(currency.codes)
