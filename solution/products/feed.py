"""Reading a shop's feed: know its platform, withhold what is not for shoppers, or refuse."""

from collections import defaultdict
from collections.abc import Sequence

from solution.errors import InputError
from solution.files.html import html_to_text
from solution.files.tables import Sheet
from solution.notices import say_once
from solution.products.builder import ProductBuilder
from solution.products.cells import key_of, unescaped
from solution.products.choices import ColumnChoices
from solution.products.export import Export
from solution.products.layout import Cells, PlatformLayout
from solution.products.links import Links
from solution.products.listings import Listing, apply_main_view, listings_of
from solution.products.packing import decoded, unpacked
from solution.products.platform import Platform
from solution.products.pricing import Pricing
from solution.products.privacy import PublicColumns
from solution.products.product import Columns, Feed
from solution.products.publication import Publication

_TOTALS = ("total", "totals", "grand_total", "sum", "summe", "gesamt")


def feed_of(export: Export, choices: ColumnChoices) -> Feed:
    """The products as they are at this moment."""
    platform = export.platform
    sheet = unpacked(export.sheet, PlatformLayout(export.sheet, platform))
    layout = PlatformLayout(sheet, platform)
    public = PublicColumns(sheet, layout, choices)
    rows = [list(map(unescaped, row)) for row in sheet.rows]
    apply_main_view(layout, rows)
    publication = Publication(layout, rows, public.places)
    title = _safe_title(sheet, layout, public, publication, choices)
    pricing = Pricing(sheet, rows, layout, public, choices)
    links = Links(choices.link, layout, public)
    builder = ProductBuilder(rows, layout, public, title, (pricing, publication, links))
    marked_up = builder.described + [title] * (platform.variants != "alike")
    _to_plain_text(rows, marked_up, public.of("description"), platform)
    is_shown = [
        at not in sheet.hidden_rows and not pricing.has_expired(row) for at, row in enumerate(rows)
    ]
    if platform.variants == "alike":
        listings = _alike(
            rows,
            [title, *public.of("description", "category", "brand", "detail")],
            public.of("option"),
        )
    else:
        listings = listings_of(layout, rows)
    listings = [listing for listing in listings if rows[listing.head][title]]
    built = {listing.head: builder.product(listing, is_shown) for listing in listings}
    products = list(filter(None, built.values()))
    if not products:
        cause = next(iter(publication.doubts()), "it has no published product with a name")
        raise InputError(f"{sheet.path}: read as {platform.name}, {cause}")
    if choices.price and not any(v.price for product in products for v in product.variants):
        raise InputError(f"{sheet.path}: the column '{choices.price}' holds no price; see --price")
    _tell_doubts(sheet, publication, pricing)
    children = {at for listing in listings for at in listing.variants if at != listing.head}
    naming = sorted({title, *layout.places("id", "sku", "group", "option", "option_value")})
    return Feed(
        products,
        _columns(layout, public, title, publication),
        pricing.currency,
        sum(product is None and head not in children for head, product in built.items()),
        [hash(tuple(row[place] for place in naming)) for row in rows],
        bool(export.sheet.rows[-1][-1]),
        pricing.calendar.next_change,
    )


def _safe_title(
    sheet: Sheet,
    layout: PlatformLayout,
    public: PublicColumns,
    publication: Publication,
    choices: ColumnChoices,
) -> int:
    """The column of names, unless the table cannot be read without guessing."""
    platform, title = layout.platform, public.first("title")
    seen = f"{sheet.path}: looks like {platform.name}"
    if platform.refused:
        raise InputError(f"{seen}, {platform.refused}")
    fixed = choices.fixed
    for name in (fixed.title, *fixed.prices[-1:], *fixed.statuses) if fixed else ():
        if name not in sheet.header:
            raise InputError(f"{sheet.path}: has lost its column '{name}' (restart to use it)")
    is_vouched_for = publication.live or choices.all_published or fixed
    if "live" in platform.needs and not is_vouched_for:
        raise InputError(
            f"{seen}, but no column is known to say which products are published; {platform.advice}"
        )
    if "price" in platform.needs and not (layout.places("price") or choices.price):
        raise InputError(f"{seen}, but no column is known to be its price; {platform.advice}")
    lacks_parents = platform.variants == "parent" and not layout.places("parent")
    if lacks_parents and any(layout.is_of_kind(row, "variant") for row in sheet.rows):
        raise InputError(
            f"{seen}, but no column is known to name a variation's product; {platform.advice}"
        )
    if title is None and platform.variants == "alike":
        title = public.first("description")
    if title is None:
        raise InputError(
            f"{sheet.path}: no public column is known to name the products; give --title"
        )
    return title


def _to_plain_text(
    rows: Sequence[list[str]], places: Sequence[int], long_texts: Sequence[int], platform: Platform
) -> None:
    for row in rows:
        for place in places:
            cell = decoded(row[place], platform) if place in long_texts else row[place]
            row[place] = html_to_text(cell).strip() if "<" in cell or "&" in cell else cell


def _alike(rows: Sequence[Cells], described: list[int], options: list[int]) -> list[Listing]:
    """Rows that differ only in their options, price and stock are one product. Totals are none."""
    groups: dict[object, list[int]] = defaultdict(list)
    is_totalled = key_of(rows[-1][described[0]]) in _TOTALS
    for at, row in enumerate(rows[: len(rows) - is_totalled]):
        has_options = any(row[place] for place in options)
        groups[tuple(row[place] for place in described) if has_options else at].append(at)
    return [Listing(group[0], group) for group in groups.values()]


def _tell_doubts(sheet: Sheet, publication: Publication, pricing: Pricing) -> None:
    for doubt in publication.doubts():
        say_once(f"{sheet.path}: {doubt}")
    money = f" in {pricing.currency.text}" if pricing.currency else ""
    for place, cells in pricing.unread.items():
        say_once(
            f"{sheet.path}: no price{money} can be read in {len(cells):,} of the cells of "
            f"'{sheet.header[place]}', such as {cells[0][:40]!r}; they meet no limit on price"
        )


def _columns(
    layout: PlatformLayout, public: PublicColumns, title: int, status: Publication
) -> Columns:
    header = layout.header
    return Columns(
        layout.platform,
        header[title],
        public.names(public.of("sale_price", "price")),
        public.names(public.of("brand")),
        public.names(public.places),
        [name for place, name in enumerate(header) if name.strip() and place not in public.places],
        status.columns,
    )
