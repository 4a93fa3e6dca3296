"""Numbers as shops write them. A column settles what one cell cannot: 1.299."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from price_parser.parser import get_decimal_separator, parse_number

NUMBER = re.compile(r"(?:(?<![\w.,])[.,])?\d+(?:[.,]\d+|['’ \xa0\u202f]\d{3}(?!\d))*")
AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_AMOUNT = re.compile(rf"([^\d\s.,-]{{0,4}})\s*(-?)({NUMBER.pattern})\s*([^\d\s]{{0,8}})")
_NUMERIC_SHARE = 0.8


def number_of(written: str, decimal_mark: str | None = None) -> float:
    """`decimal_mark` is for a number such as 1.299, which without it is over a thousand."""
    digits = _ungrouped(written)
    number = parse_number(digits, decimal_mark if AMBIGUOUS.fullmatch(digits) else _mark(digits))
    return math.nan if number is None else float(number)


def marks_in(numbers: Iterable[str]) -> Counter[str]:
    """The decimal marks of those that show theirs."""
    return Counter(filter(None, (_mark(_ungrouped(number)) for number in numbers)))


def read_amounts(cells: Sequence[str]) -> tuple[list[float], str] | None:
    """If the column holds amounts in one unit: each of them or NaN, and the unit."""
    found = [_AMOUNT.fullmatch(cell) for cell in cells]
    amounts = [amount for amount in found if amount]
    units = {(amount[1] + amount[4]).lower() for amount in amounts} - {""}
    if not amounts or len(amounts) < _NUMERIC_SHARE * sum(map(bool, cells)) or len(units) > 1:
        return None
    distinct = {amount[3] for amount in amounts}
    marks = marks_in(distinct)
    mark = max(".,", key=marks.__getitem__)  # 1.250 is likelier as a weight than as a price
    value = {written: number_of(written, mark) for written in distinct}
    values = [(-1 if a[2] else 1) * value[a[3]] if a else math.nan for a in found]
    return values, "".join(units)


def _ungrouped(written: str) -> str:
    return "".join(written.split()).replace("'", "").replace("’", "")


def _mark(digits: str) -> str | None:
    """The decimal mark that a number shows by itself."""
    if AMBIGUOUS.fullmatch(digits):
        return None
    last = max(".,", key=digits.rfind)
    mark: str | None = get_decimal_separator(digits)
    # The library takes any three last digits for thousands, even in 0.250.
    return mark or (last if digits.count(last) == 1 else None)
