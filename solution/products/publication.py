"""Which products the shop has published. One whose status is not understood is not."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from solution.products.cells import NO, YES, flag_of
from solution.products.dates import Calendar, UnreadDateError
from solution.products.layout import Cells, Condition, PlatformLayout
from solution.products.stock import read_stock

_MOST_NAMED = 5
_LONGEST_STATUS = 20


class Publication:
    def __init__(
        self, layout: PlatformLayout, rows: Sequence[Cells], public: Collection[int]
    ) -> None:
        self._layout, self._stock = layout, layout.places("stock", "quantity")
        self.live = [c for c in layout.rules["live"] if not self._mirrors_stock(c, rows)]
        self._of_products = self.live + layout.rules["listed"]
        # A column in which only the exceptions are marked leaves the rest blank.
        self._marks_the_live = {c for c in self._of_products if any(map(c.holds, rows))}
        self._drafts = frozenset(map(flag_of, layout.platform.draft_words))
        ruled = {condition.place for condition in self._of_products}
        self._unknown = [p for p in range(len(layout.header)) if p not in {*public, *ruled}]
        self._doubted: dict[int, set[str]] = defaultdict(set)

    @property
    def columns(self) -> list[str]:
        return [self._layout.header[condition.place] for condition in self._of_products]

    def has_product(self, head: Cells) -> bool:
        return not self._is_called_a_draft(head) and all(
            self._passes(c, head) or not (head[c.place] or c in self._marks_the_live)
            for c in self._of_products
        )

    def has_variant(self, row: Cells) -> bool:
        return all(not row[c.place] or self._passes(c, row) for c in self.live)

    def doubts(self) -> list[str]:
        return [
            f"products whose '{self._layout.header[place]}' is "
            f"{' or '.join(map(repr, sorted(cells)[:_MOST_NAMED]))} are left out, since that may "
            "mean unpublished; a --platform file can say which values are live"
            for place, cells in self._doubted.items()
        ]

    def _passes(self, condition: Condition, row: Cells) -> bool:
        if condition.holds(row):
            return True
        cell = row[condition.place]
        flag = flag_of(cell)
        if flag in condition.other_values or flag in self._drafts:
            return False
        if condition.place in self._stock and not flag.isdigit() and read_stock(cell) is not None:
            return True  # a status of "sold out"
        if condition.other_values and condition in self.live and _is_past(cell):
            return True  # the day or the year in which it was published
        if condition.other_values:
            self._doubted[condition.place].add(cell[:40])
        return False

    def _is_called_a_draft(self, row: Cells) -> bool:
        """By a column that has no name of a status."""
        for place in self._unknown if self._drafts else ():
            cell = row[place]
            may_be_one = len(cell) <= _LONGEST_STATUS and cell[-1:].isalpha()
            if may_be_one and flag_of(cell) in self._drafts:
                self._doubted[place].add(cell)
                return True
        return False

    def _mirrors_stock(self, condition: Condition, rows: Sequence[Cells]) -> bool:
        return self._layout.platform.status_may_mean_sold_out and all(
            flag_of(row[condition.place])
            == (NO if any(read_stock(row[p]) for p in self._stock if p != condition.place) else YES)
            for row in rows
        )


def _is_past(cell: str) -> bool:
    try:
        return bool(cell) and Calendar(()).is_now(f"{cell}-01-01" if len(cell) == 4 else cell, "")
    except UnreadDateError:
        return False
