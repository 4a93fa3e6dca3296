"""From a network's probability to how often such an answer was right on the held-out rows.

This is Platt scaling, with room for more evidence beside the network's log-odds.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Calibration = tuple[float, ...]  # an intercept, then a weight for each piece of evidence
Evidence = Sequence[Sequence[float]]  # a row for each answer, its probability first

_DOUBT = 1e-5


def calibrated(evidence: Evidence, calibration: Calibration) -> list[float]:
    """With no calibration, the probabilities as they are."""
    if not (evidence and calibration):
        return [row[0] for row in evidence]
    chances: list[float] = ((1 + np.tanh(_features(evidence) @ calibration / 2)) / 2).tolist()
    return chances


def fit_calibration(judged: Sequence[tuple[Sequence[float], bool]]) -> Calibration:
    """Logistic regression, with a prior that keeps a fit on few rows near the network's own view.

    Each of `judged` is an answer's evidence, and whether the answer was right.
    """
    from scipy.optimize import minimize

    if not judged:
        return ()
    evidence, right = zip(*judged, strict=True)
    features, signs = _features(evidence), np.where(right, 1, -1)
    unchanged = np.eye(features.shape[1])[1]

    def loss(weights: NDArray[np.float64]) -> float:
        misfit = np.logaddexp(0, -signs * (features @ weights)).sum()
        return float(misfit + np.square(weights - unchanged).sum())

    # A likelier answer must stay the more confident one.
    bounds = [(0.1 if is_slope else -math.inf, math.inf) for is_slope in unchanged]
    return tuple(minimize(loss, unchanged, bounds=bounds).x.tolist())


def most_confident_half(confidences: Sequence[float]) -> list[int]:
    """Their places. One answer is its own half."""
    ranked = sorted(range(len(confidences)), key=lambda at: -confidences[at])
    return ranked[: max(1, len(ranked) // 2)]


def _features(evidence: Evidence) -> NDArray[np.float64]:
    given = np.array(evidence, dtype=np.float64)
    probabilities = given[:, 0].clip(_DOUBT, 1 - _DOUBT)
    log_odds = np.log(probabilities / (1 - probabilities))
    return np.column_stack([np.ones(len(given)), log_odds, given[:, 1:]])
