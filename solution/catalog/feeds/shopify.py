"""Shopify's product CSV, under its older and its newer column names.

Rows with one handle are one product. The first has the product's own cells, and each later one is
a variant or only another picture.
"""

from collections import defaultdict
from dataclasses import replace

from solution.catalog.feeds.amounts import number_of
from solution.catalog.feeds.product import Feed, Product, Row, Variant
from solution.catalog.feeds.table import Choices, Table, key_of, web_address
from solution.files.sheets import Sheet

_HANDLE = ("handle", "url_handle")
_PRICE = ("variant_price", "price")
_WAS = ("variant_compare_at_price", "compare_at_price")
_IMAGE = ("image_src", "product_image_url")
_VARIANT_IMAGE = ("variant_image", "variant_image_url")
_BODY = ("body_html", "description")
_GRAMS = ("variant_grams", "weight_value_grams")
_DESCRIBED = ("type", "product_category", "vendor", "tags", *_GRAMS, *_BODY)
_OPTIONS = [(f"option{number}_name", f"option{number}_value") for number in (1, 2, 3)]
_PUBLIC = {
    *("title", "variant_sku", "sku", "variant_barcode", "barcode", "image_alt_text"),
    *(*_HANDLE, *_PRICE, *_WAS, *_IMAGE, *_VARIANT_IMAGE, *_DESCRIBED),
    *(key for option in _OPTIONS for key in option),
}


def recognises(keys: set[str]) -> bool:
    return bool(keys & {*_HANDLE} and keys & {"variant_price", "option1_value", "body_html"})


def read(sheet: Sheet, choices: Choices) -> Feed:
    table = Table(sheet, choices, lambda name: key_of(name) in _PUBLIC)
    title, handle = table.title_column("title"), table.find(*_HANDLE)
    described = list(filter(None, map(table.find_public, _DESCRIBED)))
    table.convert_html([title, *described])
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in table.rows:
        groups[row[handle] or row[title]].append(row)
    products = []
    for rows in groups.values():
        first = next((row for row in rows if row[title]), None)
        if first and _is_published(table, first):
            facts = table.facts(first, title, [name for name in described if first[name] != "0"])
            category = (
                first[table.find_public("type")] or first[table.find_public("product_category")]
            )
            sold = [row for row in rows if _is_a_variant(table, row)] or [first]
            variants = tuple(_variant(table, first, row) for row in sold)
            products.append(Product(first[title], category, facts, variants))
    prices, unpublished = [table.find_public(*_PRICE)], len(groups) - len(products)
    return table.feed("a Shopify export", products, title, prices, unpublished)


def _is_published(table: Table, row: Row) -> bool:
    published = row[table.find("published", "published_on_online_store")].lower()
    return published in ("", "true", "1") and row[table.find("status")].lower() in ("", "active")


def _is_a_variant(table: Table, row: Row) -> bool:
    return bool(row[table.find("option1_value")] or row[table.find(*_PRICE)])


def _variant(table: Table, first: Row, row: Row) -> Variant:
    options: dict[str, tuple[str, ...]] = {
        first[table.find(name)]: (chosen,)
        for name, value in _OPTIONS
        if (chosen := row[table.find_public(value)]) not in ("", "Default Title")
    }
    price = table.price_in(row, table.price or table.find_public(*_PRICE))
    was = table.price_in(row, table.find_public(*_WAS))
    if price and was and was.low > price.low:
        price = replace(price, was=was.text)
    own = {table.find(*keys) for keys in (_PRICE, _WAS, _VARIANT_IMAGE, ("variant_sku", "sku"))}
    columns = {name: row[name] or ("" if name in own else first[name]) for name in table.public}
    image = row[table.find_public(*_VARIANT_IMAGE)] or first[table.find_public(*_IMAGE)]
    link = table.link(first | columns)
    return Variant(columns, price, _is_in_stock(table, row), options, link, web_address(image))


def _is_in_stock(table: Table, row: Row) -> bool | None:
    """Shopify goes on selling what it does not track, and what may be sold when it has run out."""
    tracker = table.find("variant_inventory_tracker", "inventory_tracker")
    policy = row[table.find("variant_inventory_policy", "continue_selling_when_out_of_stock")]
    if (tracker and not row[tracker]) or policy.lower() in ("continue", "true"):
        return True
    quantity = row[table.find("variant_inventory_qty", "inventory_quantity")]
    return number_of(quantity.lstrip("'")) > 0 if quantity else None
