"""One of the shop's own columns, filled on the row and in the form that its platform expects."""

from collections.abc import Callable, Iterator, Sequence

from solution.errors import InputError
from solution.notices import say_once
from solution.products.cells import key_of, listed, pairs
from solution.products.packing import decoded, encoded
from solution.products.table import ProductTable

Change = tuple[int, int, str]  # a row, a column's place, and the cell

_SEPARATOR = "; "


class Destination:
    """Takes the values of the field called `name`. It never replaces a cell of the shop's."""

    def __init__(self, table: ProductTable, place: int, name: str) -> None:
        self.place, self._table, self._name = place, table, name
        layout, platform = table.layout, table.platform
        self.column = layout.header[place]
        self.takes_numbers = place in layout.find(platform.number_columns)
        self.is_a_detail = place in layout.places("detail")
        self._has_features = place in layout.find(platform.feature_columns)
        self.is_packed = self._has_features or place in layout.places("pairs")
        self._is_a_category = place in layout.places("category", "taxonomy")
        self._of_variants = any(part in self.column for part in platform.variant_columns)
        self._takes_handles = any(part in self.column for part in platform.handle_columns)
        number = next((n for n, p in layout.numbered("option_value").items() if p == place), None)
        self._is_a_list = bool(number) or place in layout.find(platform.list_columns)
        self._option_name = layout.numbered("option_name").get(number or "")
        self._option_visible = layout.numbered("option_visible").get(number or "")
        if number and platform.variants != "parent":
            raise InputError(
                f"--into {name}={self.column}: a new value there would make another variant; "
                "give a column of the product's"
            )

    def filled(self, at: int) -> str:
        """What the shop has there already."""
        row = self._table.written.rows[at]
        if self._has_features:
            features = (f"{feature}:".split(":") for feature in listed(row[self.place]))
            return _SEPARATOR.join(f[1] for f in features if key_of(f[0]) == key_of(self._name))
        if self.is_packed:
            return pairs(row[self.place]).get(key_of(self._name), "")
        if self._option_name is not None and key_of(row[self._option_name]) != key_of(self._name):
            return ""
        is_unset = self._is_a_category and row[self.place] in self._table.platform.no_category
        return "" if is_unset else decoded(row[self.place], self._table.platform)

    def changes(
        self, at: int, values: Sequence[str], form: Callable[[Sequence[str]], list[str]] = list
    ) -> Iterator[Change]:
        """For the answer to row `at`. `form` gives what the column takes of some values."""
        table = self._table
        if not values or self.filled(at):
            return
        if self._of_variants and (listing := table.listings.get(at)) and listing.variants:
            for variant in (each for each in listing.variants if not self.filled(each)):
                if own := form(table.option_values(variant, self._name, alone=True) or values):
                    yield variant, self.place, self._cell(variant, own)
        elif not (values := form(values)):
            return
        elif self._option_name is None:
            yield at, self.place, self._cell(at, values)
        elif table.option_values(at, self._name):
            return  # a second attribute of that name would replace the one that variations go by
        elif key_of(table.written.rows[at][self._option_name]) in ("", key_of(self._name)):
            yield at, self.place, self._cell(at, values)
            yield from self._naming_the_attribute(at, self._option_name)
        else:
            say_once(
                f"'{self.column}' holds another attribute in some rows, so only results.csv has "
                f"their {self._name}; give --into a later attribute"
            )

    def category(self, path: str) -> str:
        """A path such as Home > Kettles, as the platform writes one."""
        platform = self._table.platform
        if not (self._is_a_category and self._table.is_an_export):
            return path
        for sign in platform.category_drops:  # its importer would split there, and has no escape
            path = path.replace(f"{sign} ", " ").replace(sign, " ")
        steps = [step.strip() for step in path.split(">")]
        for sign in platform.category_escapes:
            steps = [step.replace(sign, f"\\{sign}") for step in steps]
        if platform.category_root and steps[0] != platform.category_root:
            steps.insert(0, platform.category_root)
        is_last = platform.category_form == "last"
        return steps[-1] if is_last else platform.category_separator.join(steps)

    def _cell(self, at: int, values: Sequence[str]) -> str:
        if self.is_packed:
            cells, where = self._table.packed_cells, (at, self.place)
            earlier = cells.get(where, self._table.written.rows[at][self.place].strip())
            cells[where] = ",".join(filter(None, [earlier, *self._packed(values)]))
            return cells[where]
        if self._takes_handles:
            return _SEPARATOR.join(key_of(value.casefold()).replace("_", "-") for value in values)
        if self._is_a_list:
            escapes = "," in self._table.platform.category_escapes
            return ", ".join(v.replace(",", "\\,") if escapes else v for v in values)
        return self.text(_SEPARATOR.join(values))

    def _packed(self, values: Sequence[str]) -> list[str]:
        if not self._has_features:
            return [f"{key_of(self._name)}={'|'.join(values)}"]
        kept = [value for value in values if {",", ":"}.isdisjoint(value)]
        if kept != values:
            say_once(f"'{self.column}' cannot hold a comma or a colon; see results.csv for those")
        return [f"{self._name}:{value}" for value in kept]

    def text(self, text: str) -> str:
        is_long = self.place in self._table.layout.places("description")
        return encoded(text, self._table.platform) if is_long else text

    def _naming_the_attribute(self, at: int, name: int) -> Iterator[Change]:
        """WooCommerce ignores values with no name."""
        row = self._table.written.rows[at]
        for place, cell in ((name, self._name), (self._option_visible, "1")):
            if place is not None and not row[place].strip():
                yield at, place, cell
