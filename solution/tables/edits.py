"""What a user has changed in results.csv, found against a copy of the file as it was written.

The file may have been sorted, cut, added to, and saved by a spreadsheet that rewrites numbers.
"""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import orjson
from pydantic import BaseModel

from solution.errors import InputError
from solution.files.tables import Sheet, column_name, read_sheet
from solution.files.tables.cells import unescape_formula
from solution.runs.folder import RESULTS, RESULTS_AS_WRITTEN

Cells = Mapping[str, str]  # a row of the user's, by `column_name`

_MOST_COMPARED = 200  # of the rows that share a text


class ResultsLayout(BaseModel):
    """The first line of the copy. The rest is results.csv."""

    format: int = 1
    theirs: int  # how many columns are the user's
    answers: dict[str, str]  # the column of each answer that may be corrected


class Correction(BaseModel):
    cells: dict[str, str]
    answers: dict[str, str]  # all of the row's, as the user left them
    corrected: list[str]  # those that the user gave, the latest last
    place: int | None = None  # of its row in results.csv, which tells identical rows apart


@dataclass(frozen=True, slots=True)
class Edits:
    corrections: list[Correction]
    written: Sequence[Cells]  # the rows before they were edited


def with_layout(layout: ResultsLayout, results: bytes) -> bytes:
    return b"%b\n%b" % (orjson.dumps(layout.model_dump()), results)


def read_edits(folder: Path, read: Sequence[str]) -> Edits | None:
    """`read` are the columns that the answers are made from."""
    path, copy = folder / RESULTS, folder / RESULTS_AS_WRITTEN
    if not (path.exists() and copy.exists()):
        return None
    first_line, _, content = copy.read_bytes().partition(b"\n")
    if path.read_bytes() == content:
        return None
    try:
        now = read_sheet(path, read)
    except InputError as error:
        raise InputError(f"{error}. Your corrections are read from it; or move it away") from None
    layout = ResultsLayout.model_validate_json(first_line)
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))
    header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    theirs = header[: layout.theirs]
    (old_cells, old_answers), (new_cells, new_answers) = (
        _split(sheet, theirs, layout) for sheet in (Sheet(copy, header, rows), now)
    )
    places = match_rows(new_cells, old_cells, read)
    if len(places) < len(new_cells):  # their texts may have lost characters
        taken = set(places.values())
        lost = [at for at in range(len(new_cells)) if at not in places]
        free = [place for place in range(len(old_cells)) if place not in taken]
        narrowed = [{n: _in_windows_1252(c) for n, c in old_cells[p].items()} for p in free]
        found = match_rows([new_cells[at] for at in lost], narrowed, read)
        places |= {lost[at]: free[place] for at, place in found.items()}
    corrections = []
    for at, answers in enumerate(new_answers):
        place = places.get(at)
        before = {} if place is None else old_answers[place]
        if changed := [n for n, cell in answers.items() if not _is_same(cell, before.get(n))]:
            cells = new_cells[at] if place is None else old_cells[place]
            left = before | {name: answers[name].strip() for name in changed}
            corrections.append(
                Correction(cells=cells, answers=left, corrected=changed, place=place)
            )
    return Edits(corrections, old_cells)


def match_rows(
    rows: Sequence[Cells],
    among: Sequence[Cells],
    read: Sequence[str],
    hints: Sequence[int | None] = (),
) -> dict[int, int]:
    """Pairs rows that agree in the `read` columns. Of several, it takes the most alike."""
    key_of = _key_function(read)
    free: dict[tuple[object, ...], dict[int, Cells]] = defaultdict(dict)
    for place, row in enumerate(among):
        free[key_of(row)][place] = row
    candidates = [free[key_of(row)] for row in rows]
    places: dict[int, int] = {}

    def shared_cells(at: int, place: int) -> int:
        return sum(_plain(cell) == _plain(among[place].get(n, "")) for n, cell in rows[at].items())

    def pair(at: int, place: int | None) -> None:
        if at not in places and place is not None and candidates[at].pop(place, None) is not None:
            places[at] = place

    for at, hint in enumerate(hints):
        pair(at, hint if hint is not None and candidates[at].get(hint) == rows[at] else None)
    identical = defaultdict(list)
    for place, row in reversed(list(enumerate(among))):
        if len(twins := free[key_of(row)]) > 1 and place in twins:
            identical[tuple(row.values())].append(place)
    for at, row in enumerate(rows):
        if at not in places and (same := identical.get(tuple(row.values()))):
            pair(at, same.pop())
    for at in (at for at in range(len(rows)) if at not in places and candidates[at]):
        nearest = list(islice(candidates[at], _MOST_COMPARED))
        pair(at, max(nearest, key=partial(shared_cells, at)) if nearest[1:] else nearest[0])
    return places


def _key_function(read: Sequence[str]) -> Callable[[Cells], tuple[object, ...]]:
    names = list(map(column_name, read))
    return lambda row: tuple(_plain(row.get(name, "")) for name in names)


def _split(
    sheet: Sheet, theirs: Sequence[str], layout: ResultsLayout
) -> tuple[list[dict[str, str]], list[dict[str, str]]]:
    """Each row's own cells and its answers, of the columns that are still there."""

    def cells_under(columns: Mapping[str, str]) -> list[dict[str, str]]:
        places = {n: at for n, c in columns.items() if (at := sheet.place_of(c)) is not None}
        return [{n: unescape_formula(row[at]) for n, at in places.items()} for row in sheet.rows]

    return cells_under({column_name(c): c for c in theirs}), cells_under(layout.answers)


def _is_same(cell: str, written: str | None) -> bool:
    return written is not None and _plain(cell) in map(_plain, (written, _in_windows_1252(written)))


def _in_windows_1252(text: str) -> str:
    """As Excel's plain CSV has it, with ? for other characters."""
    return text.encode("cp1252", "replace").decode("cp1252")


def _plain(cell: str) -> str | float:
    """A spreadsheet saves 007 as 7, and 0.50 as 0.5 or 0,5."""
    text = " ".join(cell.split())
    is_number = len(text) < 16 and text.replace(",", ".").replace(".", "", 1).isdecimal()
    return float(text.replace(",", ".")) if is_number else text
