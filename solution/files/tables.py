"""CSV files as spreadsheets save them."""

import csv
import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from solution.errors import InputError
from solution.files.records import Record
from solution.files.text import MAX_SAMPLE_CHARACTERS, numbered_lines

_HEADER_SEARCH_LINES = 20
_DELIMITERS = ",;\t|"


def find_header(path: Path, columns: Collection[str]) -> tuple[int, str] | None:
    """The line number and the delimiter of the header that names `columns`, if there is one."""
    for number, line in itertools.islice(numbered_lines(path), _HEADER_SEARCH_LINES):
        for delimiter in _DELIMITERS:
            if {_column_name(cell) for cell in line.split(delimiter)} >= set(columns):
                return number, delimiter
    return None


def read_table(path: Path, columns: Collection[str]) -> Iterator[Record]:
    """Stream rows as dicts under lower-case names, from below the header that names `columns`."""
    header = find_header(path, columns)
    if header is None:
        raise InputError(f"{path}: no header row with {', '.join(columns)}; add one")
    header_line, delimiter = header
    csv.field_size_limit(MAX_SAMPLE_CHARACTERS)
    lines = (f"{line}\n" for number, line in numbered_lines(path) if number >= header_line)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line
    try:
        names = [_column_name(cell) for cell in next(rows)]
        if repeated := {name for name in names if name and names.count(name) > 1}:
            raise InputError(
                f"{path}, line {line}: two columns are called {min(repeated)}; rename one"
            )
        line += 1
        for cells in rows:
            record = Record(dict(zip(names, cells, strict=False)), path, line)
            if any(cell.strip() for cell in cells[len(names) :]):
                raise record.error(f"more cells than columns; quote text that holds {delimiter!r}")
            if any(cell.strip() for cell in cells) and list(map(_column_name, cells)) != names:
                yield record
            line = header_line + rows.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: not valid CSV ({error}); check its quotes"
        ) from None


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"').strip().lower())
