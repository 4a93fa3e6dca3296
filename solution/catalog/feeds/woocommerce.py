"""WooCommerce's product CSV. A variation is a row of its own, which names its parent."""

import re
from collections import defaultdict
from dataclasses import replace

from solution.catalog.feeds.product import Feed, Product, Row, Variant
from solution.catalog.feeds.table import Choices, Table, flag_of, key_of, web_address
from solution.files.sheets import Sheet

_TEXTS = ("short_description", "description")
_DESCRIBED = re.compile(
    r"categories|brands|tags|(?:short_)?description|(?:weight|length|width|height)(?:_\w+)?"
)
_PUBLIC = re.compile(
    r"id|sku|gtin_upc_ean_or_isbn|name|in_stock|(?:sale|regular)_price|images|external_url"
    rf"|attribute_\d+_(?:name|value_s)|{_DESCRIBED.pattern}"
)
_ATTRIBUTE = re.compile(r"(attribute_\d+)_name")
_IN_STOCK = {"1": True, "backorder": True, "0": False}


def recognises(keys: set[str]) -> bool:
    own = {"in_stock", "date_sale_price_starts", "visibility_in_catalog", "parent", "published"}
    return {"name", "regular_price"} <= keys and len(keys & own) > 1


def read(sheet: Sheet, choices: Choices) -> Feed:
    table = Table(sheet, choices, lambda name: bool(_PUBLIC.fullmatch(key_of(name))))
    reader = _Reader(table)
    rows = [row for row in table.rows if not reader.is_of_type(row, "variation")]
    products = [reader.product(row) for row in rows if reader.is_listed(row)]
    prices = [reader.sale, reader.regular]
    return table.feed(
        "a WooCommerce export", products, reader.title, prices, len(rows) - len(products)
    )


class _Reader:
    def __init__(self, table: Table) -> None:
        self._table, self.title = table, table.title_column("name")
        self.regular, self.sale = map(table.find_public, ("regular_price", "sale_price"))
        self._described = [name for name in table.public if _DESCRIBED.fullmatch(key_of(name))]
        self._attributes = [m[1] for n in table.public if (m := _ATTRIBUTE.fullmatch(key_of(n)))]
        self._children: dict[str, list[Row]] = defaultdict(list)
        self._by_reference: dict[str, Row] = {}
        for row in table.rows:
            for text in map(table.find, _TEXTS):
                row[text] = row[text].replace("\\n", "\n")  # as the exporter writes a line break
            self._by_reference |= dict.fromkeys(self._references(row), row)
            if self.is_of_type(row, "variation") and self._is_published(row):
                self._children[self._cell(row, "parent")].append(row)
        table.convert_html([self.title, *self._described])

    def is_of_type(self, row: Row, kind: str) -> bool:
        return kind in _listed(self._cell(row, "type").lower())

    def is_listed(self, row: Row) -> bool:
        is_hidden = self._cell(row, "visibility_in_catalog").lower() == "hidden"
        return bool(row[self.title]) and self._is_published(row) and not is_hidden

    def product(self, row: Row) -> Product:
        children = [child for name in self._references(row) for child in self._children[name]]
        self._clear_hidden_attributes(row, children)
        variants = [self._variant(row, child) for child in children]
        if self.regular:
            variants = [variant for variant in variants if variant.price]  # the rest are not sold
        facts = self._table.facts(row, self.title, self._described)
        category = row[self._table.find_public("categories")]
        return Product(row[self.title], category, facts, tuple(variants or [self._whole(row)]))

    def _whole(self, row: Row) -> Variant:
        variant = self._variant(row, row)
        if self.is_of_type(row, "variable"):
            return replace(variant, in_stock=False)  # it has no variation that can be bought
        members = map(self._by_reference.get, _listed(self._cell(row, "grouped_products")))
        prices = [self._variant(m, m).price for m in members if m and self._is_published(m)]
        if lowest := min(filter(None, prices), key=lambda price: price.low, default=None):
            return replace(variant, price=replace(lowest, text=f"from {lowest.text}", was=None))
        return variant

    def _variant(self, parent: Row, row: Row) -> Variant:
        table = self._table
        dates = (self._cell(row, f"date_sale_price_{when}") for when in ("starts", "ends"))
        price = table.price_in_force(row, self.regular, self.sale, *dates)
        own = (self.regular, self.sale)
        columns = {n: row[n] or ("" if n in own else parent[n]) for n in table.public}
        columns[self.title] = parent[self.title]
        return Variant(
            columns,
            price,
            _IN_STOCK.get(flag_of(self._cell(row, "in_stock"))),
            self._options(parent) | self._options(row),  # an empty one means any of the parent's
            table.link(parent, table.find_public("external_url")),
            web_address(columns.get(table.find("images"), "")),
        )

    def _options(self, row: Row) -> dict[str, tuple[str, ...]]:
        return {
            self._cell(row, f"{attribute}_name"): tuple(values)
            for attribute in self._attributes
            if (values := _listed(row[self._table.find_public(f"{attribute}_value_s")]))
        }

    def _clear_hidden_attributes(self, row: Row, children: list[Row]) -> None:
        """The shop's page has an attribute only if it is visible, or is chosen by."""
        chosen_by = {self._cell(c, f"{a}_name") for c in children for a in self._attributes}
        for attribute in self._attributes:
            name, values = (self._table.find(f"{attribute}_{end}") for end in ("name", "value_s"))
            if (
                flag_of(self._cell(row, f"{attribute}_visible")) == "0"
                and row[name] not in chosen_by
            ):
                row[name] = row[values] = ""

    def _is_published(self, row: Row) -> bool:
        """0 is private, and -1 a draft."""
        return flag_of(self._cell(row, "published")) in ("", "1", "true")

    def _references(self, row: Row) -> list[str]:
        number, sku = self._cell(row, "id"), self._cell(row, "sku")
        return [f"id:{number}"] * bool(number) + [sku] * bool(sku)

    def _cell(self, row: Row, key: str) -> str:
        return row[self._table.find(key)]


def _listed(cell: str) -> list[str]:
    values = (value.replace("\\,", ",").strip() for value in re.split(r"(?<!\\),", cell))
    return list(filter(None, values))
