"""results.csv: the table with our columns, and the copy that shows what the user then changes."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from solution.files.tables.cells import csv_text, escape_formula, free_names
from solution.runs.family import Prediction
from solution.runs.folder import RESULTS, RESULTS_AS_WRITTEN
from solution.tables.edits import ResultsLayout, with_layout
from solution.tables.rows import Row

VARIANT = "variant"  # the mark of a row whose product is answered on another


def results_files(
    scored: Sequence[tuple[Row[Any], Prediction, float | None]],
    added: Sequence[Mapping[str, Any]],
    correctable: Collection[str],
) -> dict[str, bytes]:
    """Not by `results_csv`, whose care for rows of differing columns makes it several times as slow."""
    is_scored = any(score is not None for _, _, score in scored)
    outcomes = [p.outcome(score, is_run_scored=is_scored) for _, p, score in scored]
    # A variant's or a picture's row is not asked, and keeps its place all the same.
    passed = dict.fromkeys(outcomes[0], "") | {"marks": VARIANT, "status": "ok"}
    lines: dict[int, tuple[Row[Any], Mapping[str, Any], Mapping[str, str]]] = {}
    for (row, prediction, _), answers, outcome in zip(scored, added, outcomes, strict=True):
        lines[prediction.id] = row, answers, outcome
        for at, variant in row.product.unasked if row.product else ():
            lines.setdefault(at, (variant, dict.fromkeys(answers), passed))
    theirs = [name for name, _ in scored[0][0].cells]
    ours = free_names([*added[0], *outcomes[0]], theirs)
    rows = (
        (*map(itemgetter(1), row.cells), *answers.values(), *outcome.values())
        for row, answers, outcome in (lines[at] for at in sorted(lines))
    )
    content = csv_text(chain([theirs + ours], rows)).encode("utf-8-sig", "replace")
    columns = zip(added[0], map(escape_formula, ours), strict=False)
    layout = ResultsLayout(
        theirs=len(theirs), answers={n: c for n, c in columns if n in correctable}
    )
    # The copy goes first, so that no results.csv is ever without its own.
    return {RESULTS_AS_WRITTEN: with_layout(layout, content), RESULTS: content}
