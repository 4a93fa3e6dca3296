"""Means over tasks, with 95% intervals that hold for few samples too.

Scores in a known range get SciPy's Clopper-Pearson bounds, at a count of successes that may be
fractional. No score in a range varies more than one that takes only its ends, so that covers graded
scores too, and the bounds rise with the mean. Unbounded scores and paired differences get Student's.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from solution.runs.scorecard import NEVER_WRONG, SampleScore, Scale

Values = NDArray[np.float64]

_TAIL = 0.025
_ROUNDING = 1e-6


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float | None  # None where an unbounded score has one sample, or equal ones
    high: float | None


@dataclass(frozen=True, slots=True)
class TaskValues:
    """A value for each sample, whose mean is the task's score."""

    values: Values
    bounds: tuple[float, float] | None
    widest_change: float = 0.0  # of a paired difference, if its scores have a range

    def __sub__(self, other: "TaskValues") -> "TaskValues":
        """The paired difference, for the same samples in the same order."""
        width = self.bounds[1] - self.bounds[0] if self.bounds and other.bounds else 0.0
        return TaskValues(self.values - other.values, None, width)


def by_task(samples: Iterable[SampleScore]) -> dict[str, list[SampleScore]]:
    tasks, units = defaultdict(list), set()
    for sample in samples:
        if sample.score is not None and (sample.unit is None or sample.unit not in units):
            units.add(sample.unit)
            tasks[sample.task].append(sample)
    return dict(tasks)


def task_score(samples: Sequence[SampleScore]) -> float:
    earned, possible = _fractions(samples).sum(axis=1)
    return float(earned / possible) if possible else 0.0


def on_scale(scores: Sequence[float], scale: Scale) -> TaskValues:
    return TaskValues(np.array(scores, dtype=np.float64), (scale.low, scale.high))


def task_values(
    samples: Iterable[SampleScore], scale: Scale = NEVER_WRONG
) -> dict[str, TaskValues]:
    tasks = {}
    for task, members in sorted(by_task(samples).items()):
        (earned, possible), score = _fractions(members), task_score(members)
        # Micro F1 is a ratio of sums, and this is its linear part. A plain score comes out as it is.
        values = score + (earned - score * possible) / (possible.mean() or 1.0)
        # A mean of cosines may dip below 0.
        is_within = -np.inf < scale.low - _ROUNDING <= score <= scale.high + _ROUNDING
        tasks[task] = TaskValues(values, (scale.low, scale.high) if is_within else None)
    return tasks


def mean_over_tasks(tasks: Iterable[TaskValues]) -> Estimate:
    members = list(tasks)
    mean = float(np.mean([task.values.mean() for task in members]))
    # As many samples of equal weight would give the mean this variance (Kish).
    samples = len(members) ** 2 / sum(1 / len(task.values) for task in members)
    if bounds := all(task.bounds for task in members) and members[0].bounds:
        return Estimate(mean, *_clopper_pearson(mean, samples, bounds))
    return Estimate(mean, *_student(mean, samples, members))


def _clopper_pearson(
    mean: float, samples: float, bounds: tuple[float, float]
) -> tuple[float, float]:
    from scipy.special import betaincinv

    floor, width = bounds[0], bounds[1] - bounds[0]
    right = samples * min(1.0, max(0.0, (mean - floor) / width))
    wrong = samples - right
    low = float(betaincinv(right, wrong + 1, _TAIL)) if right > _ROUNDING else 0.0
    high = float(betaincinv(right + 1, wrong, 1 - _TAIL)) if wrong > _ROUNDING else 1.0
    return floor + width * low, floor + width * high


def _student(
    mean: float, samples: float, members: Sequence[TaskValues]
) -> tuple[float, float] | tuple[None, None]:
    from scipy.special import stdtrit

    freedom = sum(len(task.values) - 1 for task in members)
    squares = sum(np.square(task.values - task.values.mean()).sum() for task in members)
    centre = mean
    # A few pairs may agree by chance. Agresti and Min's remedy adds two, as half of each outcome.
    if widest := max(task.widest_change for task in members):
        squares, freedom, centre = squares + widest**2, freedom + 2, mean * samples / (samples + 2)
    if not (freedom and squares):
        return None, None
    reach = float(stdtrit(freedom, 1 - _TAIL) * (squares / freedom / samples) ** 0.5)
    limit = widest or np.inf
    return max(min(mean, centre - reach), -limit), min(max(mean, centre + reach), limit)


def _fractions(samples: Sequence[SampleScore]) -> Values:
    """A numerator and a denominator for each sample, which makes a mean and micro F1 one sum."""
    return np.array(
        [
            (2 * s.counts[0], s.counts[0] + sum(s.counts)) if s.counts else (s.score, 1)
            for s in samples
        ],
        dtype=np.float64,
    ).T
