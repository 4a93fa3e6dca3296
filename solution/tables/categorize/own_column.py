"""The shop's own column of categories: what it says already, and whether ours may go into it."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from solution.errors import InputError
from solution.notices import say_once
from solution.products.cells import listed
from solution.products.destination import Destination
from solution.products.table import ProductTable
from solution.runs.family import Prediction
from solution.tables.categorize.taxonomy import plain_path
from solution.tables.columns import may_be_filled
from solution.tables.into import Filling, destinations, refuse_read_columns
from solution.tables.settings import FillingSettings

_FIELD = "category"


class CategoryColumn:
    def __init__(
        self, table: ProductTable, settings: FillingSettings, ids: Mapping[str, str]
    ) -> None:
        """`ids` has each path's id, or nothing."""
        self._table, self._ids, self._is_given = table, ids, bool(settings.into)
        places = table.layout.places("taxonomy", "category") if table.is_an_export else []
        names = [*(table.layout.header[place] for place in places[:1]), _FIELD]
        usual = next((n for n in names if table.written.place_of(n) is not None), _FIELD)
        into = [given if "=" in given else f"{given}={usual}" for given in settings.into]
        if (
            not into
            and table.written.place_of(usual) is not None
            and may_be_filled(settings, usual)
        ):
            into = [f"{_FIELD}={usual}"]
        found = destinations(table, into, [_FIELD])
        refuse_read_columns(found, settings.columns_read())
        self._column = found.get(_FIELD)
        self._is_the_platforms = self._column is not None and self._column.place in places
        self._cells = (
            list(map(self._column.filled, range(len(table.written.rows)))) if self._column else []
        )
        self._needs_ids = self._is_the_platforms and table.platform.category_form == "id"
        if self._needs_ids and self._is_given and not any(ids.values()):
            raise InputError(
                f"--into {into[0]}: that column takes ids; give a --taxonomy with lines such as "
                "23 - Home > Kettles"
            )

    def kept(self, at: int) -> str:
        """The row's path, if its cell names one of the taxonomy's."""
        if not (self._cells and (cell := self._cells[at])):
            return ""
        several = listed(cell.replace(";", ",")) if self._is_the_platforms else []
        paths = (self._paths.get(_spelling(name)) for name in (cell, *several))
        return next(filter(None, paths), "")

    def filling(self, predictions: Sequence[Prediction]) -> Filling:
        if not (column := self._column) or not self._may_be_filled(column):
            return Filling()
        filled = list(filter(None, self._cells))
        ids = set(self._ids.values())
        takes_ids = self._needs_ids or (bool(filled) and all(cell in ids for cell in filled))
        changes = (
            change
            for p in predictions
            if (
                cell := p.output
                and (self._ids.get(p.output) if takes_ids else column.category(p.output))
            )
            for change in column.changes(p.id, [cell])
        )
        return Filling(changes, [_FIELD], not (self._is_given or self._is_the_platforms))

    def _may_be_filled(self, column: Destination) -> bool:
        """A column of the shop's own kind of categories must not get the taxonomy's among them."""
        other = next((c for at, c in enumerate(self._cells) if c and not self.kept(at)), None)
        lacks_ids = self._needs_ids and not any(self._ids.values())
        if not (other or lacks_ids):
            return True
        is_standard = self._is_the_platforms and column.place in self._table.layout.places(
            "taxonomy"
        )
        fills = self._is_given or (is_standard and not lacks_ids)
        cause = f"has '{other}', which is not in the taxonomy" if other else "takes ids"
        outcome = "its empty cells are filled all the same" if fills else "a column is added"
        say_once(f"the column '{column.column}' {cause}; {outcome} (see --into)")
        return fills

    @cached_property
    def _paths(self) -> dict[str, str]:
        """By each way to write one."""
        form = self._column.category if self._column else str
        return {
            _spelling(name): path
            for write in (form, self._ids.__getitem__, str)
            for path in self._ids
            if (name := write(path))
        }


def _spelling(name: str) -> str:
    return plain_path(name.replace("\\,", ",").replace(",", " "))
