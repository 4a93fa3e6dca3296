"""A user's own table, whatever kind of file it came from. Every cell is text."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from solution.errors import InputError, suggest


class FormattedNumber(NamedTuple):
    """A workbook's number or date, with the format that it is shown in."""

    value: Any
    number_format: str


@dataclass(frozen=True, slots=True)
class Original:
    """The table as its file stores it, for writing it back."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    delimiter: str = ","
    has_byte_order_mark: bool = False
    title: str | None = None  # the worksheet's
    arrow_table: Any = None  # a Parquet file's, with its exact types


@dataclass(frozen=True, slots=True)
class Sheet:
    path: Path
    header: list[str]  # as the user wrote it
    rows: list[list[str]]
    # Why a column cannot be read, by its place. That is an error only if the column is asked for.
    unreadable: Mapping[int, str] = field(default_factory=dict)
    read_original: Callable[[], Original] | None = field(default=None, compare=False)
    has_types: bool = False  # the original tells a number from text
    # A workbook's: the upper names of a two-row header by the column's place, and what it hides.
    groups: Mapping[int, str] = field(default_factory=dict)
    hidden_rows: Collection[int] = ()
    hidden_columns: Collection[int] = ()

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
        if place in self.unreadable:
            raise InputError(f"{self.path}: {self.unreadable[place]}")
        return [row[place] for row in self.rows]

    def require(self, columns: Iterable[str]) -> None:
        for name in columns:
            self.column(name)

    def original(self) -> Original:
        return self.read_original() if self.read_original else Original(self.header, self.rows)


@dataclass(slots=True)
class Column:
    """One that is being exported."""

    name: str
    values: list[Any]  # with the types that their source gave them
    texts: list[str]
    ours: set[int]  # the rows whose value we gave
    arrow_field: Any = None  # set while the column is still that of the user's Parquet file


def column_name(cell: str) -> str:
    """The same for `Product Title`, `product-title` and `product_title`."""
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"').strip().lower())
