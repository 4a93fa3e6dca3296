"""results.csv: the table with our columns, and the copy that shows what the user then changes."""

import csv
import io
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from solution.files.tables.cells import escape_formula, free_names
from solution.runs.folder import RESULTS, RESULTS_AS_WRITTEN
from solution.tables.edits import ResultsLayout, with_layout

VARIANT = "variant"  # the mark of a row whose product is answered on another


def results_files(
    cells: Sequence[Sequence[tuple[str, str]]],
    added: Sequence[Mapping[str, Any]],
    outcomes: Sequence[Mapping[str, str]],
    correctable: Collection[str],
) -> dict[str, bytes]:
    """Not by `results_csv`, whose care for rows of differing columns makes it several times as slow."""
    theirs = [name for name, _ in cells[0]]
    ours = free_names([*added[0], *outcomes[0]], theirs)
    rows = (
        (*map(itemgetter(1), row), *answers.values(), *outcome.values())
        for row, answers, outcome in zip(cells, added, outcomes, strict=True)
    )
    with io.StringIO() as text:
        csv.writer(text).writerows(
            [cell and escape_formula(cell) for cell in row] for row in chain([theirs + ours], rows)
        )
        content = text.getvalue().encode("utf-8-sig", "replace")
    columns = zip(added[0], map(escape_formula, ours), strict=False)
    layout = ResultsLayout(
        theirs=len(theirs), answers={n: c for n, c in columns if n in correctable}
    )
    # The copy goes first, so that no results.csv is ever without its own.
    return {RESULTS_AS_WRITTEN: with_layout(layout, content), RESULTS: content}


def with_unasked(
    ids: Sequence[int],
    cells: Sequence[Any],
    added: Sequence[Mapping[str, Any]],
    outcomes: Sequence[Mapping[str, str]],
    unasked: Sequence[tuple[int, Any]],
) -> tuple[list[Any], list[Any], list[Any]]:
    """In the table's order, with the rows of variants and pictures among those of `ids`."""
    nothing = dict.fromkeys(added[0])
    passed = dict.fromkeys(outcomes[0], "") | {"marks": VARIANT, "status": "ok"}
    lines: dict[int, tuple[Any, ...]] = {at: (row.cells, nothing, passed) for at, row in unasked}
    lines |= dict(zip(ids, zip(cells, added, outcomes, strict=True), strict=True))
    theirs, ours, ends = map(list, zip(*(lines[at] for at in sorted(lines)), strict=True))
    return theirs, ours, ends
