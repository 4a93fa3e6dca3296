"""CSV and TSV, as spreadsheets save them. Every cell stays text."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path

from solution.errors import InputError
from solution.files.records import Record
from solution.files.tables.cells import escape_formula
from solution.files.tables.sheet import Column, Original, column_name
from solution.files.text import MAX_SAMPLE_CHARACTERS, leading_lines, numbered_lines, open_text
from solution.notices import say_once

_DELIMITERS = ",;\t|"
_MOST_LINES_IN_A_CELL = 50


@dataclass(frozen=True, slots=True)
class DelimitedFile:
    path: Path
    encoding: str | None
    delimiter: str
    header_line: int
    header: list[str]  # as the user wrote it

    @property
    def columns(self) -> list[str]:
        return [column_name(cell) for cell in self.header]

    def rows(self) -> Iterator[Record]:
        """Stream lists with a cell for each column, without empty rows and repeats of the header."""
        columns = self.columns
        if repeated := [name for name, count in Counter(columns).items() if name and count > 1]:
            raise InputError(
                f"{self.path}, line {self.header_line}: two columns are called {repeated[0]}; rename one"
            )
        for row in self.all_rows():
            cells = row.value[: len(columns)]
            if any(cell.strip() for cell in row.value[len(columns) :]):
                raise row.error(
                    f"more cells than columns; quote text that holds {self.delimiter!r}"
                )
            cells += [""] * (len(columns) - len(cells))
            is_header = all(map(lambda cell, name: column_name(cell) == name, cells, columns))
            if any(cell.strip() for cell in cells) and not is_header:
                yield replace(row, value=cells)

    def records(self) -> Iterator[Record]:
        """The rows as dicts, under the names that `column_name` gives."""
        columns = self.columns
        for row in self.rows():
            yield replace(row, value=dict(zip(columns, row.value, strict=True)))

    def as_written(self) -> Iterator[list[str]]:
        """The header and `rows`, with the leading spaces and line endings that reading tidies."""
        with open_text(self.path, self.encoding, newline="") as stream:
            lines = [line.removeprefix("\ufeff") for line in stream]
        for row in (Record(self.header, self.path, self.header_line), *self.rows()):
            end = row.line + sum(cell.count("\n") for cell in row.value)
            cells = next(csv.reader(lines[row.line - 1 : end], delimiter=self.delimiter))
            cells = (cells + [""] * len(row.value))[: len(row.value)]
            # In `a, "b"` the space and the quotes are no part of the cell.
            is_same = list(map(str.split, cells)) == list(map(str.split, row.value))
            yield cells if is_same else row.value

    def all_rows(self) -> Iterator[Record]:
        csv.field_size_limit(MAX_SAMPLE_CHARACTERS)
        numbered = numbered_lines(self.path, self.encoding)
        numbered = ((number, line) for number, line in numbered if number >= self.header_line)
        line, width = self.header_line, len(self.header)

        def lines() -> Iterator[str]:
            for (number, text), after in pairwise(chain(numbered, [(0, "")])):
                opens_a_row = number == line and self.delimiter == "\t" and '"' in text
                is_bare = opens_a_row and _is_bare(text, after[1] if after[0] else None, width)
                yield _quoted(text) if is_bare else f"{text}\n"

        rows = csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in rows:
                yield Record(cells, self.path, line)
                line, width = self.header_line + rows.line_num, width or len(cells)
        except csv.Error as error:
            raise InputError(
                f"{self.path}, line {line}: not valid CSV ({error}); check its quotes"
            ) from None


def find_table(
    path: Path, columns: Collection[str], encoding: str | None = None
) -> DelimitedFile | None:
    """The table below the first line that names all of `columns`, if there is one."""
    wanted = set(map(column_name, columns))
    for number, line in enumerate(leading_lines(path, encoding), 1):
        splits = {delimiter: split_cells(line, delimiter) for delimiter in _DELIMITERS}
        fitting = [mark for mark, cells in splits.items() if wanted <= set(map(column_name, cells))]
        if fitting:
            table = DelimitedFile(path, encoding, fitting[0], number, [])
            return replace(table, header=next(table.all_rows()).value)
    return None


def guess_table(path: Path, encoding: str | None = None) -> DelimitedFile:
    """For when no column's name is known: the delimiter that most lines agree on, below any titles."""
    lines = leading_lines(path, encoding)

    def usual_width(delimiter: str) -> tuple[int, int]:
        widths = Counter(len(split_cells(line, delimiter)) for line in lines)
        return max(((n, width) for width, n in widths.items() if width > 1), default=(0, 1))

    delimiter = max(_DELIMITERS, key=usual_width)
    filled = [sum(bool(cell.strip()) for cell in split_cells(line, delimiter)) for line in lines]
    if not any(filled):
        raise InputError(f"{path}: is empty; give a table with a header row")
    width = min(usual_width(delimiter)[1], max(filled))
    header_line = next(n for n, count in enumerate(filled, 1) if 2 * count > width)
    table = DelimitedFile(path, encoding, delimiter, header_line, [])
    return replace(table, header=next(table.all_rows()).value)


