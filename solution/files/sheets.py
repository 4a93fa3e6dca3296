"""A user's own table, from CSV, JSON Lines, Parquet or xlsx. Every cell becomes text."""

import datetime
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from solution.errors import InputError, first_line, suggest
from solution.files.records import read_records
from solution.files.spreadsheet import as_text
from solution.files.tables import column_name, find_table, guess_table
from solution.files.text import looks_like_json
from solution.notices import say_once

_TITLE_ROWS = 40
_PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True, slots=True)
class Sheet:
    path: Path
    header: list[str]  # as the user wrote it
    rows: list[list[str]]

    def place_of(self, column: str) -> int | None:
        """Letter case, spaces and hyphens do not count, unless they are all that differs."""
        if column in self.header:
            return self.header.index(column)
        names = list(map(column_name, self.header))
        return names.index(column_name(column)) if column_name(column) in names else None

    def column(self, name: str) -> list[str]:
        place = self.place_of(name)
        if place is None:
            known = filter(None, self.header)
            raise InputError(f"{self.path}: has no column '{name}'; {suggest(name, known)}")
        return [row[place] for row in self.rows]

    def require(self, columns: Iterable[str]) -> None:
        for name in columns:
            self.column(name)


def read_sheet(
    path: Path, columns: Collection[str] = (), encoding: str | None = None, sheet: str | None = None
) -> Sheet:
    """`columns` must be there, and tell the header from any title rows above it.

    `sheet` names a workbook's worksheet. Other kinds of file ignore it.
    """
    opening = b""
    if path.is_file():
        with path.open("rb") as file:
            opening = file.read(4)
        if not opening:
            raise InputError(f"{path}: is empty; give a table with a header row")
    if opening == _OLD_EXCEL:
        raise InputError(f"{path}: is an .xls or a locked workbook; save it as .xlsx or CSV")
    if opening in (_PARQUET, _ZIP):
        try:
            found = (
                _from_parquet(path) if opening == _PARQUET else _from_workbook(path, columns, sheet)
            )
        except InputError:
            raise
        except Exception as error:  # each library has errors of its own for a damaged file
            kind = "Parquet" if opening == _PARQUET else "xlsx"
            raise InputError(f"{path}: not readable as {kind}: {first_line(error)}") from None
    elif looks_like_json(path, encoding):
        found = _from_objects(path, _json_objects(path, encoding))
    else:
        table = (columns and find_table(path, columns, encoding)) or guess_table(path, encoding)
        Sheet(path, table.header, []).require(columns)
        found = Sheet(path, table.header, [row.value for row in table.rows()])
    found.require(columns)
    if not found.rows:
        raise InputError(f"{path}: holds no rows; add some below the header")
    return found


def _json_objects(path: Path, encoding: str | None) -> Iterator[dict[str, Any]]:
    for record in read_records(path, encoding):
        if not isinstance(record.value, dict):
            raise record.error("a row should be a JSON object of columns")
        yield record.value


def _from_objects(path: Path, objects: Iterable[dict[str, Any]]) -> Sheet:
    rows = list(objects)
    header = list(dict.fromkeys(name for row in rows for name in row))
    return Sheet(path, header, [[_cell(row.get(name)) for name in header] for row in rows])


def _from_parquet(path: Path) -> Sheet:
    from pyarrow import parquet

    return _from_objects(path, parquet.read_table(path).to_pylist())


def _from_workbook(path: Path, columns: Collection[str], name: str | None) -> Sheet:
    """The first worksheet that has the columns."""
    from openpyxl import load_workbook

    sheets = []
    with path.open("rb") as file:  # given a path, the library goes by its ending
        worksheets = load_workbook(file, read_only=True, data_only=True).worksheets
        if name is not None:
            titles = [worksheet.title for worksheet in worksheets]
            if name not in titles:
                raise InputError(f"{path}: has no worksheet '{name}'; {suggest(name, titles)}")
            worksheets = [worksheets[titles.index(name)]]
        for worksheet in worksheets:
            worksheet.reset_dimensions()  # some programs state them wrongly
            rows = ([_shown(cell) for cell in row] for row in worksheet.iter_rows())
            if filled := [row for row in rows if any(cell.strip() for cell in row)]:
                sheets.append(_below_titles(path, filled, columns))
                if all(sheets[-1].place_of(name) is not None for name in columns):
                    if len(worksheets) > 1:
                        say_once(f"{path}: only the worksheet '{worksheet.title}' is read")
                    return sheets[-1]
    if not sheets:
        raise InputError(f"{path}: is empty; give a table with a header row")
    return sheets[0]


def _below_titles(path: Path, rows: Sequence[list[str]], columns: Collection[str]) -> Sheet:
    width = max(max(at for at, cell in enumerate(row, 1) if cell.strip()) for row in rows)
    rows = [(row + [""] * width)[:width] for row in rows]
    names = [set(map(column_name, row)) - {""} for row in rows[:_TITLE_ROWS]]
    named = (
        n for n, found in enumerate(names) if columns and {*map(column_name, columns)} <= found
    )
    wide = (n for n, found in enumerate(names) if 2 * len(found) > max(map(len, names)))
    header = next(named, next(wide, 0))
    return Sheet(path, rows[header], list(rows[header + 1 :]))


def _shown(cell: Any) -> str:
    """Spreadsheets keep 007 as the number 7 in the format 000."""
    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return _cell(cell.value)


def _cell(value: Any) -> str:
    if (
        isinstance(value, datetime.datetime)
        and value.time() == datetime.time()
        and not value.tzinfo
    ):
        value = value.date()
    return "" if isinstance(value, float) and value != value else as_text(value)
