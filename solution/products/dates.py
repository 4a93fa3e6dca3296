"""The dates of sales. 1/5/30 is not guessed at: a period is in force only if it is so either way."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

_NUMERIC = re.compile(r"(\d{1,4})([./-])(\d{1,2})\2(\d{1,4})(?:,?[ T](\d.*))?")
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_LIKE_A_DATE = re.compile(
    rf"\d[./-]\d\d?[./-]\d|\d\d?/\d\d|\b(?:{_MONTHS})[a-z]*\.? \d|\d[ -](?:{_MONTHS})|\d年|\b20\d{{6}}\b",
    re.I,
)
_WORDED = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y", "%d-%b-%y")
_TIMES = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")
_DAY_FIRST, _MONTH_FIRST = "day first", "month first"


class UnreadDateError(ValueError):
    pass


class Calendar:
    def __init__(self, cells: Iterable[str]) -> None:
        """`cells` are all of a table's dates, of which one such as 1/20/30 settles the order."""
        self._now = datetime.now().astimezone()
        self.next_change: datetime | None = None
        days = {cell.partition(" ")[0].partition("T")[0].rstrip(",") for cell in cells}
        possible = [orders for day in days if (orders := _readings(day).keys())]
        self._orders = {_DAY_FIRST, _MONTH_FIRST}.intersection(*possible)

    def is_now(self, start: str, end: str) -> bool:
        """Either may be empty. One that names no time zone is in this machine's."""
        opens = max(self._moments(start), default=None)
        closes = min(self._moments(end), default=None)
        if closes and ":" not in end:
            closes += timedelta(hours=23, minutes=59, seconds=59)
        coming = (m for m in (opens, closes, self.next_change) if m and m > self._now)
        self.next_change = min(coming, default=None)
        return (not opens or opens <= self._now) and (not closes or self._now < closes)

    def _moments(self, cell: str) -> list[datetime]:
        if not cell or cell.startswith("0000-00-00"):
            return []
        readings = _readings(cell)
        if not readings:
            raise UnreadDateError(cell)
        return [m for order, m in readings.items() if order in self._orders or not self._orders]


def looks_like_a_date(cell: str) -> bool:
    return len(cell) < 60 and "://" not in cell and bool(_LIKE_A_DATE.search(cell))


def _readings(cell: str) -> dict[str, datetime]:
    readings = {}
    for order in (_DAY_FIRST, _MONTH_FIRST):
        with suppress(ValueError, OverflowError, OSError):
            moment = _moment(cell.strip(), order)
            readings[order] = moment if moment.tzinfo else moment.astimezone()
    return readings


def _moment(cell: str, order: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(cell)
    if not (found := _NUMERIC.fullmatch(cell)):
        return _parsed(cell.replace(",", ""), _WORDED)
    first, separator, second, third, time = found.groups()
    if len(first) == 4:
        year, month, day = first, second, third
    elif order == _DAY_FIRST or separator == ".":
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    clock = _parsed(" ".join(time.split()), _TIMES) if time else datetime.min
    return clock.replace(int(year) + 2000 * (len(year) <= 2), int(month), int(day))


def _parsed(text: str, formats: Iterable[str]) -> datetime:
    for each in formats:
        with suppress(ValueError):
            return datetime.strptime(text, each)
    raise ValueError(text)
