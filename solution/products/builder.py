"""A listing's rows as a product that shoppers may be told of."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from solution.products.cells import NO, flag_of, listed, web_address
from solution.products.layout import Cells, PlatformLayout
from solution.products.links import Links
from solution.products.listings import Listing, OptionReader, references_to
from solution.products.pricing import Pricing
from solution.products.privacy import PublicColumns
from solution.products.product import Product, Variant
from solution.products.publication import Publication
from solution.products.stock import StockReader


class ProductBuilder:
    def __init__(
        self,
        rows: Sequence[list[str]],
        layout: PlatformLayout,
        public: PublicColumns,
        title: int,
        readers: tuple[Pricing, Publication, Links],
    ) -> None:
        self._rows, self._layout, self._public, self._title = rows, layout, public, title
        self._pricing, self._publication, self._links = readers
        self._stock, self._options = StockReader(layout), OptionReader(layout, public.places)
        self._names, self._values = layout.numbered("option_name"), layout.numbered("option_value")
        # In a language that is not known, it is still the column after the values.
        after = {n: p + 1 for n, p in self._values.items() if p + 1 < len(layout.header)}
        has_hidden = layout.platform.columns.get("option_visible")
        self._visible = after | layout.numbered("option_visible") if has_hidden else {}
        self._details = set(public.of("detail"))
        short = sorted(public.of("category", "brand", "detail"))
        shown = [place for place in public.shown if place not in layout.places("id", "sku")]
        described = dict.fromkeys([*short, *sorted(public.of("description")), *shown])
        self.described = [place for place in described if place != title]
        self._own = {*public.of("was", "variant_image"), *layout.places("sku")}  # not inherited
        self._images = public.of("image")
        # Where variants have a column for theirs, the other is the product's gallery.
        is_gallery = layout.platform.columns.get("variant_image")
        self._own_images = public.of("variant_image") if is_gallery else self._images
        self._categories, self._prices = public.of("category"), public.of("price", "sale_price")
        self._by_reference = {
            name: row
            for row in (rows if layout.places("members") else ())
            for name in references_to(layout, row)
        }

    def product(self, listing: Listing, is_shown: Sequence[bool]) -> Product | None:
        """None if it is not published. `is_shown` is false for the rows that must not be used."""
        rows, publication, way = self._rows, self._publication, self._layout.platform.variants
        is_whole = way in ("alike", "repeated")  # each row says everything
        has = publication.has_product if is_whole else publication.has_variant
        sold = [rows[at] for at in listing.variants if is_shown[at] and has(rows[at])]
        if is_whole and listing.variants:
            if not sold:
                return None
            head, title = sold[0], _shared_title([row[self._title] for row in sold])
        elif is_shown[listing.head] and publication.has_product(rows[listing.head]):
            head, title = rows[listing.head], rows[listing.head][self._title]
        else:
            return None
        others = [rows[at] for at in listing.others if is_shown[at]]
        if others:
            sold = [r for r in sold if all(map(has, self._rules_for(head, r, others)))]
        self._clear_hidden_options(head, sold)
        variants = [self._variant(row if is_whole else head, row, others) for row in sold]
        if self._layout.platform.unpriced_variant == "unsold" and self._prices:
            variants = [variant for variant in variants if variant.price]
        offered = variants or [self._whole(head, others, listing)]
        return Product(title, self._category(head), self._facts(head, title), tuple(offered))

    def _facts(self, head: Cells, title: str) -> dict[str, str]:
        header = self._layout.header
        return {header[self._title]: title} | {
            header[place]: head[place]
            for place in self.described
            if (head[place].strip("0.") if place in self._details else head[place])
        }

    def _category(self, head: Cells) -> str:
        platform, cells = self._layout.platform, (head[place] for place in self._categories)
        names = next((cell for cell in cells if cell.strip("0123456789;, ")), "")  # and not ids
        root = platform.category_root and platform.category_root + platform.category_separator
        return names.replace(root, "")

    def _whole(self, head: list[str], others: Sequence[Cells], listing: Listing) -> Variant:
        """A product with no variant that is sold."""
        variant = self._variant(head, head, others)
        if listing.variants or self._layout.is_of_kind(head, "variable"):
            return replace(variant, in_stock=False)
        names = (name.partition("=")[0] for name in listed(self._layout.cell(head, "members")))
        members = filter(None, map(self._by_reference.get, names))
        prices = [self._pricing.in_force(m)[0] for m in members if self._publication.has_variant(m)]
        if lowest := min(filter(None, prices), key=lambda price: price.low, default=None):
            return replace(variant, price=replace(lowest, text=f"from {lowest.text}", was=None))
        return variant

    def _variant(self, head: Cells, row: Cells, others: Sequence[Cells]) -> Variant:
        layout, pricing, rules = self._layout, self._pricing, self._rules_for(head, row, others)
        # The last of these with a price sets it. One that adds to another is left unread.
        priced = [head] * (layout.platform.unpriced_variant == "inherits") + [row, *rules]
        source = next(
            (r for r in reversed(priced) if any(r[p].strip("0.") for p in self._prices)), row
        )
        price, is_on_sale = pricing.in_force(source)
        cells = list(row)
        if row is not head:
            cells = [row[p] or ("" if p in self._own else head[p]) for p in range(len(row))]
            cells[self._title] = head[self._title]
        for place in self._prices:
            # A sale price that is not in force may be a secret.
            is_told = is_on_sale if place == pricing.sale else pricing.is_shown(source)
            cells[place] = source[place] if is_told else ""
        is_ruled_out = rules and any(layout.any_holds("sold_out", rule) for rule in rules)
        return Variant(
            {layout.header[place]: cells[place] for place in self._public.places},
            price,
            False if is_ruled_out else self._stock.of(head, row),
            self._options.of(head, row),
            self._links.of(cells if layout.platform.variants == "grouped" else head),
            self._image(head, row, others),
        )

    def _image(self, head: Cells, row: Cells, others: Sequence[Cells]) -> str | None:
        if not (self._images or self._own_images):
            return None
        gallery = (head, *(other for other in others if not self._is_a_rule(other)))
        cells = [row[place] for place in self._own_images]
        cells += (each[place] for each in gallery for place in self._images)
        return next(filter(None, map(web_address, filter(None, cells))), None)

    def _is_a_rule(self, row: Cells) -> bool:
        return self._layout.is_of_kind(row, "rule")

    def _rules_for(self, head: Cells, row: Cells, others: Sequence[Cells]) -> list[Cells]:
        return [rule for rule in others if self._is_a_rule(rule) and self._applies(rule, head, row)]

    def _applies(self, rule: Cells, head: Cells, row: Cells) -> bool:
        """A rule names its variant's SKU, or some of its options."""
        if sku := self._layout.cell(rule, "sku"):
            return sku == self._layout.cell(row, "sku")
        chosen = self._options.packed(head, rule)
        return bool(chosen) and chosen.items() <= self._options.packed(head, row).items()

    def _clear_hidden_options(self, head: list[str], sold: Sequence[Cells]) -> None:
        """The shop's page has an attribute only if it is visible, or is chosen by."""
        if visible := self._visible:
            names, values = self._names, self._values
            chosen_by = {row[place] for row in sold for place in names.values()}
            for number in visible.keys() & names.keys() & values.keys():
                if flag_of(head[visible[number]]) == NO and head[names[number]] not in chosen_by:
                    head[names[number]] = head[values[number]] = ""


def _shared_title(titles: list[str]) -> str:
    """Variants' titles often end in their size and colour."""
    if len(set(titles)) == 1:
        return titles[0]
    places = zip(*(title.split() for title in titles), strict=False)
    shared = [words[0] for words in takewhile(lambda words: len(set(words)) == 1, places)]
    is_most = 2 * len(shared) >= len(titles[0].split())
    return " ".join(shared).rstrip(" -–,/|(") if is_most else titles[0]
