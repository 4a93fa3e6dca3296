"""The price in force: in the shop's money, and reduced only by a sale whose dates are understood."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import get_args

from solution.errors import InputError
from solution.files.tables import Sheet
from solution.notices import say_once
from solution.products.amounts import AMBIGUOUS
from solution.products.cells import YES, flag_of, key_of
from solution.products.choices import ColumnChoices
from solution.products.currency import Currency, currency_of
from solution.products.dates import Calendar, UnreadDateError, looks_like_a_date
from solution.products.layout import Cells, PlatformLayout
from solution.products.platform import Role
from solution.products.prices import PriceReader, amount_text, parse_price
from solution.products.privacy import PublicColumns
from solution.products.product import Price

_DATES: tuple[Role, ...] = ("sale_start", "sale_end", "sale_period", "expires")
_OF_A_SALE = {
    *("sale", "promo", "promotion", "offer", "special", "deal", "discount", "aktion", "angebot"),
    *("valid", "until", "expires", "expiry", "start", "starts", "end", "ends", "gultig"),
}


class Pricing:
    def __init__(
        self,
        sheet: Sheet,
        rows: Sequence[Cells],
        layout: PlatformLayout,
        public: PublicColumns,
        choices: ColumnChoices,
    ) -> None:
        self._path, self._layout, self._is_given = sheet.path, layout, bool(choices.price)
        self.regular, self.sale = public.first("price"), public.first("sale_price")
        self._was, self._code = public.first("was"), public.first("currency")
        places = public.of("price", "sale_price", "was")
        self._reader = PriceReader(
            (_without_rule(row[place]) for row in rows for place in places),
            given_mark=choices.decimal_mark,
            platform_marks=layout.platform.decimal_marks,
            typed=_typed_cells(sheet, places),
        )
        self._in_header = {place: _currency_in(sheet, place) for place in places}
        notes = layout.platform.price_note
        self._notes = {place: notes[name] for name in notes for place in layout.find([name])}
        self._price = cache(self._read)
        self.currency = self._shops_currency(rows, public.of("price", "sale_price"), choices)
        self._stated = self.currency if choices.currency else None
        dated = layout.places(*_DATES, "other_date")
        self.calendar = Calendar(part for row in rows for p in dated for part in _parts(row[p]))
        has_dates = layout.places("sale_period") or all(map(layout.places, _DATES[:2]))
        known = {*layout.places(*get_args(Role)), *(c.place for c in layout.rules["on_sale"])}
        self._unknown = [] if has_dates else sorted({*range(len(sheet.header))} - known)
        self.unread: dict[int, list[str]] = {}

    def in_force(self, row: Cells) -> tuple[Price | None, bool]:
        """The price, and whether the sale's column gave it."""
        if not self.is_shown(row):
            return None, False
        usual, reduced = self.at(row, self.regular), self.at(row, self.sale)
        offered = reduced or self._discounted(row, usual)
        is_lower = offered and offered.low > 0 and (not usual or offered.low < usual.low)
        if offered and is_lower and self._is_on_sale(row):
            return replace(offered, was=usual.text if usual else None), bool(reduced)
        was = self.at(row, self._was)
        return (
            replace(usual, was=was.text) if usual and was and was.low > usual.low else usual
        ), False

    def is_shown(self, row: Cells) -> bool:
        return all(condition.holds(row) for condition in self._layout.rules["priced"])

    def has_expired(self, row: Cells) -> bool:
        try:
            end = self._layout.cell(row, "expires")
            return bool(end) and not self.calendar.is_now("", end)
        except UnreadDateError:
            say_once(f"{self._path}: a date is not like 2030-01-31, so its product is left out")
            return True

    def at(self, row: Cells, place: int | None) -> Price | None:
        if place is None or not row[place]:
            return None
        price = self._price(row[place], place, "" if self._code is None else row[self._code])
        if price is None:
            self.unread.setdefault(place, []).append(row[place])
        return price

    def _read(self, cell: str, place: int, code: str) -> Price | None:
        cell = _without_rule(cell)
        money = self._money(cell, place, code)
        if money and self.currency and not money.may_be(self.currency):
            return None
        try:
            price = self._reader.price(cell, money or self._stated)
        except InputError as error:
            raise InputError(
                f"{self._path}, column '{self._layout.header[place]}': {error}"
            ) from None
        note = self._notes.get(place)
        return replace(price, text=f"{price.text} {note}") if price and note else price

    def _money(self, cell: str, place: int, code: str) -> Currency | None:
        written = self._reader.written.get(cell)
        own = written.currency if written else None
        return own or currency_of(code.upper()) or self._in_header[place]

    def _shops_currency(
        self, rows: Sequence[Cells], places: list[int], choices: ColumnChoices
    ) -> Currency | None:
        """The one that is given, or else that most prices are in."""
        cells = Counter(
            (row[place], place, "" if self._code is None else row[self._code])
            for row in rows
            for place in places
            if self._reader.written.get(row[place])
        )
        named: Counter[Currency | None] = Counter()
        for cell, count in cells.items():
            named[self._money(*cell)] += count
        usual = next((money for money, _ in named.most_common() if money), None)
        if not choices.currency:
            return usual
        given = currency_of(choices.currency.upper()) or currency_of(choices.currency)
        if given is None:
            raise InputError(f"--currency {choices.currency}: give a code such as EUR, or a sign")
        if usual and not any(money is None or money.may_be(given) for money in named):
            raise InputError(
                f"--currency {given.text}: the prices of {self._path} are in {usual.text}, "
                "and are not converted; drop it, or name another column with --price"
            )
        return given

    def _discounted(self, row: Cells, usual: Price | None) -> Price | None:
        layout = self._layout
        amount, percent = layout.cell(row, "discount_amount"), layout.cell(row, "discount_percent")
        if not (usual and (amount or percent)) or self._is_given:
            return None
        off, share = (_plain_number(cell) for cell in (amount, percent))
        if off and self.regular in self._notes and layout.cell(row, "tax") not in ("", "0"):
            return None  # it includes a tax that the price does not
        value = round(usual.low - off if off else usual.low * (1 - share / 100), 2)
        written = parse_price(usual.text)
        number = written.numbers[0] if written else usual.text
        return Price(value, value, usual.text.replace(number, amount_text(value, None), 1))

    def _is_on_sale(self, row: Cells) -> bool:
        layout = self._layout
        if not all(condition.holds(row) for condition in layout.rules["on_sale"]):
            return False
        for place in self._unknown:
            name = layout.header[place]
            if _may_limit_a_sale(name, row[place]):
                say_once(
                    f"{self._path}: a sale is left out where '{name}' may limit it; "
                    "call its dates sale_start and sale_end, or describe them with --platform"
                )
                return False
        start, end = layout.cell(row, "sale_start"), layout.cell(row, "sale_end")
        try:
            if period := layout.cell(row, "sale_period"):
                if len(parts := _parts(period)) != 2:
                    raise UnreadDateError(period)
                start, end = parts
            return self.calendar.is_now(start, end)
        except UnreadDateError:
            say_once(f"{self._path}: a date is not like 2030-01-31, so its sale is left out")
            return False


