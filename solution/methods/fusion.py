"""Signals about options, combined by weights that are fitted as a conditional logit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from solution.methods.encoder import Vector

Signals = dict[str, Vector]  # a value for each option, by the signal's name
Weights = Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Observation:
    signals: Signals
    gains: Vector  # what each option is worth


def fuse(signals: Signals, weights: Weights, options: int) -> Vector:
    """A signal that is missing, or has no weight, counts for nothing."""
    return sum(
        (weights[name] * signals[name] for name in weights if name in signals), np.zeros(options)
    )


def spread(signals: Signals, kept: list[int], options: int) -> Signals:
    """Signals of a shortlist, for all the options: those off it get the lowest value on it."""
    whole = {name: np.full(options, values.min()) for name, values in signals.items()}
    for name, values in signals.items():
        whole[name][kept] = values
    return whole


def fit_weights(
    observations: Sequence[Observation], names: Sequence[str], prior: Weights, pull: float
) -> dict[str, float]:
    """Maximum likelihood, pulled towards `prior`, so that a few rows cannot lead far from it.

    scikit-learn has no logit over a varying number of options, so SciPy minimises it directly.
    """
    from scipy.optimize import minimize

    sizes = np.array([len(seen.gains) for seen in observations])
    starts = np.cumsum(sizes) - sizes
    values = np.vstack([_matrix(seen, names) for seen in observations])
    targets = np.concatenate([seen.gains / seen.gains.sum() for seen in observations])
    spread = np.maximum(values.std(axis=0), 0.08)
    values /= spread
    start = np.array([prior.get(name, 0.0) for name in names]) * spread

    def loss_and_gradient(weights: Vector) -> tuple[float, Vector]:
        scores = values @ weights
        logprobs = scores - np.repeat(np.logaddexp.reduceat(scores, starts), sizes)
        loss = -targets @ logprobs + pull / 2 * np.sum((weights - start) ** 2)
        return float(loss), values.T @ (np.exp(logprobs) - targets) + pull * (weights - start)

    fitted = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x / spread
    return {
        name: round(float(w), 4) for name, w in zip(names, fitted, strict=True) if abs(w) >= 1e-4
    }


def _matrix(seen: Observation, names: Sequence[str]) -> Vector:
    absent = np.zeros(len(seen.gains))
    matrix = np.column_stack([seen.signals.get(name, absent) for name in names])
    return np.asarray(matrix - matrix.mean(axis=0))
