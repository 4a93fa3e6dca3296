"""Which rows of an export are one product, and the options of its variants."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from solution.products.cells import listed, pairs
from solution.products.layout import Cells, PlatformLayout

Options = dict[str, tuple[str, ...]]

_NEXT_CHOICE = re.compile(r"\s*(?:[|;]|,(?!\d))\s*")


@dataclass(slots=True)
class Listing:
    """Rows, by their place in the table."""

    head: int  # has the product's own cells
    variants: list[int] = field(default_factory=list)  # none if the head is all that is sold
    others: list[int] = field(default_factory=list)  # pictures, price rules and store views


def listings_of(layout: PlatformLayout, rows: Sequence[Cells]) -> list[Listing]:
    """A variant whose product is not in the table belongs to none."""
    way = layout.platform.variants
    if way in ("grouped", "repeated"):
        return _by_group(layout, rows)
    if way == "alike":
        return [Listing(at) for at in range(len(rows))]
    return {"parent": _by_parent, "children": _by_children, "following": _by_order}[way](
        layout, rows
    )


def apply_main_view(layout: PlatformLayout, rows: Sequence[list[str]]) -> None:
    """Shoppers see the main store view, whose cells go before those of the product's own row."""
    for view in layout.places("store_view")[:1]:
        own = {layout.cell(row, "sku"): row for row in rows if not row[view]}
        for row in (row for row in rows if row[view] == layout.platform.main_view):
            head = own.setdefault(layout.cell(row, "sku"), row)
            head[:] = [cell or general for cell, general in zip(row, head, strict=True)]
            head[view] = ""


def references_to(layout: PlatformLayout, row: Cells) -> list[str]:
    """How another row names this one."""
    number, sku = layout.cell(row, "id"), layout.cell(row, "sku")
    return [f"id:{number}"] * bool(number) + [sku] * bool(sku)


def _by_group(layout: PlatformLayout, rows: Sequence[Cells]) -> list[Listing]:
    groups: dict[object, list[int]] = defaultdict(list)
    for at, row in enumerate(rows):
        groups[layout.cell(row, "group") or at].append(at)
    if layout.platform.variants == "repeated":
        return [Listing(group[0], group) for group in groups.values()]
    listings, of_a_variant = [], layout.places("option_value", "price")
    for group in groups.values():
        head = next((at for at in group if layout.cell(rows[at], "title")), group[0])
        variants = [at for at in group if any(rows[at][p].strip() for p in of_a_variant)]
        listings.append(Listing(head, variants, sorted({*group} - {head, *variants})))
    return listings


def _by_parent(layout: PlatformLayout, rows: Sequence[Cells]) -> list[Listing]:
    heads = {
        at: Listing(at)
        for at, row in enumerate(rows)
        if not (
            layout.is_of_kind(row, "variant")
            if layout.cell(row, "kind")
            else layout.cell(row, "parent")
        )
    }
    named = {name: heads[at] for at in heads for name in references_to(layout, rows[at])}
    for at, row in enumerate(rows):
        if at not in heads and (parent := named.get(layout.cell(row, "parent"))):
            parent.variants.append(at)
    return list(heads.values())


def _by_children(layout: PlatformLayout, rows: Sequence[Cells]) -> list[Listing]:
    """A child is a listing too, since a shop may also show it by itself."""
    heads = [Listing(at) for at, row in enumerate(rows) if not layout.cell(row, "store_view")]
    by_sku = {layout.cell(rows[listing.head], "sku"): listing for listing in heads}
    for listing in heads:
        children = _children(layout, rows[listing.head])
        listing.variants = [by_sku[sku].head for sku in children if sku in by_sku]
    for at, row in enumerate(rows):
        if layout.cell(row, "store_view") and (own := by_sku.get(layout.cell(row, "sku"))):
            own.others.append(at)
    return heads


def _by_order(layout: PlatformLayout, rows: Sequence[Cells]) -> list[Listing]:
    listings: list[Listing] = []
    for at, row in enumerate(rows):
        if layout.is_of_kind(row, "product") or not layout.places("kind"):
            listings.append(Listing(at))
        elif listings:
            is_variant = layout.is_of_kind(row, "variant")
            (listings[-1].variants if is_variant else listings[-1].others).append(at)
    return listings


def _children(layout: PlatformLayout, head: Cells) -> dict[str, dict[str, str]]:
    """Each child's options by its SKU, from `sku=A,color=Red|sku=B,color=Blue`."""
    entries = map(pairs, layout.cell(head, "children").split("|"))
    return {entry.pop("sku"): entry for entry in entries if "sku" in entry}


class OptionReader:
    def __init__(self, layout: PlatformLayout, places: Sequence[int] | None = None) -> None:
        """Of the columns of options, only those among `places` are read."""
        self._layout, platform = layout, layout.platform
        allowed = range(len(layout.header)) if places is None else places
        names, values = layout.numbered("option_name"), layout.numbered("option_value")
        self._named = [(names[n], p) for n, p in values.items() if n in names and p in allowed]
        self._own_columns = [place for place in layout.places("option") if place in allowed]
        self._pattern = platform.option_pattern
        self._children: tuple[Cells, dict[str, dict[str, str]]] = ((), {})

    def of(self, head: Cells, row: Cells) -> Options:
        """Any of an option's values may be chosen."""
        layout, options = self._layout, Options()
        for place in self._own_columns:
            if cell := row[place].strip():
                options[layout.header[place]] = tuple(_NEXT_CHOICE.split(cell))
        if layout.platform.variants == "parent":  # an empty one means any of the parent's
            for cells in (head, row):
                lists = ((cells[name], tuple(listed(cells[p]))) for name, p in self._named)
                options |= {name: values for name, values in lists if values}
        else:
            chosen = ((row[name] or head[name], row[p].strip()) for name, p in self._named)
            unset = ("", *layout.platform.no_option)
            options |= {name: (value,) for name, value in chosen if value not in unset}
        if row is not head:
            options |= {name: (value,) for name, value in self.packed(head, row).items()}
        return options

    def packed(self, head: Cells, row: Cells) -> dict[str, str]:
        """Those that one cell holds together."""
        if self._pattern:
            found = self._pattern.finditer(self._layout.cell(row, "options"))
            return {each[1].strip(): each[2].strip() for each in found}
        if self._children[0] is not head:
            self._children = head, _children(self._layout, head)
        return self._children[1].get(self._layout.cell(row, "sku"), {})
