"""Prices and other amounts as shops write them. A column settles what one cell cannot: 1.299."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from price_parser.parser import extract_currency_symbol, get_decimal_separator, parse_number

from solution.catalog.feeds.product import Price

NUMBER = re.compile(r"(?:(?<![\w.,])[.,])?\d+(?:[.,]\d+|['’ \xa0\u202f]\d{3}(?!\d))*")
_GROUPING = re.compile(r"['’\s]")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_THREE_DECIMALS = re.compile(r"\b(?:BHD|JOD|KWD|OMR|TND)\b")
_RANGE = re.compile(r"\D{0,5}(?:[-–—~]|\bto\b)\D{0,5}")
_AMOUNT = re.compile(rf"([^\d\s.,-]{{0,4}})\s*(-?)({NUMBER.pattern})\s*([^\d\s]{{0,8}})")
_NUMERIC_SHARE = 0.8
_LONGEST_PRICE = 60


def number_of(written: str, decimal_mark: str | None = None) -> float:
    """`decimal_mark` is for a number such as 1.299, which without it is over a thousand."""
    digits = _GROUPING.sub("", written)
    number = parse_number(digits, decimal_mark if _AMBIGUOUS.fullmatch(digits) else _mark(digits))
    return math.nan if number is None else float(number)


def read_prices(cells: Sequence[str]) -> dict[str, Price | None]:
    """The price in each distinct cell of a column."""
    distinct = [cell for cell in dict.fromkeys(cells) if len(cell) <= _LONGEST_PRICE]
    mark = _usual_mark(distinct) or ("." if any(map(_THREE_DECIMALS.search, distinct)) else None)
    return dict.fromkeys(cells) | {cell: _price(normalize("NFKC", cell), mark) for cell in distinct}


def read_amounts(cells: Sequence[str]) -> tuple[list[float], str] | None:
    """If the column holds amounts in one unit: each of them or NaN, and the unit."""
    found = [_AMOUNT.fullmatch(cell) for cell in cells]
    amounts = [amount for amount in found if amount]
    units = {(amount[1] + amount[4]).lower() for amount in amounts} - {""}
    if not amounts or len(amounts) < _NUMERIC_SHARE * sum(map(bool, cells)) or len(units) > 1:
        return None
    distinct = {amount[3] for amount in amounts}
    mark = _usual_mark(distinct) or "."  # 1.250 is likelier as a weight than as a price
    value = {written: number_of(written, mark) for written in distinct}
    values = [(-1 if a[2] else 1) * value[a[3]] if a else math.nan for a in found]
    return values, "".join(units)


def has_currency(text: str) -> bool:
    return extract_currency_symbol(text, None) is not None


def _mark(digits: str) -> str | None:
    """The decimal mark that a number shows by itself."""
    if _AMBIGUOUS.fullmatch(digits):
        return None
    last = max(".,", key=digits.rfind)
    mark: str | None = get_decimal_separator(digits)
    # The library takes any three last digits for thousands, even in 0.250.
    return mark or (last if digits.count(last) == 1 else None)


def _usual_mark(cells: Iterable[str]) -> str | None:
    numbers = (_GROUPING.sub("", number) for cell in cells for number in NUMBER.findall(cell))
    marks = Counter(filter(None, map(_mark, numbers)))
    return marks.most_common(1)[0][0] if marks else None


def _price(cell: str, mark: str | None) -> Price | None:
    found = list(NUMBER.finditer(cell))
    if len(found) > 1 and not _RANGE.fullmatch(cell, found[0].end(), found[1].start()):
        found = [number for number in found if _is_money(cell, number)]  # "$5 per 100 g"
    values = [number_of(number[0], mark) for number in found]
    if not values or any(map(math.isnan, values)) or cell.startswith(("-", "#")):  # as in #DIV/0!
        return None
    return Price(min(values), max(values), " ".join(cell.split()))


def _is_money(cell: str, number: re.Match[str]) -> bool:
    beside = cell[: number.start()].split()[-1:] + cell[number.end() :].split()[:1]
    return any(map(has_currency, beside))
