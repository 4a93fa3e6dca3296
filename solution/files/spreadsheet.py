"""CSV that a spreadsheet opens properly, and in which no text becomes a formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import orjson

from solution.files.tables import column_name

Cells = Sequence[tuple[str, Any]]  # a user's row, as (column, value); names may be blank or repeat

_OPENS_A_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"\s*[+-](?:\d[\d.,]*|[.,]\d+)?(?:[eE][+-]?\d+)?%?\s*")
_OUR_PREFIX = "shoptalk_"


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    is_json = isinstance(value, list | tuple | dict | bool)
    return orjson.dumps(value, default=str).decode() if is_json else str(value)


def csv_text(rows: Iterable[Iterable[Any]], line_ending: str = "\r\n") -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator=line_ending).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def results_csv(rows: Sequence[tuple[Cells, Mapping[str, Any], Mapping[str, str]]]) -> bytes:
    """The user's columns, our answers, then how they went. Ours give way where a name is taken."""
    theirs = [dict(_numbered(cells)) for cells, _, _ in rows]
    columns = list(dict.fromkeys(column for row in theirs for column in row))
    taken = {column_name(name) for name, _ in columns}
    header = [name for name, _ in columns]
    for name in [*rows[0][1], *rows[0][2]] if rows else ():
        while column_name(name) in taken:
            name = _OUR_PREFIX + name
        taken.add(column_name(name))
        header.append(name)
    lines = (
        [*map(row.get, columns), *answers.values(), *outcome.values()]
        for row, (_, answers, outcome) in zip(theirs, rows, strict=True)
    )
    # Excel reads UTF-8 only after a byte-order mark.
    return (csv_text([header]) + csv_text(lines)).encode("utf-8-sig", "replace")


def _numbered(cells: Cells) -> Iterable[tuple[tuple[str, int], Any]]:
    repeats: dict[str, int] = {}
    for name, value in cells:
        repeats[name] = repeats.get(name, -1) + 1
        yield (name, repeats[name]), value


def _inert(value: Any) -> str:
    text = as_text(value)
    return f"'{text}" if _OPENS_A_FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
