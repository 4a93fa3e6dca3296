"""F1 of exact values, ignoring case and spacing. Each of a field's several values counts alone."""

from collections.abc import Collection, Mapping
from dataclasses import astuple, dataclass, replace
from typing import Any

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
                pair = value_set(found, name in multiple), value_set(true, name in multiple)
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


def row_score(
    scored: SampleScore, output: Values, truth: Mapping[str, Any], multiple: Collection[str]
) -> SampleScore:
    """The sample scored again, on the fields of `truth` alone."""
    tally = _Tally()
    for name, true in truth.items():
        tally.add(value_set(output.get(name), name in multiple), value_set(true, name in multiple))
    return replace(scored, score=tally.f1 if truth else None, counts=tally.counts)


def value_set(cell: str | list[str] | None, is_multiple: bool) -> set[str]:
    if isinstance(cell, list):
        return set(map(plain, cell))
    values = split_values(cell or "") if is_multiple else [cell or ""]
    return set(filter(None, map(plain, values)))


def _with_lists(truth: Mapping[str, str], multiple: Collection[str]) -> dict[str, Any]:
    """So that scores.jsonl tells, with no schema, which fields have several values."""
    return {name: split_values(true) if name in multiple else true for name, true in truth.items()}


def _quoted(cell: str | None) -> str:
    return f"“{cell}”" if cell else "empty"
