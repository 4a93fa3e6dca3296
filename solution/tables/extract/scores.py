"""F1 of exact values, ignoring case and spacing. Each of a field's several values counts alone."""

from collections.abc import Collection, Mapping
from dataclasses import astuple, dataclass, replace
from typing import Any

from solution.files.tables import column_name
from solution.runs.family import Paired, Runs
from solution.runs.scorecard import SampleScore, Scorecard, Table, metrics_table
from solution.tables.extract.reasons import reasons_for
from solution.tables.extract.values import Values, plain, split_values
from solution.tables.rows import Answered
from solution.tables.specialists.task import confident_half


@dataclass(slots=True)
class _Tally:
    right: int = 0
    wrong: int = 0
    missed: int = 0
    absent: int = 0  # cells with no true value
    left_empty: int = 0  # of those

    @property
    def counts(self) -> tuple[int, int, int]:
        return self.right, self.wrong, self.missed

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.right + sum(self.counts)) if any(self.counts) else 1.0

    @property
    def absent_left_empty(self) -> float | None:
        return self.left_empty / self.absent if self.absent else None

    def add(self, found: set[str], true: set[str]) -> None:
        self.right += len(found & true)
        self.wrong += len(found - true)
        self.missed += len(true - found)
        self.absent += not true
        self.left_empty += not (true or found)


def score_values(answered: Answered[Any], multiple: Collection[str]) -> Scorecard:
    by_field: dict[str, _Tally] = {}
    samples, in_words, reasons, wrong_cells = [], {}, {}, {}
    for row, prediction in answered:
        tally, wrong = _Tally(), {}
        for name, true in (row.truth or {}).items():
            field = by_field.get(name) or by_field.setdefault(name, _Tally())
            if (found := prediction.output.get(name)) or true:
                pair = _value_set(found, name in multiple), _value_set(true, name in multiple)
                tally.add(*pair)
                field.add(*pair)
                if pair[0] != pair[1]:
                    wrong[name] = f"{name}: is {_quoted(found)}, and should be {_quoted(true)}"
            else:  # most cells of a wide table
                field.absent += 1
                field.left_empty += 1
        score, counts = (tally.f1, tally.counts) if row.truth else (None, None)
        truth = _with_lists(row.truth, multiple) if row.truth and multiple else row.truth
        samples.append(SampleScore(prediction.id, row.asked.text, truth, score, counts=counts))
        wrong_cells[prediction.id] = "\n".join(wrong.values())
        reasons[prediction.id] = "\n".join(reasons_for(row.asked, prediction, wrong))
        filled = (f"{name}: {value}" for name, value in prediction.output.items() if value)
        in_words[prediction.id] = "\n".join(filled)
    whole = _Tally(*map(sum, zip(*map(astuple, by_field.values()), strict=True)))
    score = whole.f1 if by_field else None
    metrics: dict[str, Any] = {"f1": score, "absent_left_empty": whole.absent_left_empty}
    if by_field and (half := confident_half(answered)):
        counted = (samples[at].counts or (0, 0, 0) for at in half)
        metrics["f1_of_confident_half"] = _Tally(*map(sum, zip(*counted, strict=True))).f1
    metrics["fields"] = {name: tally.f1 for name, tally in by_field.items()}
    rows = [(name, t.f1, *t.counts, t.absent_left_empty) for name, t in by_field.items()]
    headings = ("field", "F1", "right", "wrong", "missed", "absent left empty")
    tables = [metrics_table(metrics), Table("By field", headings, rows)] if rows else []
    return Scorecard(
        "F1 of exact values", score, metrics, samples, tables, in_words, reasons, wrong_cells
    )


def _row_score(
    scored: SampleScore, output: Values, truth: Mapping[str, Any], multiple: Collection[str]
) -> SampleScore:
    """The sample scored again, on the fields of `truth` alone."""
    tally = _Tally()
    for name, true in truth.items():
        tally.add(
            _value_set(output.get(name), name in multiple), _value_set(true, name in multiple)
        )
    return replace(scored, score=tally.f1 if truth else None, counts=tally.counts)


def _value_set(cell: str | list[str] | None, is_multiple: bool) -> set[str]:
    if isinstance(cell, list):
        return set(map(plain, cell))
    values = split_values(cell or "") if is_multiple else [cell or ""]
    return set(filter(None, map(plain, values)))


def _with_lists(truth: Mapping[str, str], multiple: Collection[str]) -> dict[str, Any]:
    """So that scores.jsonl tells, with no schema, which fields have several values."""
    return {name: split_values(true) if name in multiple else true for name, true in truth.items()}


def _quoted(cell: str | None) -> str:
    return f"“{cell}”" if cell else "empty"


def on_shared_fields(runs: Runs) -> Paired:
    """For `compare`: the runs, reduced to the fields that all of them have."""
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
        first, *rest = ({k: _value_set(t[k], k in multiple) for k in labelled} for t in truths)
        is_disputed = any(truth != first for truth in rest)
        disputed += is_disputed
        true = {} if is_disputed else {key: truths[0][key] for key in labelled}
        answers = [(scored, replace(p, output=narrowed(p.output))) for scored, p in row]
        rows.append([(_row_score(s, p.output, true, multiple), p) for s, p in answers])
    notes = [f"Left out, as not every run has the field: {others}."] if others else []
    if disputed:
        notes.append(f"Rows left unscored, as the runs' true values differ: {disputed:,}.")
    return Paired(list(zip(*rows, strict=True)), notes)
