"""A table to import back: the user's cells as they were, and our columns after them."""

import csv
import datetime
import io
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from solution.errors import InputError
from solution.files.stored import write_atomically
from solution.files.tables.cells import as_text, escape_formula, free_names
from solution.files.tables.sheet import FormattedNumber, Original, Sheet
from solution.files.tables.xlsx_grid import SIGNIFICANT_DIGITS, escape_controls, value_text
from solution.files.text import whole_characters
from solution.notices import say_once

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
_XLSX_CHARACTERS, _XLSX_ROWS = 32_767, 1_048_576


@dataclass(slots=True)
class _Column:
    name: str
    values: list[Any]  # with the types that their source gave them
    texts: list[str]
    ours: set[int]  # the rows whose value we gave
    arrow_field: Any = None  # set while the column is still that of the user's Parquet file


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
            _refuse_long_cells(name, [row[place] for row in sheet.rows])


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
            columns.append(_Column(name, values, texts, set(range(len(values)))))
    if suffix == ".xlsx":
        content = _xlsx(columns, original, sheet)
    elif suffix == ".parquet":
        content = _parquet(columns, original)
    else:
        content = _csv(columns, original, target)
    try:
        real = Path(os.path.realpath(target))  # a link is followed, not replaced
        real.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(real, content)
    except OSError as error:
        raise InputError(f"--export {target}: cannot be written: {error.strerror}") from None


def _their_columns(sheet: Sheet, original: Original) -> Iterator[_Column]:
    for place, name in enumerate(original.header):
        values = [row[place] for row in original.rows]
        texts = [_text(value, row[place]) for value, row in zip(values, sheet.rows, strict=True)]
        field = original.arrow_table.field(place) if original.arrow_table else None
        yield _Column(name, values, texts, set(), field)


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


def _holds_text(column: _Column) -> bool:
    return all(
        isinstance(v, str) for v, text in zip(column.values, column.texts, strict=True) if text
    )


def _fill(column: _Column, values: Sequence[Any]) -> None:
    for at, value in enumerate(values):
        if value is not None and not column.texts[at].strip():
            _set(column, at, value)


def _set(column: _Column, at: int, value: Any) -> None:
    # A translation of "- Wool" is written as the shop wrote that.
    if not (column.texts[at][:2] == as_text(value)[:2] == "- "):
        column.ours.add(at)
    column.values[at], column.texts[at], column.arrow_field = value, as_text(value), None


def _csv(columns: Sequence[_Column], original: Original, target: Path) -> bytes:
    cells = [
        [
            escape_formula(text) if at in column.ours else text
            for at, text in enumerate(column.texts)
        ]
        for column in columns
    ]
    if cells != [column.texts for column in columns]:
        say_once(
            f"{target}: answers that a spreadsheet would run as formulas start with an added '; "
            "xlsx and Parquet need none"
        )
    delimiter = "\t" if target.suffix.lower() == ".tsv" else original.delimiter.replace("\t", ",")
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(column.name for column in columns)
    writer.writerows(zip(*cells, strict=True))
    return text.getvalue().encode("utf-8-sig" if original.has_byte_order_mark else "utf-8")


def _xlsx(columns: Sequence[_Column], original: Original, sheet: Sheet) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    for column in columns:
        _refuse_long_cells(column.name, column.texts)
    workbook = Workbook(write_only=True)
    worksheet = workbook.create_sheet(original.title)
    for place in sheet.hidden_columns:
        worksheet.column_dimensions[get_column_letter(place + 1)].hidden = True
    for at in sheet.hidden_rows:
        worksheet.row_dimensions[at + 2].hidden = True

    def cell(value: Any, text: str) -> Any:
        if isinstance(value, FormattedNumber):
            made = WriteOnlyCell(worksheet, value.value)
            made.number_format = value.number_format
            return made
        if not text or _fits_a_cell(value):
            return value if text else None
        made = WriteOnlyCell(worksheet, escape_controls(text))
        made.data_type = "s"  # or the library takes "=..." for a formula
        return made

    worksheet.append([cell(column.name, column.name) for column in columns])
    for row in zip(*(map(cell, column.values, column.texts) for column in columns), strict=True):
        worksheet.append(row)
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def _fits_a_cell(value: Any) -> bool:
    """Whether a workbook has a type that holds it without loss. Otherwise it goes in as text."""
    if isinstance(value, float):
        return bool(abs(value) < 10**SIGNIFICANT_DIGITS)
    if isinstance(value, int | Decimal):
        digits = f"{Decimal(value):f}".replace(".", "").strip("-0")
        return abs(value) < 10**SIGNIFICANT_DIGITS and len(digits) <= SIGNIFICANT_DIGITS
    is_time = isinstance(value, datetime.date | datetime.time)
    return is_time and not getattr(value, "tzinfo", None) and getattr(value, "year", 1900) >= 1900


def _refuse_long_cells(name: str, texts: Sequence[str]) -> None:
    for number, text in enumerate(texts, 1):
        if len(escape_controls(text)) > _XLSX_CHARACTERS:
            raise InputError(
                f"--export: row {number} of column '{name}' is over the {_XLSX_CHARACTERS:,} "
                "characters of an xlsx cell; export CSV or Parquet"
            )


def _parquet(columns: Sequence[_Column], original: Original) -> bytes:
    import pyarrow as pa
    from pyarrow import parquet

    fields, arrays = [], []
    for place, column in enumerate(columns):
        array = original.arrow_table.column(place) if column.arrow_field else _arrow_array(column)
        fields.append(
            column.arrow_field or pa.field(column.name or f"column_{place + 1}", array.type)
        )
        arrays.append(array)
    content = io.BytesIO()
    parquet.write_table(pa.Table.from_arrays(arrays, schema=pa.schema(fields)), content)
    return content.getvalue()


def _arrow_array(column: _Column) -> Any:
    """Of the values' own type if they share one, and else of text."""
    import pyarrow as pa

    values = [v.value if isinstance(v, FormattedNumber) else v for v in column.values]
    kinds = {float if type(v) is int else type(v) for v in values if v is not None}
    # A workbook keeps the code 007 as the number 7.
    has_codes = any(text[:1] == "0" and text[1:2].isdigit() for text in column.texts)
    if len(kinds) == 1 and not (has_codes and float in kinds):
        with suppress(pa.ArrowException, OverflowError):
            array = pa.array(values)
            if array.to_pylist() == values and "struct" not in str(array.type):
                return array
    texts = [None if v is None else text for v, text in zip(values, column.texts, strict=True)]
    return pa.array(texts, pa.string())
