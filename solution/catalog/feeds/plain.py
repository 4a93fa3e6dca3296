"""Any other table, with a row for each product or for each of its sizes and colours."""

import re
from collections import defaultdict
from dataclasses import replace

from solution.catalog.feeds.amounts import has_currency, number_of, read_amounts
from solution.catalog.feeds.privacy import is_private
from solution.catalog.feeds.product import Feed, Product, Row, Variant
from solution.catalog.feeds.table import Choices, Table, flag_of, key_of, web_address
from solution.errors import InputError
from solution.files.sheets import Sheet

_TITLES = ("title", "product_title", "name", "product_name", "item_name", "product", "item")
_IDENTIFIER = re.compile(r"(?:^|_)(?:id|sku|asin|upc|ean|gtin|isbn|mpn|barcode|code)$")
_PRICE = re.compile(r"price|preis|prix|precio|prezzo|preço|prijs|价格|售价|価格")
_SALE = re.compile(r"(?:sale|special|offer|promo|discounted)_price")
_NOT_A_PRICE = re.compile(
    r"(?:^|_)(?:currency|date|starts?|ends?|until|type|tier|band|drop|change)(?:_|$)"
)
_ANOTHER_PRICE = re.compile(r"compare|old|was|original|list|msrp|rrp|shipping|per_|ex_|excl|net")
_CATEGORIES = ("category", "categories", "product_category", "product_type", "type", "department")
_OPTIONS = ("color", "colour", "colors", "colours", "size", "sizes")
_STOCK = (
    *("in_stock", "instock", "availability", "available", "stock_status", "stock", "stock_level"),
    *("stock_quantity", "stock_qty", "inventory", "inventory_quantity", "quantity", "qty"),
)
_LINKS = ("link", "url", "product_url", "product_link", "permalink")
_IMAGES = ("image", "image_url", "image_link", "image_src", "images", "photo", "picture", "img")
_YES, _NO = {"true", "yes", "y", "1"}, {"false", "no", "n", "0", "-1"}
_UNPUBLISHED = {
    *("draft", "archived", "hidden", "private", "unpublished", "inactive", "disabled", "deleted"),
    *("discontinued", "pending", "unlisted"),
}
_STATES = ("status", "product_status", "state", "visibility")
_SHOWN_IF = ("published", "is_published", "active", "is_active", "visible", "enabled")
_HIDDEN_IF = ("draft", "is_draft", "hidden", "is_hidden", "archived", "discontinued")
_SOLD_OUT = re.compile(r"out_?of_?stock|sold_?out|unavailable|not_(?:in_stock|available)")
_ON_HAND = re.compile(r"in_?stock|available|low_stock|pre_?order|back_?order")


def read(sheet: Sheet, choices: Choices) -> Feed:
    table = Table(sheet, choices, lambda name: not is_private(name, sheet.column(name)))
    worded = [name for name in table.public if not _IDENTIFIER.search(key_of(name))]
    title = table.title or table.find_public(*_TITLES) or _first_of_words(table, worded)
    reader = _Reader(table, title)
    states = list(filter(None, map(table.find, (*_STATES, *_SHOWN_IF, *_HIDDEN_IF))))
    apart = {title, *reader.taken, *states}
    described = [name for name in worded if name not in apart]
    table.convert_html(described)
    rows = [row for row in table.rows if row[title] and _is_published(row, states)]
    groups: dict[object, list[Row]] = defaultdict(list)
    for place, row in enumerate(rows):
        has_options = any(row[name] for name in reader.options)
        groups[tuple(row[n] for n in (title, *described)) if has_options else place].append(row)
    category = table.find_public(*_CATEGORIES)
    products = [
        Product(
            first[title],
            first[category],
            table.facts(first, title, described),
            tuple(map(reader.variant, (first, *others))),
        )
        for first, *others in groups.values()
    ]
    prices = [reader.sale, reader.regular]
    return table.feed("a plain table", products, title, prices, len(table.rows) - len(rows))


class _Reader:
    def __init__(self, table: Table, title: str) -> None:
        self._table = table
        prices = [name for name in table.public if name != title and _PRICE.search(key_of(name))]
        usable = [name for name in prices if self._holds_prices(name)]
        self.sale = next((name for name in usable if _SALE.fullmatch(key_of(name))), "")
        self.regular = table.price or min(usable, key=_unlikeliness, default="")
        self.sale = "" if self.sale == self.regular else self.sale
        if table.price and not any(table.price_in(row, table.price) for row in table.rows):
            raise InputError(
                f"{table.path}: the column '{table.price}' holds no price; see --price"
            )
        self._dates = [
            table.find(*(f"{sale}_{word}" for sale in ("sale", "sale_price") for word in words))
            for words in (("start", "starts", "from"), ("end", "ends", "until"))
        ]
        self._currency = table.find_public("currency", "price_currency", "currency_code")
        self.options = [name for name in map(table.find_public, _OPTIONS) if name]
        self._stock = table.find(*_STOCK, "status")
        self._link, self._image = table.find_public(*_LINKS), table.find_public(*_IMAGES)
        self.taken = {
            *(*prices, self.regular, *self._dates, self._currency),
            *(*self.options, self._stock, self._link, self._image),
        }

    def variant(self, row: Row) -> Variant:
        table = self._table
        price = table.price_in_force(row, self.regular, self.sale, *(row[d] for d in self._dates))
        if price and row[self._currency] and not has_currency(price.text):
            price = replace(price, text=f"{price.text} {row[self._currency]}")
        return Variant(
            table.public_cells(row),
            price,
            _is_in_stock(row[self._stock]) if row[self._stock] else None,
            {n: tuple(re.split(r"\s*(?:[|;]|,(?!\d))\s*", row[n])) for n in self.options if row[n]},
            table.link(row, self._link),
            web_address(row[self._image]) if row[self._image] else None,
        )

    def _holds_prices(self, name: str) -> bool:
        if _NOT_A_PRICE.search(key_of(name)):
            return False
        filled = [row for row in self._table.rows if row[name]]
        return any(self._table.price_in(row, name) for row in filled)


def _unlikeliness(name: str) -> tuple[bool, bool, int]:
    key = key_of(name)
    return bool(_SALE.fullmatch(key)), bool(_ANOTHER_PRICE.search(key)), len(key)


def _first_of_words(table: Table, names: list[str]) -> str:
    for name in names:
        if read_amounts([row[name] for row in table.rows]) is None:
            return name
    raise InputError(f"{table.path}: has no column of words; name the products' with --title")


def _is_published(row: Row, states: list[str]) -> bool:
    for name in states:
        key, cell = key_of(name), flag_of(row[name])
        if cell in _UNPUBLISHED or cell in (_YES if key in _HIDDEN_IF else _NO):
            return False
    return True


def _is_in_stock(cell: str) -> bool | None:
    key = key_of(cell)
    if key in _NO or _SOLD_OUT.search(key):
        return False
    if re.fullmatch(r"-?[\d.,]+", cell):
        return number_of(cell) > 0
    return True if key in _YES or _ON_HAND.search(key) else None
