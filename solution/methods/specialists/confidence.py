"""Platt scaling: from a network's probability to how often such an answer was right."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

_CERTAIN = 1 - 1e-6


@dataclass(frozen=True, slots=True)
class Calibration:
    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, probability: float) -> float:
        return (1 + math.tanh((self.slope * _log_odds(probability) + self.intercept) / 2)) / 2

    @classmethod
    def fit(cls, probabilities: Sequence[float], right: Sequence[bool]) -> Self:
        """A prior keeps a fit on few rows near the identity, and a bound keeps the order."""
        from scipy.optimize import minimize

        odds = np.array([_log_odds(probability) for probability in probabilities])
        signs = np.where(right, 1, -1)

        def loss(line: Sequence[float]) -> float:
            slope, intercept = line
            misfit = np.logaddexp(0, -signs * (slope * odds + intercept)).sum()
            return float(misfit + (slope - 1) ** 2 + intercept**2 / 2)

        return cls(*map(float, minimize(loss, [1, 0], bounds=[(0.05, None), (None, None)]).x))


def _log_odds(probability: float) -> float:
    probability = min(max(probability, 1 - _CERTAIN), _CERTAIN)
    return math.log(probability / (1 - probability))
