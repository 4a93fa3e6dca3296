"""What the shop's own cells and options already say of a field, and where its values go."""

from collections.abc import Iterator, Sequence
from functools import partial

from solution.methods.units import unit_named
from solution.notices import say_once
from solution.products.amounts import NUMBER
from solution.products.cells import key_of
from solution.products.destination import Change, Destination
from solution.products.table import ProductTable
from solution.runs.family import CORRECTED, Prediction
from solution.tables.columns import may_be_filled
from solution.tables.extract.fields import WantedField
from solution.tables.extract.quantities import bare_number
from solution.tables.extract.settings import ExtractSettings
from solution.tables.extract.values import SEPARATOR, joined, normalised
from solution.tables.into import Filling, destinations, refuse_read_columns


class OwnColumns:
    def __init__(self, table: ProductTable, settings: ExtractSettings) -> None:
        self._table, self._fields = table, {field.name: field for field in settings.wanted()}
        self._given = destinations(table, settings.into, self._fields)
        refuse_read_columns(self._given, settings.columns_read())
        taken = {destination.place for destination in self._given.values()}
        self._by_name = {
            name: place
            for name in self._fields
            if name not in self._given and may_be_filled(settings, name)
            if (place := table.written.place_of(name)) is not None and place not in taken
        }
        table.written.require(self._by_name)
        self._adds_columns = not self._given
        if table.is_an_export:  # its columns have their own forms, however they are named
            self._given |= destinations(table, self._by_name, self._fields)
            self._by_name = {}

    def known(self, at: int) -> dict[str, str]:
        row = self._table.written.rows[at]
        known = {name: row[place] for name, place in self._by_name.items() if row[place].strip()}
        for name, destination in self._given.items():
            if cell := destination.filled(at):
                known[name] = cell
        for name, field in self._fields.items() if self._table.is_an_export else ():
            if name not in known and (
                value := _of_options(field, self._table.option_values(at, name))
            ):
                known[name] = value
        return known

    def filling(self, predictions: Sequence[Prediction]) -> Filling:
        left = self._fields.keys() - {*self._given, *self._by_name}
        if left and not self._adds_columns:
            say_once(
                f"--into gives no column for {', '.join(sorted(left))}, so only results.csv has that"
            )
        return Filling(self._changes(predictions), self._given, self._adds_columns, self._by_name)

    def _changes(self, predictions: Sequence[Prediction]) -> Iterator[Change]:
        for name, destination in self._given.items():
            form = partial(_as_numbers, destination, self._fields[name])
            for p in predictions:
                values = list(filter(None, (p.output.get(name) or "").split(SEPARATOR)))
                is_corrected = CORRECTED in p.marks
                yield from destination.changes(
                    p.id, values, partial(form, is_corrected=is_corrected)
                )


def _of_options(field: WantedField, options: Sequence[str]) -> str | None:
    """In the field's own list or unit. If one will not go into that, the text is asked."""
    values = [normalised(field, option, option)[0] for option in options]
    return joined(values) if all(values) else None


def _as_numbers(
    destination: Destination, field: WantedField, values: Sequence[str], *, is_corrected: bool
) -> list[str]:
    """An importer would take "300 g" under `Weight (kg)` for 300 kg."""
    last = key_of(destination.column).rpartition("_")[2]
    unit = last if unit_named(last) else field.unit * destination.takes_numbers
    number = bare_number(values[0], unit, field.unit) if unit and not values[1:] else None
    if number or not (destination.takes_numbers or (unit and destination.is_a_detail)):
        return [number] if number else list(values)
    if is_corrected and not values[1:] and NUMBER.fullmatch(values[0]):
        return list(values)
    say_once(
        f"'{destination.column}' takes a bare number, so only results.csv has some of {field.name}"
        + "; give that field the column's unit in a --schema" * (not unit)
    )
    return []
