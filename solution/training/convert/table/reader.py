"""From a table's columns to its questions, in a seeded order."""

import math
from collections.abc import Iterator
from pathlib import Path

from solution.files.html import html_to_text
from solution.files.tables import Sheet, read_sheet
from solution.shop.evaluation.samples import ShopSample
from solution.tables.rank.task import read_gain
from solution.training.convert.table import questions
from solution.training.convert.table.arithmetic import from_amounts
from solution.training.convert.table.settings import TableColumns
from solution.training.convert.table.wordings import Asker

_SHARE_GROWTH = 4


def table_rows(path: Path, columns: TableColumns) -> Iterator[ShopSample]:
    """With a limit, only a share of the table is asked about, and more if that gives too few."""
    sheet, ask = read_sheet(path, columns.needed(), columns.encoding), Asker(columns)
    cells = {
        name: [" ".join(html_to_text(cell).split()) for cell in sheet.column(name)]
        for name in columns.needed()
    }
    ask.share = (columns.limit or math.inf) / len(sheet.rows)
    rows = _questions(ask, sheet, cells, columns)
    while ask.share < 1 and len(rows) < (columns.limit or 0):
        ask.share *= _SHARE_GROWTH
        rows = _questions(ask, sheet, cells, columns)
    ask.chance.shuffle(rows)  # so that --limit keeps every type
    return iter(rows)


def _questions(
    ask: Asker, sheet: Sheet, cells: dict[str, list[str]], columns: TableColumns
) -> list[ShopSample]:
    texts = cells[columns.text or ""]
    rows = list(from_amounts(ask, texts))
    for name in columns.label:
        rows += questions.from_labels(ask, _spoken(name), texts, cells[name])
    if columns.field:
        rows += questions.from_fields(ask, texts, {_spoken(n): cells[n] for n in columns.field})
    if columns.query and columns.gain:
        gains = (read_gain(sheet, row, cell) for row, cell in enumerate(cells[columns.gain], 1))
        judged = zip(cells[columns.query], texts, gains, strict=True)
        known = ((q, text, gain) for q, text, gain in judged if q and text and gain is not None)
        rows += questions.from_searches(ask, known)
    if columns.basket:
        rows += questions.from_baskets(ask, texts, cells[columns.basket])
    if columns.translation and columns.to:
        rows += questions.from_translations(ask, texts, cells[columns.translation], columns.to)
    return rows


def _spoken(column: str) -> str:
    return column.lower().removeprefix("true_").replace("_", " ")
