"""A run's scores, in the one shape that the summary, the tables and the report all read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class SampleScore:
    id: int
    prompt: str
    reference: Any = None
    score: float | None = None  # None is unscored, which is not zero
    task: str = "all"
    track: str | None = None
    counts: tuple[int, int, int] | None = None  # right, wrong and missed, summed before F1
    unit: str | None = None  # samples that share one have one score between them, which counts once


@dataclass(frozen=True, slots=True)
class Scale:
    """What a task's scores mean."""

    low: float = 0.0
    high: float = 1.0
    wrong_below: float | None = 0.5  # None where a low score is no mistake

    def is_wrong(self, score: float | None) -> bool:
        return score is not None and self.wrong_below is not None and score < self.wrong_below


NEVER_WRONG = Scale(wrong_below=None)  # for overlap with one of many right answers
UNBOUNDED = Scale(-math.inf, math.inf, None)


@dataclass(frozen=True, slots=True)
class SampleView:
    """How a sample is shown in the report."""

    preview: str  # its line in the list
    metric: str
    is_wrong: bool
    columns: Sequence[tuple[str, Any]] = ()  # of the user's own table


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


@dataclass(frozen=True, slots=True)
class Scorecard:
    headline: str  # the name of `score`
    score: float | None
    metrics: Mapping[str, Any]
    samples: Sequence[SampleScore]
    tables: Sequence[Table] = field(default_factory=tuple)
    # By id, for the report: outputs that are not text, as a person would read them.
    in_words: Mapping[int, str] = field(default_factory=dict)
    # Likewise: why an answer is as it is, beyond its method, and which of its cells are wrong.
    reasons: Mapping[int, str] = field(default_factory=dict)
    wrong_cells: Mapping[int, str] = field(default_factory=dict)
    # Scores that have ranges of their own, by name. They are charted in place of the samples'.
    parts: Mapping[str, tuple[Scale, Sequence[float]]] = field(default_factory=dict)


def mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def metrics_table(metrics: Mapping[str, Any]) -> Table:
    rows = [(name, value) for name, value in metrics.items() if not isinstance(value, dict | list)]
    return Table("Metrics", ("metric", "value"), rows)


def show_cell(value: Any) -> str:
    if value is None:
        return "unscored"
    return f"{value:.3f}" if isinstance(value, float) else str(value)
