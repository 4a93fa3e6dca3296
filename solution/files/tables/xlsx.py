"""xlsx workbooks: finding the worksheet and the header of a table, and writing one."""

import datetime
import io
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from solution.errors import InputError, suggest
from solution.files.tables.sheet import Column, FormattedNumber, Original, Sheet, column_name
from solution.files.tables.xlsx_grid import (
    SIGNIFICANT_DIGITS,
    Grid,
    escape_controls,
    leading_rows,
    read_grid,
)
from solution.notices import say_once

_TITLE_ROWS = 40
_MOST_CHARACTERS = 32_767


def read_workbook(path: Path, columns: Collection[str], title: str | None) -> Sheet:
    from openpyxl import load_workbook

    # Given a path, the library goes by its ending. It warns of styles and rules that it leaves out.
    with (
        path.open("rb") as file,
        warnings.catch_warnings(action="ignore"),
        closing(load_workbook(file, read_only=True, data_only=True)) as workbook,
    ):
        if title is None:
            worksheet = _likeliest(path, workbook.worksheets, columns)
        else:
            worksheet = _named(path, workbook.worksheets, title)
        grid = read_grid(worksheet)
    if not grid.shown:
        raise InputError(f"{path}: is empty; give a table with a header row")
    return _table(path, worksheet.title, grid, columns)


def _named(path: Path, worksheets: Sequence[Any], title: str) -> Any:
    for worksheet in worksheets:
        if worksheet.title.strip().casefold() == title.strip().casefold():
            return worksheet
    titles = [worksheet.title for worksheet in worksheets]
    raise InputError(f"{path}: has no worksheet '{title}'; {suggest(title, titles)}")


def _likeliest(path: Path, worksheets: Sequence[Any], columns: Collection[str]) -> Any:
    """The first visible worksheet that has the columns."""

    def fitness(worksheet: Any) -> tuple[bool, ...]:
        rows = leading_rows(worksheet, _TITLE_ROWS)
        named, widest = _row_naming(rows, columns), _first_wide_row(rows)
        return (
            worksheet.sheet_state == "visible" and bool(rows),
            named is not None,
            # A page of notes may list the columns' names down its side.
            named == widest,
            len(rows) > widest + 1,
            named is None and bool(rows) and len(_names(rows[widest])) > 1,
        )

    if len(worksheets) == 1:
        return worksheets[0]
    chosen = max(worksheets, key=fitness)
    others = ", ".join(f"'{other.title}'" for other in worksheets if other is not chosen)
    say_once(f"{path}: only the worksheet '{chosen.title}' is read; --sheet can name {others}")
    return chosen


def _table(path: Path, title: str, grid: Grid, columns: Collection[str]) -> Sheet:
    leading = grid.shown[:_TITLE_ROWS]
    named = _row_naming(leading, columns)
    top = _first_wide_row(leading) if named is None else named
    header_rows = _header_rows(grid, top)
    top, (header, groups) = header_rows[-1], _header(grid, header_rows)
    counts = Counter(map(column_name, header))
    if repeated := [name for name, count in counts.items() if name and count > 1]:
        raise InputError(
            f"{path}, worksheet '{title}': two columns are called {repeated[0]}; rename one"
        )
    unreadable = {}
    for (at, place), coordinate in grid.uncalculated.items():
        if at > top and place not in unreadable:
            unreadable[place] = (
                f"column '{header[place]}' has formulas with no stored value, as in {coordinate}; "
                "open the file in a spreadsheet and save it"
            )
            if column_name(header[place]) not in map(column_name, columns):
                say_once(f"{path}: {unreadable[place]}")
    body = [at for at in range(top + 1, len(grid.shown)) if grid.shown[at] != header]
    original = partial(Original, header, [grid.stored[at] for at in body], title=title)
    return Sheet(
        path,
        header,
        [grid.shown[at] for at in body],
        unreadable,
        original,
        groups=groups,
        hidden_rows={place for place, at in enumerate(body) if at in grid.hidden_rows},
        hidden_columns=grid.hidden_columns,
    )


def _header_rows(grid: Grid, top: int) -> range:
    """Merged cells show that a header goes on below `top`, or has names of groups above it."""
    named = [place for place, name in enumerate(grid.shown[top]) if name]
    has_groups = any(at == top and (top + 1, p) not in grid.filled_down for at, p in grid.spans)
    # Elsewhere, a cell merged downwards may be a note beside the table.
    telling, end = named if has_groups else named[:1], top + 1
    while any((end, place) in grid.filled_down for place in telling):
        end += 1
    above = [span for (at, _), span in grid.spans.items() if at == top - 1]
    # A title is alone in its row, and starts at the left or spans most of the table.
    are_groups = bool(above) and (
        len(_names(grid.shown[top - 1])) > 1
        or (above[0][0] > named[0] and 2 * len(above[0]) <= len(named))
    )
    return range(top - are_groups, end)


def _header(grid: Grid, rows: range) -> tuple[list[str], dict[int, str]]:
    """Each column's lowest name, and the names above that."""
    stacks: list[list[str]] = [[] for _ in grid.shown[0]]
    for at in rows:
        for place, name in enumerate(grid.shown[at]):
            for under in grid.spans.get((at, place), [place]) if name else ():
                if under == place or any(grid.shown[below][under] for below in rows if below > at):
                    stacks[under] += [name] * (name not in stacks[under])
    lowest = Counter(column_name(stack[-1]) for stack in stacks if stack)
    header, groups = [], {}
    for place, stack in enumerate(stacks):
        is_shared = bool(stack) and lowest[column_name(stack[-1])] > 1
        header.append(" ".join(stack if is_shared else stack[-1:]))
        if len(stack) > 1 and not is_shared:
            groups[place] = " ".join(stack[:-1])
    return header, groups


def _names(row: Sequence[str]) -> set[str]:
    return set(map(column_name, row)) - {""}


def _row_naming(rows: Sequence[Sequence[str]], columns: Collection[str]) -> int | None:
    wanted = set(map(column_name, columns))
    return next((at for at, row in enumerate(rows) if wanted and wanted <= _names(row)), None)


def _first_wide_row(rows: Sequence[Sequence[str]]) -> int:
    widths = [len(_names(row)) for row in rows]
    return next((at for at, width in enumerate(widths) if 2 * width > max(widths)), 0)


def xlsx_bytes(columns: Sequence[Column], original: Original, sheet: Sheet) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    for column in columns:
        refuse_long_cells(column.name, column.texts)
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


def refuse_long_cells(name: str, texts: Sequence[str]) -> None:
    for number, text in enumerate(texts, 1):
        if len(escape_controls(text)) > _MOST_CHARACTERS:
            raise InputError(
                f"--export: row {number} of column '{name}' is over the {_MOST_CHARACTERS:,} "
                "characters of an xlsx cell; export CSV or Parquet"
            )
