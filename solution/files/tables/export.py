"""A table to import back: the user's cells as they were, and our columns after them."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from solution.errors import InputError
from solution.files.stored import write_atomically
from solution.files.tables.cells import as_text, free_names
from solution.files.tables.delimited import csv_bytes
from solution.files.tables.parquet import parquet_bytes
from solution.files.tables.sheet import Column, FormattedNumber, Original, Sheet
from solution.files.tables.xlsx import refuse_long_cells, xlsx_bytes
from solution.files.tables.xlsx_grid import value_text
from solution.files.text import whole_characters

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
_XLSX_ROWS = 1_048_576


def check_export(sheet: Sheet, target: Path) -> None:
    """Refuse an export that cannot succeed, so that it can be done before the run."""
    suffix = target.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"--export {target}: the name should end in one of {', '.join(_SUFFIXES)}")
    if target.is_dir():
        raise InputError(f"--export {target}: is a folder; give a file")
    if sheet.unreadable and not (suffix == ".parquet" and sheet.original().arrow_table):
        cause = next(iter(sheet.unreadable.values()))
        raise InputError(f"--export would lose cells of {sheet.path}: {cause}")
    if suffix == ".xlsx":
        if len(sheet.rows) >= _XLSX_ROWS:
            raise InputError(f"--export {target}: too many rows for xlsx; export CSV or Parquet")
        for place, name in enumerate(sheet.header):
            refuse_long_cells(name, [row[place] for row in sheet.rows])


def export_table(
    sheet: Sheet,
    added: Mapping[int, Mapping[str, Any]],
    target: Path,
    fills: Collection[str] = (),
    changes: Iterable[tuple[int, int, str]] = (),
) -> None:
    """Write every row of `sheet` to `target`, whose suffix chooses the format.

    `added` holds our columns for each answered row, by the row's place from 0. One whose name is
    among `fills` goes into the empty cells of the user's column of that name, if there is one.
    `changes` are cells to set: a row's place, a column's, and the text.
    """
    check_export(sheet, target)
    original, suffix = sheet.original(), target.suffix.lower()
    columns = list(_their_columns(sheet, original))
    has_numbers = cache(lambda place: sheet.has_types and not _holds_text(columns[place]))
    for at, own, text in changes:
        _set(columns[own], at, _storable(_as_number(text) if has_numbers(own) else text))
    for name in dict.fromkeys(name for row in added.values() for name in row):
        values = [_storable(added.get(at, {}).get(name)) for at in range(len(sheet.rows))]
        place = sheet.place_of(name) if name in fills else None
        # A Parquet column has one type, so text cannot go among its numbers.
        if place is not None and (suffix != ".parquet" or _holds_text(columns[place])):
            _fill(columns[place], values)
        else:
            [name] = free_names([name], [column.name for column in columns])
            texts = list(map(as_text, values))
            columns.append(Column(name, values, texts, set(range(len(values)))))
    if suffix == ".xlsx":
        content = xlsx_bytes(columns, original, sheet)
    elif suffix == ".parquet":
        content = parquet_bytes(columns, original)
    else:
        content = csv_bytes(columns, original, target)
    try:
        real = Path(os.path.realpath(target))  # a link is followed, not replaced
        real.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(real, content)
    except OSError as error:
        raise InputError(f"--export {target}: cannot be written: {error.strerror}") from None


def _their_columns(sheet: Sheet, original: Original) -> Iterator[Column]:
    for place, name in enumerate(original.header):
        values = [row[place] for row in original.rows]
        texts = [_text(value, row[place]) for value, row in zip(values, sheet.rows, strict=True)]
        field = original.arrow_table.field(place) if original.arrow_table else None
        yield Column(name, values, texts, set(), field)


def _text(value: Any, shown: str) -> str:
    if isinstance(value, FormattedNumber):
        return value_text(value, shown)
    return value if isinstance(value, str) else shown


def _as_number(text: str) -> int | float | str:
    """Only if that changes nothing, as it would 007 and 1.50."""
    with suppress(ValueError):
        number = float(text) if "." in text else int(text)
        return number if str(number) == text else text
    return text


def _storable(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    return whole_characters(as_text(value)) or None


def _holds_text(column: Column) -> bool:
    return all(
        isinstance(v, str) for v, text in zip(column.values, column.texts, strict=True) if text
    )


def _fill(column: Column, values: Sequence[Any]) -> None:
    for at, value in enumerate(values):
        if value is not None and not column.texts[at].strip():
            _set(column, at, value)


def _set(column: Column, at: int, value: Any) -> None:
    # A translation of "- Wool" is written as the shop wrote that.
    if not (column.texts[at][:2] == as_text(value)[:2] == "- "):
        column.ours.add(at)
    column.values[at], column.texts[at], column.arrow_field = value, as_text(value), None
