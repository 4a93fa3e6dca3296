"""The columns of the user's table that a command reads: texts, filled cells and true values."""

from pathlib import Path

from solution.files.html import html_to_text
from solution.files.tables import Sheet, column_name, read_sheet
from solution.products.table import ProductTable
from solution.tables.settings import TableSettings


def texts_of(sheet: Sheet, settings: TableSettings) -> list[tuple[str, ...]]:
    return list(zip(*map(sheet.column, settings.text), strict=True))


def plain_texts(sheet: Sheet, settings: TableSettings) -> list[tuple[str, ...]]:
    """Each row's texts without their HTML."""
    return [tuple(map(html_to_text, texts)) for texts in texts_of(sheet, settings)]


def joined_plain_texts(sheet: Sheet, settings: TableSettings) -> list[str]:
    return ["\n".join(filter(None, texts)) for texts in plain_texts(sheet, settings)]


def may_be_filled(settings: TableSettings, name: str) -> bool:
    """A column that is read or scored by does not hold the shop's own answers."""
    taken = [*settings.text, *(settings.truth or "").split(",")]
    return column_name(name) not in map(column_name, taken)


def true_column(sheet: Sheet, given: str | None, *usual: str) -> list[str] | None:
    name = given or next((name for name in usual if sheet.place_of(name) is not None), None)
    return sheet.column(name) if name else None


def input_table(path: Path, settings: TableSettings) -> ProductTable:
    sheet = read_sheet(path, settings.columns_read(), settings.encoding, settings.sheet)
    return ProductTable(sheet, settings.platform)
