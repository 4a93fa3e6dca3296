"""A worksheet's cells, as a spreadsheet shows them and as the file stores them."""

import datetime
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from typing import Any

from solution.files.sheet import FormattedNumber
from solution.files.spreadsheet import cell_text

SIGNIFICANT_DIGITS = 15  # all that a spreadsheet keeps of a number
# XML cannot hold most control characters, so workbooks escape them, and the escape's own "_".
_ESCAPED = re.compile(r"_x(00[01][\dA-F]|005F)_", re.I)
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[\dA-Fa-f]{4}_)")
_SCIENTIFIC = re.compile(r"[0#]E[+-]", re.I)


@dataclass(slots=True)
class Grid:
    """The rows that are not empty, all of one width, with merged cells filled down."""

    numbers: list[int] = field(default_factory=list)  # each row's in the worksheet
    shown: list[list[str]] = field(default_factory=list)
    stored: list[list[Any]] = field(default_factory=list)
    continued: set[int] = field(default_factory=set)  # rows that share a cell with the one above
    # The coordinates of formulas with no stored value, by row number and place in the row.
    uncalculated: dict[tuple[int, int], str] = field(default_factory=dict)


def opening_rows(worksheet: Any, count: int) -> list[list[str]]:
    return [shown for _, shown, _ in islice(_filled_rows(worksheet), count)]


def read_grid(worksheet: Any) -> Grid:
    rows = list(_filled_rows(worksheet))
    width = max((len(shown) for _, shown, _ in rows), default=0)
    grid = Grid()
    for number, shown, stored in rows:
        grid.numbers.append(number)
        grid.shown.append(shown + [""] * (width - len(shown)))
        grid.stored.append(stored + [None] * (width - len(stored)))
    _add_merges_and_formulas(grid, worksheet)
    return grid


def escape_controls(text: str) -> str:
    return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _filled_rows(worksheet: Any) -> Iterator[tuple[int, list[str], list[Any]]]:
    worksheet.reset_dimensions()  # some programs state them wrongly
    for number, cells in enumerate(worksheet.iter_rows(), 1):
        stored = list(map(_stored, cells))
        shown = list(map(_shown, stored))
        while shown and not shown[-1].strip():
            shown.pop()
        if shown:
            yield number, shown, stored[: len(shown)]


def _stored(cell: Any) -> Any:
    if isinstance(cell.value, str):
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), cell.value)
    if cell.value is None or isinstance(cell.value, bool):
        return cell.value
    return FormattedNumber(cell.value, cell.number_format or "General")


def _shown(stored: Any) -> str:
    if isinstance(stored, str):
        return stored.replace("\r\n", "\n").replace("\r", "\n")
    if not isinstance(stored, FormattedNumber):
        return cell_text(stored).upper()
    value, number_format = stored
    # Not a date, whose order depends on who opens the file, nor a barcode as 4.01E+12.
    if not (
        number_format in ("General", "@")
        or isinstance(value, datetime.date)
        or _SCIENTIFIC.search(number_format)
    ):
        from xlfmt import format_value

        with suppress(Exception):  # an odd format is no reason to refuse the workbook
            text = str(format_value(value, number_format)).strip()
            if re.search(r"\d", text):  # some formats hide a number, or show 0 as a dash
                return text
    if isinstance(value, float):
        return f"{Decimal(f'{value:.{SIGNIFICANT_DIGITS}g}'):f}"
    return cell_text(value)


def _add_merges_and_formulas(grid: Grid, worksheet: Any) -> None:
    """openpyxl tells of these only if it holds the whole workbook in memory, and then twice."""
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
    from openpyxl.xml.constants import SHEET_MAIN_NS
    from openpyxl.xml.functions import iterparse

    row_tag, merge_tag, formula_tag, value_tag = (
        f"{{{SHEET_MAIN_NS}}}{name}" for name in ("row", "mergeCell", "f", "v")
    )
    with worksheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag == merge_tag:
                column, first, _, last = range_boundaries(element.get("ref"))
                _fill_down(grid, column - 1, first, last)
            elif element.tag == row_tag:
                for cell in element.iterfind(f"*[@r][{formula_tag}]"):
                    # A formula whose value is "" has the type "str".
                    if not cell.findtext(value_tag) and cell.get("t") != "str":
                        number, column = coordinate_to_tuple(cell.get("r"))
                        grid.uncalculated[number, column - 1] = cell.get("r")
                element.clear()


def _fill_down(grid: Grid, place: int, first: int, last: int) -> None:
    top, end = bisect_left(grid.numbers, first), bisect_right(grid.numbers, last)
    if top < end and place < len(grid.shown[top]):
        for at in range(top + 1, end):
            grid.shown[at][place] = grid.shown[top][place]
            grid.stored[at][place] = grid.stored[top][place]
            grid.continued.add(at)
