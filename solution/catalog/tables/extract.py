"""The `extract` task."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from solution.catalog.extracting import Extraction, Extractor, Values
from solution.catalog.fields import wanted_fields
from solution.catalog.tables.task import (
    Answered,
    Row,
    TableSettings,
    TableTask,
    joined_texts,
    true_column,
)
from solution.errors import InputError
from solution.files.sheets import Sheet
from solution.runs.scorecard import SampleScore, Scorecard, Table, mean, metrics_table
from solution.templates import Templates

Pair = tuple[str, str]  # a value that was found and the true one, either of which may be empty


class ExtractSettings(TableSettings):
    fields: list[str] = Field(
        [], description="What to find: brand,color or size=S|M|L or 'audience:who it is for'."
    )

    @field_validator("fields")
    @classmethod
    def _well_formed(cls, fields: list[str]) -> list[str]:
        if fields:
            wanted_fields(fields)
        return fields

    @model_validator(mode="after")
    def _has_fields(self) -> Self:
        if not self.fields:
            raise ValueError("--fields is needed: what to find, such as brand,color")
        return self


class ExtractTask(TableTask[Extraction, ExtractSettings]):
    """Add a column for each field, copied from a text and empty where the text has none."""

    name = "extract"
    settings_type = ExtractSettings
    row_type = Row[Extraction]
    output_type = Values
    methods: ClassVar = {
        "copied": "The model named each value, and only what the text or the field's list holds was kept",
        "empty": "Every field was left empty",
    }

    def questions(self, sheet: Sheet, settings: ExtractSettings) -> list[Extraction]:
        fields = wanted_fields(settings.fields)
        return [Extraction(text, fields) for text in joined_texts(sheet, settings)]

    def truths(self, sheet: Sheet, settings: ExtractSettings) -> list[dict[str, str]] | None:
        names = [field.name for field in wanted_fields(settings.fields)]
        given = settings.truth.split(",") if settings.truth else [""] * len(names)
        if len(given) != len(names):
            raise InputError(
                f"--truth: give a column for each of the {len(names)} fields, in order"
            )
        columns = {
            name: cells
            for name, column in zip(names, given, strict=True)
            if (cells := true_column(sheet, column.strip(), f"true_{name}"))
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def kinds_of(self, truth: dict[str, str]) -> set[Any]:
        return {name for name, value in truth.items() if value.strip()} or {None}

    def answerer(self, settings: ExtractSettings) -> Extractor:
        copied = [field.name for field in wanted_fields(settings.fields) if not field.values]
        examples = [
            (row.asked.text, {name: row.truth[name] for name in copied if name in row.truth})
            for row in self.examples(settings)
        ]
        return Extractor(Templates(settings.templates), [e for e in examples if e[1]])

    def columns(self, answered: Answered[Extraction]) -> list[Values]:
        return [{f.name: p.output.get(f.name) for f in row.asked.fields} for row, p in answered]

    def score(self, answered: Answered[Extraction], settings: ExtractSettings) -> Scorecard:
        by_field: dict[str, list[Pair]] = {}
        samples = []
        for row, prediction in answered:
            pairs = []
            for name, true in (row.truth or {}).items():
                pairs.append((_plain(prediction.output.get(name)), _plain(true)))
                by_field.setdefault(name, []).append(pairs[-1])
            score, counts = (_f1(pairs), _counts(pairs)) if pairs else (None, None)
            samples.append(
                SampleScore(prediction.id, row.asked.text, row.truth, score, counts=counts)
            )
        everything = [pair for pairs in by_field.values() for pair in pairs]
        metrics = {
            "f1": _f1(everything) if everything else None,
            "absent_left_empty": _left_empty(everything),
            "fields": {name: _f1(pairs) for name, pairs in by_field.items()},
        }
        rows = [(name, _f1(p), *_counts(p), _left_empty(p)) for name, p in by_field.items()]
        headings = ("field", "F1", "right", "wrong", "missed", "absent left empty")
        tables = [metrics_table(metrics), Table("By field", headings, rows)] if rows else []
        return Scorecard(
            "F1 of exact values", _f1(everything) if rows else None, metrics, samples, tables
        )


def _plain(value: str | None) -> str:
    return " ".join((value or "").casefold().split())


def _counts(pairs: Sequence[Pair]) -> tuple[int, int, int]:
    right = sum(found == true != "" for found, true in pairs)
    return right, sum(bool(f) for f, _ in pairs) - right, sum(bool(t) for _, t in pairs) - right


def _f1(pairs: Sequence[Pair]) -> float:
    right, wrong, missed = _counts(pairs)
    return 2 * right / (2 * right + wrong + missed) if right + wrong + missed else 1.0


def _left_empty(pairs: Sequence[Pair]) -> float | None:
    return mean([float(not found) for found, true in pairs if not true])


EXTRACT = ExtractTask()
