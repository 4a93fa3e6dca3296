"""A feed's rows, with what the readers of all formats need: columns by name, privacy and prices."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from urllib.parse import quote

from solution.catalog.feeds.amounts import read_prices
from solution.catalog.feeds.product import Feed, Price, Product, Row
from solution.errors import InputError
from solution.files.html import html_to_text
from solution.files.sheets import Sheet
from solution.notices import say_once

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_WEB_ADDRESS = re.compile(r"https?://[^\s<>\"]+", re.I)
_NEXT_ADDRESS = re.compile(r"\s*[,|;]\s*(?=https?://)")
_A_DATE_ALONE = len("2030-01-31")


@dataclass(frozen=True, slots=True)
class Choices:
    """What the shop says of its columns, which goes before what a format does."""

    title: str | None = None
    price: str | None = None
    show: Sequence[str] = ()
    hide: Sequence[str] = ()
    link: str | None = None  # an address, with {column} for a product's cell


def key_of(name: str) -> str:
    """The same for `Sale Price`, `salePrice`, `sale_price` and Google's `g:sale_price`."""
    return _WORD_BREAK.sub("_", name.removeprefix("g:")).strip("_").lower()


def flag_of(cell: str) -> str:
    """In lower case, and 1 for the 1.0 that a data frame saves."""
    return cell.lower().removesuffix(".0")


def web_address(cell: str) -> str | None:
    """The first address in a cell, if it is http or https."""
    first = _NEXT_ADDRESS.split(cell, 1)[0].replace(" ", "%20")
    first = f"https://{first}" if first.startswith("www.") else first
    return first if _WEB_ADDRESS.fullmatch(first) else None


class Table:
    """A column that is not there is called "", and its cells are empty."""

    def __init__(self, sheet: Sheet, choices: Choices, is_public: Callable[[str], bool]) -> None:
        self.path, self._sheet, self._link = sheet.path, sheet, choices.link
        self.rows = [
            dict(zip(sheet.header, map(str.strip, row), strict=True)) | {"": ""}
            for row in sheet.rows
        ]
        self.names = [name for name in dict.fromkeys(sheet.header) if name.strip()]
        self._by_key = {key_of(name): name for name in reversed(self.names)}
        self.title, self.price = self._named(choices.title), self._named(choices.price)
        self.added = [self._named(name) for name in choices.show]
        shown, hidden = {self.title, self.price, *self.added}, set(map(self._named, choices.hide))
        if both := sorted(shown & hidden - {""}):
            raise InputError(f"--hide {both[0]}: another flag makes it public; drop one of them")
        self.public = [n for n in self.names if n in shown or (is_public(n) and n not in hidden)]
        self._prices: dict[str, dict[str, Price | None]] = {}
        self._now = datetime.now().astimezone()
        self._changes: list[datetime] = []
        self._in_link = self._columns_in_link()

    def find(self, *keys: str) -> str:
        return next((self._by_key[key] for key in keys if key in self._by_key), "")

    def find_public(self, *keys: str) -> str:
        return next((name for name in map(self.find, keys) if name in self.public), "")

    def title_column(self, *keys: str) -> str:
        if title := self.title or self.find_public(*keys):
            return title
        raise InputError(f"{self.path}: has no public column of product names; give --title")

    def public_cells(self, row: Row) -> Row:
        return {name: row[name] for name in self.public}

    def facts(self, row: Row, title: str, described: Iterable[str]) -> Row:
        return {name: row[name] for name in (title, *described, *self.added) if row[name]}

    def convert_html(self, names: Iterable[str]) -> None:
        for name in names:
            for row in self.rows:
                if "<" in row[name] or "&" in row[name]:
                    row[name] = html_to_text(row[name]).strip()

    def link(self, row: Row, column: str = "") -> str | None:
        if self._link:
            cells = {field: quote(row[name], safe="") for field, name in self._in_link.items()}
            return web_address(re.sub(r"\{(.*?)\}", lambda field: cells[field[1]], self._link))
        return web_address(row[column])

    def price_in(self, row: Row, column: str) -> Price | None:
        if column not in self._prices:
            self._prices[column] = read_prices([each[column] for each in self.rows])
        return self._prices[column].get(row[column])

    def price_in_force(
        self, row: Row, regular: str, sale: str, start: str = "", end: str = ""
    ) -> Price | None:
        """A sale price that is not in force is taken out of the row, since it may be a secret."""
        usual, reduced = self.price_in(row, self.price or regular), self.price_in(row, sale)
        is_lower = reduced and reduced.low > 0 and (not usual or reduced.low < usual.low)
        if not (is_lower and self.is_now(start, end)):
            row[sale] = row[sale] if sale == self.price else ""
        elif reduced and not self.price:
            return replace(reduced, was=usual.text if usual else None)
        return usual

    def is_now(self, start: str, end: str) -> bool:
        """Whether the present is within two ISO dates or times, either of which may be empty."""
        try:
            opens, closes = (_moment(text) if text else None for text in (start, end))
        except (ValueError, OverflowError):
            say_once(f"{self.path}: a date is not like 2030-01-31, so its offer is left out")
            return False
        if closes and len(end) <= _A_DATE_ALONE:
            closes += timedelta(hours=23, minutes=59, seconds=59)
        self._changes += [moment for moment in (opens, closes) if moment and moment > self._now]
        return (not opens or opens <= self._now) and (not closes or self._now < closes)

    def feed(
        self, kind: str, products: list[Product], title: str, prices: list[str], unpublished: int
    ) -> Feed:
        if not products:
            raise InputError(
                f"{self.path}: read as {kind}, it has no published product with a name"
            )
        prices = [self.price] if self.price else list(filter(None, prices))
        for name in prices:
            if unread := [r[name] for r in self.rows if r[name] and not self.price_in(r, name)]:
                say_once(
                    f"{self.path}: no price can be read in {len(unread):,} of the cells of "
                    f"'{name}', such as {unread[0][:40]!r}; they meet no limit on price"
                )
        return Feed(
            kind,
            products,
            title,
            prices,
            self.public,
            [name for name in self.names if name not in self.public],
            unpublished,
            len(self.rows),
            bool(self._sheet.rows[-1][-1]),
            min(self._changes, default=None),
        )

    def _named(self, given: str | None) -> str:
        if not given:
            return ""
        self._sheet.require([given])
        return self._sheet.header[self._sheet.place_of(given) or 0]

    def _columns_in_link(self) -> dict[str, str]:
        if self._link and not web_address(self._link):
            raise InputError("--link: give an http or https address, with {COLUMN} for a cell")
        named = {field: self._named(field) for field in re.findall(r"\{(.*?)\}", self._link or "")}
        if private := [field for field, name in named.items() if name not in self.public]:
            raise InputError(f"--link: the column '{private[0]}' is withheld; add it to --show")
        return named


def _moment(text: str) -> datetime:
    """One that names no time zone is in this machine's."""
    moment = datetime.fromisoformat(re.sub(r" (\d:)", r" 0\1", text.strip()))
    return moment if moment.tzinfo else moment.astimezone()