def read_table(
    path: Path, columns: Collection[str], encoding: str | None = None
) -> Iterator[Record]:
    """Stream rows as dicts, from below the header that names `columns`."""
    table = find_table(path, columns, encoding)
    if table is None:
        raise InputError(f"{path}: no header row with {', '.join(columns)}; add one")
    return table.records()


def read_rows(
    path: Path, delimiter: str, encoding: str | None = None, *, fewest_cells: int = 1
) -> Iterator[Record]:
    """Stream the cells of a table that need have no header, without empty rows and last cells.

    Such files are often plain text with tabs, where a quotation mark is just that. So a quoted
    cell goes on to the next line only if its row would be short of `fewest_cells`.
    """
    csv.field_size_limit(MAX_SAMPLE_CHARACTERS)
    lines = numbered_lines(path, encoding)
    for number, line in lines:
        cells = split_cells(line, delimiter)
        if len(cells) < fewest_cells:
            for _ in range(_MOST_LINES_IN_A_CELL):
                if line.count('"') % 2 == 0 or not cells[-1].startswith('"'):
                    break
                line += "\n" + next(lines, (0, ""))[1]
            if "\n" in line:
                cells = _unquoted(line, delimiter) or cells
                if len(cells) < fewest_cells:
                    raise Record(line, path, number).error("a quoted cell is not closed; fix it")
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield Record(cells, path, number)


def split_cells(line: str, delimiter: str) -> list[str]:
    """Undo a spreadsheet's quoting, but leave alone the quotations that sentences open with."""
    is_quoted = '"' in line and (delimiter != "\t" or line.startswith('"') or '""' in line)
    return (is_quoted and _unquoted(line, delimiter)) or line.split(delimiter)


def _is_bare(line: str, following: str | None, width: int) -> bool:
    """Whether the quotation marks of a line with tabs are just text, as in a feed that quotes nothing."""
    is_whole_row = line.count("\t") + 1 == width
    if (cells := _unquoted(line, "\t")) is not None:
        return is_whole_row and len(cells) < width  # two marks in different cells made one of them
    if _unquoted(f'{line}"', "\t") is None:
        return True  # as in: "Best Gran" Mug
    if following is None:
        return is_whole_row
    # A quote is left open. Its cell goes on, unless the next line is a row of its own.
    is_row_next = following.count("\t") + 1 == width and bool(following.partition("\t")[0].strip())
    return "\t" in line and is_row_next


def _quoted(line: str) -> str:
    return (
        "\t".join('"{}"'.format(cell.lstrip(" ").replace('"', '""')) for cell in line.split("\t"))
        + "\n"
    )


def _unquoted(line: str, delimiter: str) -> list[str] | None:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, strict=True))
    return None


def csv_bytes(columns: Sequence[Column], original: Original, target: Path) -> bytes:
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
