"""A shop's table as products, for the commands that add to it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

from solution.files.tables import Sheet
from solution.products.cells import key_of
from solution.products.layout import Cells, PlatformLayout, platform_of
from solution.products.listings import Listing, OptionReader, listings_of
from solution.products.packing import decoded

Subject = Literal["product", "variant", "text", "row"]

_SAME_OPTIONS = (
    {"color", "colour", "colors", "colours", "farbe", "couleur", "colore", "cor", "kleur"},
    {"size", "sizes", "große", "grosse", "taille", "talla", "taglia", "tamanho", "maat"},
)


class ProductTable:
    """In a plain table each row is a product. A row is known by its place."""

    def __init__(self, sheet: Sheet, platform: str | None = None) -> None:
        self.written, self.platform = sheet, platform_of(sheet, platform)
        self.layout = PlatformLayout(sheet, self.platform)
        self.is_an_export = self.platform.variants != "alike"
        self.has_whole_rows = self.platform.variants in ("alike", "repeated")
        self._option_reader = OptionReader(self.layout)
        self.packed_cells: dict[tuple[int, int], str] = {}  # as filled so far, by several fields
        listings = listings_of(self.layout, sheet.rows) if self.is_an_export else []
        # The rows that belong to another, which is the head of their product.
        self.heads = {
            at: listing.head
            for listing in listings
            for at in (*listing.variants, *listing.others)
            if at != listing.head
        }
        self.heads = {at: self.heads.get(head, head) for at, head in self.heads.items()}
        self.listings: dict[int, Listing] = {
            listing.head: listing for listing in listings if listing.head not in self.heads
        }

    def head_of(self, at: int) -> int:
        return self.heads.get(at, at)

    def copies_of(self, at: int, place: int) -> list[int]:
        """The row, and those of its variants that repeat its cell and so are not asked."""
        rows, listing = self.written.rows, None if self.has_whole_rows else self.listings.get(at)
        others = [*listing.variants, *listing.others] if listing else []
        same = (row for row in others if rows[row][place] == rows[at][place])
        return sorted({at, *(r for r in same if not self.layout.cell(rows[r], "store_view"))})

    def with_texts(self, columns: Sequence[str], *, of: Subject) -> Sheet:
        """The table with these columns as text, and empty in the rows that are not to be asked.

        `of` is what an answer is about: the `product`, a `variant` that is described in full,
        each `text` that shoppers read, or every `row`.
        """
        if not self.is_an_export:
            return self.written
        places = [self.written.place_of(name) or 0 for name in columns]
        is_the_products = not set(places).isdisjoint(
            self.layout.places("title", "description", "category", "brand")
        )
        rows = [list(row) for row in self.written.rows]
        for at, row in enumerate(rows):
            head = self.written.rows[self.head_of(at)]
            for place in places:
                if at not in self.heads or of == "row":
                    cell = row[place]
                elif self.has_whole_rows:
                    cell = head[place] if of == "product" else row[place]
                elif of == "text" or not is_the_products:
                    cell = self._own_text(head, self.written.rows[at], place)
                else:
                    cell = ""
                row[place] = decoded(cell, self.platform)
        return replace(self.written, rows=rows)

    def products_only(self, columns: Sequence[str]) -> Sheet:
        """For learning from: without the rows of variants and pictures."""
        sheet = self.with_texts(columns, of="variant")
        places = [sheet.place_of(name) or 0 for name in columns]
        rows = enumerate(sheet.rows)
        kept = [row for at, row in rows if at not in self.heads or any(row[p] for p in places)]
        return replace(sheet, rows=kept) if self.is_an_export else sheet

    def option_values(self, at: int, name: str, *, alone: bool = False) -> list[str]:
        """What the row's option of that name says. A product's are all its variants'."""
        if not self.is_an_export:
            return []
        rows, head = self._decoded_rows, self.head_of(at)
        listing = None if alone or self.has_whole_rows else self.listings.get(at)
        names = next((same for same in _SAME_OPTIONS if key_of(name) in same), {key_of(name)})
        values = (
            value
            for variant in (listing and listing.variants) or [at]
            for option, chosen in self._option_reader.of(rows[head], rows[variant]).items()
            if key_of(option) in names
            for value in chosen
        )
        return list(dict.fromkeys(values))

    @cached_property
    def _decoded_rows(self) -> list[list[str]]:
        return [[decoded(cell, self.platform) for cell in row] for row in self.written.rows]

    def _own_text(self, head: Cells, row: Cells, place: int) -> str:
        """A variant's name is made from its product's, and a store view is a translation already."""
        is_derived = place in self.layout.places("title") or row[place] == head[place]
        return "" if is_derived or self.layout.cell(row, "store_view") else row[place]
