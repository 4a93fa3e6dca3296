"""`extract` runs, reduced to the fields that all of them have."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from solution.files.tables import column_name
from solution.runs.family import Paired, Runs
from solution.tables.extract.scores import row_score, value_set


def on_shared_fields(runs: Runs) -> Paired:
    names = [{name for s, p in run for name in (*p.output, *(s.reference or ()))} for run in runs]
    keys = {name: column_name(name) for own in names for name in own}
    shared = set.intersection(*({keys[name] for name in own} for own in names))
    others = ", ".join(sorted(name for name in keys if keys[name] not in shared))
    references = [[scored.reference for scored, _ in run] for run in runs]
    if not others and all(own == references[0] for own in references):
        return Paired(runs)

    def narrowed(cells: Mapping[str, Any] | None) -> dict[str, Any]:
        return {keys[name]: cell for name, cell in (cells or {}).items() if keys[name] in shared}

    rows, disputed = [], 0
    for row in zip(*runs, strict=True):
        truths = [narrowed(scored.reference) for scored, _ in row]
        labelled = [key for key in truths[0] if all(key in truth for truth in truths)]
        multiple = {key for key in labelled if any(isinstance(t[key], list) for t in truths)}
        first, *rest = ({k: value_set(t[k], k in multiple) for k in labelled} for t in truths)
        is_disputed = any(truth != first for truth in rest)
        disputed += is_disputed
        true = {} if is_disputed else {key: truths[0][key] for key in labelled}
        answers = [(scored, replace(p, output=narrowed(p.output))) for scored, p in row]
        rows.append([(row_score(s, p.output, true, multiple), p) for s, p in answers])
    notes = [f"Left out, as not every run has the field: {others}."] if others else []
    if disputed:
        notes.append(f"Rows left unscored, as the runs' true values differ: {disputed:,}.")
    return Paired(list(zip(*rows, strict=True)), notes)
