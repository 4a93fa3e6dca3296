"""Google Merchant Center's product data. Items with one `item_group_id` are one product's variants."""

from collections import defaultdict
from itertools import takewhile

from solution.catalog.feeds.product import Feed, Product, Row, Variant
from solution.catalog.feeds.table import Choices, Table, key_of, web_address
from solution.files.sheets import Sheet

_OPTIONS = ("color", "size", "material", "pattern")
_DESCRIBED = (
    *("product_type", "brand", "condition", "gender", "age_group"),
    *("product_weight", "product_length", "product_width", "product_height"),
    *("description", "product_highlight", "product_detail"),
)
_PUBLIC = {
    *("id", "item_group_id", "gtin", "mpn", "title", "link", "image_link", "additional_image_link"),
    *("availability", "price", "sale_price", "google_product_category", *_OPTIONS, *_DESCRIBED),
}
# A shop takes orders for what is on preorder or backorder.
_IN_STOCK = {"in_stock": True, "preorder": True, "backorder": True, "out_of_stock": False}


def recognises(keys: set[str]) -> bool:
    own = {"availability", "link", "image_link", "item_group_id"}
    return {"id", "title", "price"} <= keys and len(keys & own) > 1 and "availability" in keys


def read(sheet: Sheet, choices: Choices) -> Feed:
    table = Table(sheet, choices, lambda name: key_of(name) in _PUBLIC)
    title, group = table.title_column("title"), table.find("item_group_id")
    described = list(filter(None, map(table.find_public, _DESCRIBED)))
    table.convert_html([title, *described])
    groups: dict[object, list[Row]] = defaultdict(list)
    for place, row in enumerate(table.rows):
        if row[title] and table.is_now("", row[table.find("expiration_date")]):
            groups[row[group] or place].append(row)
    products = []
    for rows in groups.values():
        name = _shared_title([row[title] for row in rows])
        facts = table.facts(rows[0], title, described) | {title: name}
        kinds = (rows[0][table.find_public(k)] for k in ("product_type", "google_product_category"))
        category = next((kind for kind in kinds if kind and not kind.isdigit()), "")
        products.append(Product(name, category, facts, tuple(_variant(table, r) for r in rows)))
    prices = [table.find_public("sale_price"), table.find_public("price")]
    unpublished = len(table.rows) - sum(map(len, groups.values()))
    return table.feed("a Google Merchant feed", products, title, prices, unpublished)


def _variant(table: Table, row: Row) -> Variant:
    start, _, end = row[table.find("sale_price_effective_date")].partition("/")
    regular, sale = table.find_public("price"), table.find_public("sale_price")
    price = table.price_in_force(row, regular, sale, start, end)
    return Variant(
        table.public_cells(row),
        price,
        _IN_STOCK.get(key_of(row[table.find("availability")])),
        {key: (value,) for key in _OPTIONS if (value := row[table.find_public(key)])},
        table.link(row, table.find_public("link")),
        web_address(row[table.find_public("image_link")]),
    )


def _shared_title(titles: list[str]) -> str:
    """Variants' titles often end in their size and colour."""
    places = zip(*(title.split() for title in titles), strict=False)
    shared = [words[0] for words in takewhile(lambda words: len(set(words)) == 1, places)]
    is_most = 2 * len(shared) >= len(titles[0].split())
    return " ".join(shared).rstrip(" -–,/|(") if is_most else titles[0]
