"""A worksheet's cells, as a spreadsheet shows them and as the file stores them."""

import datetime
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from typing import Any

from solution.errors import InputError
from solution.files.tables.cells import cell_text
from solution.files.tables.sheet import FormattedNumber

SIGNIFICANT_DIGITS = 15  # all that a spreadsheet keeps of a number
# XML cannot hold most control characters, so workbooks escape them, and the escape's own "_".
_ESCAPED = re.compile(r"_x(00[01][\dA-F]|005F)_", re.I)
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[\dA-Fa-f]{4}_)")
_SCIENTIFIC = re.compile(r"[0#]E[+-]", re.I)
_SHOWN_NUMBER = re.compile(r"\d[\d,]*(?:\.(\d+))?")
_MOST_EMPTY_COLUMNS = 100
_MOST_EMPTY_CELLS = 20_000_000


@dataclass(slots=True)
class Grid:
    """The rows that are not empty, all of one width, with merged cells filled down.

    A cell is known by its row's place in `shown`, and its own place in that row.
    """

    shown: list[list[str]] = field(default_factory=list)
    stored: list[list[Any]] = field(default_factory=list)
    filled_down: set[tuple[int, int]] = field(default_factory=set)
    spans: dict[tuple[int, int], range] = field(default_factory=dict)  # of cells merged sideways
    uncalculated: dict[tuple[int, int], str] = field(default_factory=dict)  # formulas' coordinates
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)


def leading_rows(worksheet: Any, count: int) -> list[list[str]]:
    with worksheet._get_source() as source:
        rows = islice(_filled_rows(worksheet, _parser(worksheet, source)), count)
        return [list(map(_shown, cells.values())) for _, cells in rows]


def read_grid(worksheet: Any) -> Grid:
    with worksheet._get_source() as source:
        parser = _parser(worksheet, source)
        rows = dict(_filled_rows(worksheet, parser))
    numbers, uses = list(rows), Counter(column for cells in rows.values() for column in cells)
    columns = list(range(1, max(uses, default=0) + 1))
    if len(columns) > len(uses) + _MOST_EMPTY_COLUMNS:  # a stray cell, far to the right
        columns = sorted(uses)
    if len(rows) * len(columns) > uses.total() + _MOST_EMPTY_CELLS:
        raise InputError(
            f"worksheet '{worksheet.title}': its cells are scattered over {len(columns):,} "
            "columns; copy the table to a new worksheet"
        )
    places, grid = {column: place for place, column in enumerate(columns)}, Grid()
    for at, number in enumerate(numbers):
        grid.stored.append(list(map(rows.pop(number).get, columns)))
        grid.shown.append(list(map(_shown, grid.stored[-1])))
        if _is_hidden(parser.row_dimensions.get(str(number), {}), "ht"):
            grid.hidden_rows.add(at)
        for column, coordinate in parser.uncalculated.get(number, {}).items():
            if column in places:
                grid.uncalculated[at, places[column]] = coordinate
    for run in parser.column_dimensions.values():
        if _is_hidden(run, "width"):
            grid.hidden_columns.update(_within(columns, int(run["min"]), int(run["max"])))
    for merge in parser.merged_cells.mergeCell if parser.merged_cells else ():
        down = _within(numbers, merge.min_row, merge.max_row)
        if down and merge.min_col in uses:
            across = _within(columns, merge.min_col, merge.max_col)
            # What is alone in its column is a note beside the table.
            _add_merge(grid, down if uses[merge.min_col] > 1 else down[:1], across)
    return grid


def escape_controls(text: str) -> str:
    return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def value_text(number: FormattedNumber, shown: str) -> str:
    """Without its format, unless that pads a code with zeros, as in 000-042."""
    is_a_code = shown[:1] == "0" and shown[1:2].isdigit() and "." not in shown
    return (
        shown if is_a_code or not isinstance(number.value, int | float) else _digits(number.value)
    )


def _parser(worksheet: Any, source: Any) -> Any:
    """openpyxl's own. Its streaming worksheet pads every row, and drops what is merged or hidden."""
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    book = worksheet.parent
    parser = WorkSheetParser(
        source,
        worksheet._shared_strings,
        data_only=True,
        epoch=book.epoch,
        date_formats=book._date_formats,
        timedelta_formats=book._timedelta_formats,
    )
    parser.uncalculated, parse_cell = {}, parser.parse_cell

    def noting_formulas(element: Any) -> Any:
        cell = parse_cell(element)
        # A formula whose value is "" has the type "str".
        is_empty = cell["value"] is None and element.get("t") != "str"
        if is_empty and element.find(FORMULA_TAG) is not None:
            parser.uncalculated.setdefault(cell["row"], {})[cell["column"]] = element.get("r")
        return cell

    parser.parse_cell = noting_formulas
    return parser


def _filled_rows(worksheet: Any, parser: Any) -> Iterator[tuple[int, dict[int, Any]]]:
    """Each row's number, and its values by the column's number."""
    from openpyxl.cell.read_only import ReadOnlyCell

    for number, cells in parser.parse():
        stored = {
            cell["column"]: _stored(ReadOnlyCell(worksheet, **cell))
            for cell in cells
            if cell["value"] is not None
        }
        if any(not isinstance(value, str) or value.strip() for value in stored.values()):
            yield number, stored


def _is_hidden(attributes: dict[str, str], size: str) -> bool:
    return attributes.get("hidden") in ("1", "true") or float(attributes.get(size, 1)) == 0


def _within(numbers: list[int], first: int, last: int) -> range:
    return range(bisect_left(numbers, first), bisect_right(numbers, last))


def _add_merge(grid: Grid, down: range, across: range) -> None:
    top, place = down[0], across[0]
    if len(across) > 1:
        grid.spans[top, place] = across
    for at in down[1:]:
        grid.shown[at][place] = grid.shown[top][place]
        grid.stored[at][place] = grid.stored[top][place]
        grid.filled_down.add((at, place))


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
            # Some formats hide a number, or show 0 as a dash.
            if shown := _SHOWN_NUMBER.search(text):
                return _unrounded(shown, value) if isinstance(value, float) else text
    return _digits(value)


def _unrounded(shown: re.Match[str], value: float) -> str:
    """19.99 shown as $20 is $19.99. What is shown to the cent or finer stays as it is."""
    text, places = shown.string, len(shown[1] or "")
    exact = Decimal(_digits(abs(value) * (100 if "%" in text else 1)))
    is_rounded = 0 < abs(exact - Decimal(shown[0].replace(",", ""))) <= Decimal("0.5")
    if places >= 2 or not is_rounded or "/" in text[shown.end() :]:  # a fraction: 1 1/4
        return text
    return f"{text[: shown.start()]}{exact:f}{text[shown.end() :]}"


def _digits(value: Any) -> str:
    if isinstance(value, float):
        return f"{Decimal(f'{value:.{SIGNIFICANT_DIGITS}g}'):f}"
    return cell_text(value)
