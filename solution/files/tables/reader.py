"""Reading a user's own table, from CSV, JSON Lines, Parquet or xlsx."""

import codecs
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from solution.errors import InputError, first_line
from solution.files.tables.delimited import DelimitedFile, find_table, guess_table
from solution.files.tables.jsonl import read_json
from solution.files.tables.parquet import read_parquet
from solution.files.tables.sheet import Original, Sheet
from solution.files.tables.xlsx import read_workbook
from solution.files.text import MAX_SAMPLE_CHARACTERS, looks_like_json, too_large

_PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_sheet(
    path: Path, columns: Collection[str] = (), encoding: str | None = None, sheet: str | None = None
) -> Sheet:
    """`columns` must be there, and tell the header from any title rows above it.

    `sheet` names a workbook's worksheet. Other kinds of file ignore it.
    """
    magic = b""
    if path.is_file():
        with path.open("rb") as file:
            magic = file.read(4)
        if not magic:
            raise InputError(f"{path}: is empty; give a table with a header row")
    if magic == _OLD_EXCEL:
        raise InputError(f"{path}: is an .xls or a locked workbook; save it as .xlsx or CSV")
    if magic in (_PARQUET, _ZIP):
        try:
            found = read_parquet(path) if magic == _PARQUET else read_workbook(path, columns, sheet)
        except InputError:
            raise
        except Exception as error:  # each library has errors of its own for a damaged file
            kind = "Parquet" if magic == _PARQUET else "xlsx"
            raise InputError(f"{path}: not readable as {kind}: {first_line(error)}") from None
        _refuse_large_rows(found)
        found = replace(found, has_types=True)
    elif looks_like_json(path, encoding):
        found = read_json(path, encoding)
    else:
        table = (columns and find_table(path, columns, encoding)) or guess_table(path, encoding)
        Sheet(path, table.header, []).require(columns)
        original = partial(_csv_original, table, magic.startswith(_BYTE_ORDER_MARKS))
        found = Sheet(path, table.header, [row.value for row in table.rows()], {}, original)
    found.require(columns)
    if not found.rows:
        raise InputError(f"{path}: holds no rows; add some below the header")
    return found


def _csv_original(table: DelimitedFile, has_byte_order_mark: bool) -> Original:
    header, *rows = table.as_written()
    return Original(header, rows, table.delimiter, has_byte_order_mark)


def _refuse_large_rows(sheet: Sheet) -> None:
    for number, row in enumerate(sheet.rows, 1):
        if sum(map(len, row)) > MAX_SAMPLE_CHARACTERS:
            column = sheet.header[row.index(max(row, key=len))]
            raise too_large(f"{sheet.path}, row {number}, column '{column}'")
