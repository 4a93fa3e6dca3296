"""Values as the text of cells, and CSV in which no text becomes a formula."""

import csv
import datetime
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import orjson

from solution.files.tables.sheet import column_name

Cells = Sequence[tuple[str, Any]]  # a user's row, as (column, value); names may be blank or repeat

_NUMBER = re.compile(r"\s*[+-](?:\d[\d.,]*|[.,]\d+)?(?:[eE][+-]?\d+)?%?\s*")
_OUR_PREFIX = "shoptalk_"


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if not isinstance(value, list | tuple | dict | bool):
        return str(value)
    try:
        return orjson.dumps(value, default=_nested_text).decode()
    except orjson.JSONEncodeError:  # it takes no integer over 64 bits
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_nested_text)


def cell_text(value: Any) -> str:
    """A value from a file that has types. Raises UnicodeDecodeError for bytes that are not text."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Decimal):
        # Warehouses pad every amount to nine places. Two are cents, and stay.
        whole, _, fraction = f"{value:f}".partition(".")
        fraction = fraction.rstrip("0") if len(fraction) > 2 else fraction
        return f"{whole}.{fraction}".rstrip(".")
    if isinstance(value, datetime.datetime) and value.timetz() == datetime.time():
        value = value.date()
    return "" if isinstance(value, float) and value != value else as_text(value)


def _nested_text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else cell_text(value)


def csv_text(rows: Iterable[Iterable[Any]], line_ending: str = "\r\n") -> str:
    text = io.StringIO()
    # Most cells of a wide table are empty, and the call costs more than the rest.
    escaped = (["" if cell == "" else escape_formula(cell) for cell in row] for row in rows)
    csv.writer(text, lineterminator=line_ending).writerows(escaped)
    return text.getvalue()


def results_csv(rows: Sequence[tuple[Cells, Mapping[str, Any], Mapping[str, str]]]) -> bytes:
    """The user's columns, our answers, then how they went. Ours give way where a name is taken."""
    theirs = [dict(_numbered(cells)) for cells, _, _ in rows]
    columns = list(dict.fromkeys(column for row in theirs for column in row))
    header = [name for name, _ in columns]
    header += free_names([*rows[0][1], *rows[0][2]] if rows else (), header)
    lines = (
        [*map(row.get, columns), *answers.values(), *outcome.values()]
        for row, (_, answers, outcome) in zip(theirs, rows, strict=True)
    )
    # Excel reads UTF-8 only after a byte-order mark.
    return (csv_text([header]) + csv_text(lines)).encode("utf-8-sig", "replace")


def free_names(ours: Iterable[str], theirs: Iterable[str]) -> list[str]:
    """Our columns' names, with a prefix on those that the user's table has already."""
    taken, names = set(map(column_name, theirs)), []
    for name in ours:
        while column_name(name) in taken:
            name = _OUR_PREFIX + name
        taken.add(column_name(name))
        names.append(name)
    return names


def _numbered(cells: Cells) -> Iterable[tuple[tuple[str, int], Any]]:
    repeats: dict[str, int] = {}
    for name, value in cells:
        repeats[name] = repeats.get(name, -1) + 1
        yield (name, repeats[name]), value


def unescape_formula(cell: str) -> str:
    """Without the apostrophe that kept a spreadsheet from taking it for a formula."""
    return cell[1:] if cell.startswith("'") and escape_formula(cell[1:]) == cell else cell


def escape_formula(value: Any) -> str:
    text = as_text(value)
    is_a_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_a_formula and not _NUMBER.fullmatch(text) else text
