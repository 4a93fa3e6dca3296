"""--into: which of the shop's own columns gets each answer."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from solution.errors import InputError, suggest
from solution.files.tables import Sheet, column_name
from solution.files.tables.export import export_table
from solution.notices import say_once
from solution.products.destination import Change, Destination
from solution.products.table import ProductTable
from solution.runs.family import CORRECTED, Prediction


@dataclass(frozen=True, slots=True)
class Filling:
    """What an export changes among the shop's own cells."""

    changes: Iterable[Change] = ()
    placed: Collection[str] = ()  # our columns that those hold, and that so are not added
    adds_columns: bool = True
    by_name: Collection[str] = ()  # ours that fill a column of their name, if any


def destinations(
    table: ProductTable, into: Iterable[str], fields: Collection[str]
) -> dict[str, Destination]:
    """By the field, of those that are given as FIELD=COLUMN, or as a name that is both."""
    sheet, by_key = table.written, {column_name(name): name for name in fields}
    found: dict[str, Destination] = {}
    for given in into:
        name, _, column = given.partition("=")
        if column_name(name) not in by_key:
            raise InputError(f"--into {given}: '{name}' is not a field; {suggest(name, fields)}")
        name, column = by_key[column_name(name)], column.strip() or name
        if (place := sheet.place_of(column)) is None:
            near = suggest(column, filter(None, sheet.header))
            raise InputError(f"--into {given}: {sheet.path} has no column '{column}'; {near}")
        is_shared = place in {d.place for d in found.values() if not d.is_packed}
        if name in found or is_shared:
            raise InputError(f"--into {given}: give each field one column of its own")
        found[name] = Destination(table, place, name)
    return found


def refuse_read_columns(found: dict[str, Destination], read: Collection[str]) -> None:
    for name, destination in found.items():
        if column_name(destination.column) in map(column_name, read):
            raise InputError(
                f"--into {name}={destination.column}: the run reads that column; give another"
            )


def export_answers(
    sheet: Sheet,
    predictions: Sequence[Prediction],
    answers: Sequence[Mapping[str, Any]],
    filling: Filling,
    target: Path,
) -> None:
    # Not `status`, which an importer would take for the product's.
    added = {
        prediction.id: {
            name: value
            for name, value in {**ours, "shoptalk_marks": " ".join(prediction.marks)}.items()
            if name not in filling.placed and (filling.adds_columns or name in filling.by_name)
        }
        for prediction, ours in zip(predictions, answers, strict=True)
    }
    export_table(sheet, added, target, filling.by_name, filling.changes)
    marks = Counter(mark for p in predictions if CORRECTED not in p.marks for mark in p.marks)
    if marks and not filling.adds_columns:
        counted = ", ".join(f"{count:,} {mark}" for mark, count in marks.most_common())
        say_once(f"{target} has no column of marks ({counted}); see results.csv before importing")
