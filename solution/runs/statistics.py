"""Means over tasks, with 95% intervals that hold for few samples too.

Scores from 0 to 1 get a Clopper-Pearson interval on an effective number of samples, after Korn and
Graubard. For one task of right-or-wrong answers that is the exact interval. Other scores get Student's.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from solution.runs.scorecard import SampleScore

Values = NDArray[np.float64]

_TAIL = 0.025
# A few samples may agree by chance, so their variance is mixed with this many of the widest possible.
_DOUBTING_SAMPLES = 2.0
_ROUNDING = 1e-6


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float | None  # None where one sample of an unbounded score is all there is
    high: float | None


@dataclass(frozen=True, slots=True)
class TaskValues:
    """A value for each sample, whose mean is the task's score."""

    values: Values
    bounds: tuple[float, float] | None

    def __sub__(self, other: "TaskValues") -> "TaskValues":
        """The paired difference, for the same samples in the same order."""
        bounds = (-1.0, 1.0) if self.bounds and other.bounds else None
        return TaskValues(self.values - other.values, bounds)


def by_task(samples: Iterable[SampleScore]) -> dict[str, list[SampleScore]]:
    tasks = defaultdict(list)
    for sample in samples:
        if sample.score is not None:
            tasks[sample.task].append(sample)
    return dict(tasks)


def task_score(samples: Sequence[SampleScore]) -> float:
    earned, possible = _fractions(samples).sum(axis=1)
    return float(earned / possible) if possible else 0.0


def task_values(samples: Iterable[SampleScore]) -> dict[str, TaskValues]:
    tasks = {}
    for task, members in sorted(by_task(samples).items()):
        (earned, possible), score = _fractions(members), task_score(members)
        # Micro F1 is a ratio of sums, and this is its linear part. A plain score comes out as it is.
        values = score + (earned - score * possible) / (possible.mean() or 1.0)
        is_share = bool(np.all((earned >= -_ROUNDING) & (earned <= possible + _ROUNDING)))
        is_share = is_share or (score > 0 and np.abs(values).max() <= 1)  # cosines may dip below 0
        tasks[task] = TaskValues(values, (0.0, 1.0) if is_share else None)
    return tasks


def mean_over_tasks(tasks: Iterable[TaskValues]) -> Estimate:
    from scipy.special import stdtrit

    members = list(tasks)
    mean = float(np.mean([task.values.mean() for task in members]))
    counts = np.array([len(task.values) for task in members])
    freedom = int((counts - 1).sum())
    spreads = np.array([np.square(t.values - t.values.mean()).sum() for t in members])
    # A task of one sample is taken to vary as the others do.
    each = np.where(counts > 1, spreads / np.maximum(counts - 1, 1), spreads.sum() / (freedom or 1))
    variance = float((each / counts).sum()) / len(members) ** 2
    if bounds := all(task.bounds for task in members) and members[0].bounds:
        return Estimate(mean, *_bounded_interval(mean, variance, counts, bounds))
    if not freedom:
        return Estimate(mean, None, None)
    reach = float(stdtrit(freedom, 1 - _TAIL)) * variance**0.5
    return Estimate(mean, mean - reach, mean + reach)


def _bounded_interval(
    mean: float, variance: float, counts: NDArray[np.int_], bounds: tuple[float, float]
) -> tuple[float, float]:
    from scipy.special import betaincinv

    samples = len(counts) ** 2 / float((1 / counts).sum())
    # The smallest tasks weigh most, so they limit how well the variance is known.
    freedom = len(counts) * (int(counts.min()) - 1)
    # The exact interval allows for one more sample. As in Fay and Feuer's, it is the weightiest.
    one_more = samples / (len(counts) * int(counts.min()))
    floor, width = bounds[0], bounds[1] - bounds[0]
    share = min(1.0, max(0.0, (mean - floor) / width))
    widest = share * (1 - share) / samples
    seen = min(1.0, variance / width**2 / widest) if widest > 1e-12 else 1.0
    effective = samples * (freedom + _DOUBTING_SAMPLES) / (freedom * seen + _DOUBTING_SAMPLES)
    right, wrong = share * effective, (1 - share) * effective
    low = float(betaincinv(right, wrong + one_more, _TAIL)) if right > _ROUNDING else 0.0
    high = float(betaincinv(right + one_more, wrong, 1 - _TAIL)) if wrong > _ROUNDING else 1.0
    return floor + width * low, floor + width * high


def _fractions(samples: Sequence[SampleScore]) -> Values:
    """A numerator and a denominator for each sample, which makes a mean and micro F1 one sum."""
    return np.array(
        [
            (2 * s.counts[0], s.counts[0] + sum(s.counts)) if s.counts else (s.score, 1)
            for s in samples
        ],
        dtype=np.float64,
    ).T
