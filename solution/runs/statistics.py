"""Means over tasks, and their bootstrap intervals."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from solution.runs.scorecard import SampleScore

_RESAMPLES = 1000
_MOST_DRAWS_AT_ONCE = 1_000_000


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Resampled:
    """A task's score, and the same under resampling of its samples."""

    value: float
    draws: NDArray[np.float64]

    def __sub__(self, other: "Resampled") -> "Resampled":
        return Resampled(self.value - other.value, self.draws - other.draws)


def by_task(samples: Iterable[SampleScore]) -> dict[str, list[SampleScore]]:
    tasks = defaultdict(list)
    for sample in samples:
        if sample.score is not None:
            tasks[sample.task].append(sample)
    return dict(tasks)


def task_score(samples: Sequence[SampleScore]) -> float:
    earned, possible = _fractions(samples).sum(axis=1)
    return float(earned / possible) if possible else 0.0


def resample_tasks(samples: Iterable[SampleScore]) -> dict[str, Resampled]:
    """Two runs over the same samples get the same draws, so their difference is paired."""
    chance = np.random.default_rng(0)
    resampled = {}
    for task, members in sorted(by_task(samples).items()):
        earned, possible = _fractions(members)
        at_once = max(1, _MOST_DRAWS_AT_ONCE // len(members))
        draws = []
        for done in range(0, _RESAMPLES, at_once):
            picks = chance.integers(
                len(members), size=(min(at_once, _RESAMPLES - done), len(members))
            )
            draws.append(earned[picks].sum(axis=1) / np.maximum(possible[picks].sum(axis=1), 1e-12))
        resampled[task] = Resampled(task_score(members), np.concatenate(draws))
    return resampled


def mean_over_tasks(tasks: Iterable[Resampled]) -> Estimate:
    """The mean, with its 95% interval."""
    members = list(tasks)
    low, high = np.percentile(np.mean([task.draws for task in members], axis=0), [2.5, 97.5])
    return Estimate(float(np.mean([task.value for task in members])), float(low), float(high))


def _fractions(samples: Sequence[SampleScore]) -> NDArray[np.float64]:
    """A numerator and a denominator for each sample, which makes a mean and micro F1 one sum."""
    return np.array(
        [
            (2 * s.counts[0], s.counts[0] + sum(s.counts)) if s.counts else (s.score, 1)
            for s in samples
        ],
        dtype=np.float64,
    ).T