def _may_limit_a_sale(name: str, cell: str) -> bool:
    """Not a mere "yes", or the size of the discount."""
    if not cell or flag_of(cell) == YES or 0 < _plain_number(cell.lstrip("-")) < 1000:
        return False
    return looks_like_a_date(cell) or not _OF_A_SALE.isdisjoint(key_of(name).split("_"))


def _parts(period: str) -> list[str]:
    return period.split("/") if period.count("/") == 1 else [period]


def _without_rule(cell: str) -> str:
    """BigCommerce marks a price that replaces the product's."""
    return cell.removeprefix("[FIXED]")


def _plain_number(cell: str) -> float:
    digits = cell.rstrip("% ").replace(",", ".")
    return float(digits) if digits.replace(".", "", 1).isdecimal() else 0


def _currency_in(sheet: Sheet, place: int) -> Currency | None:
    """Of `Price (EUR)`, `price_eur` and `Price €`."""
    name = sheet.header[place].strip(" )]")
    last = key_of(name).rpartition("_")[2]
    is_code = len(last) == 3 and (last != key_of(name) or place in sheet.groups)
    money = currency_of(last.upper()) if is_code else None
    return money or (None if name[-1:].isalnum() else currency_of(name[-1:]))


def _typed_cells(sheet: Sheet, places: list[int]) -> set[str]:
    """Those such as 12.375 that the file holds as numbers, and so with a decimal point."""
    if not sheet.has_types:
        return set()
    cells = ((at, p, row[p]) for at, row in enumerate(sheet.rows) for p in places)
    doubtful = [cell for cell in cells if AMBIGUOUS.search(cell[2])]
    stored = sheet.original().rows if doubtful else []
    return {text.strip() for at, place, text in doubtful if not isinstance(stored[at][place], str)}
