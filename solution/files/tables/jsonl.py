"""JSON Lines, or a JSON array, as a table of text."""

from functools import partial
from pathlib import Path

from solution.files.records import read_records
from solution.files.tables.cells import cell_text
from solution.files.tables.sheet import Original, Sheet


def read_json(path: Path, encoding: str | None) -> Sheet:
    objects = []
    for record in read_records(path, encoding):
        if not isinstance(record.value, dict):
            raise record.error("a row should be a JSON object of columns")
        objects.append(record.value)
    header = list(dict.fromkeys(name for row in objects for name in row))
    values = [list(map(row.get, header)) for row in objects]
    rows = [list(map(cell_text, row)) for row in values]
    return Sheet(path, header, rows, {}, partial(Original, header, values), has_types=True)
