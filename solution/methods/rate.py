"""A score on a scale, from the model's probabilities over the allowed values. It is always in range."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from solution.engine.contract import Prompt, Scoring
from solution.methods.encoder import Vector
from solution.methods.model import Model
from solution.methods.pick import label_logprobs

_MOST_VALUES = 101


@dataclass(frozen=True, slots=True)
class Rating:
    score: int  # the expected value, rounded
    expected: float


def rate(model: Model, ask: Callable[[int, int], Prompt], low: int, high: int) -> Rating:
    """`ask(low, high)` gives a prompt whose answer is a number in that range.

    A range that the engine cannot score is asked for on a smaller one, and stretched.
    """
    asked = range(low, high + 1)
    one_digit = low >= 0 and high <= 9
    if model.capabilities.scoring is Scoring.LABELS and not one_digit:
        asked = range(min(10, high - low + 1))
    elif high - low >= _MOST_VALUES:
        asked = range(_MOST_VALUES)
    probabilities = _probabilities(model, ask(asked[0], asked[-1]), [str(value) for value in asked])
    return _at(float(probabilities @ np.linspace(0, 1, len(asked))), low, high)


def rate_by_questions(model: Model, yes_or_no: Sequence[Prompt], low: int, high: int) -> Rating:
    """The mean of the answers, where Yes counts as `high` and No as `low`."""
    # One at a time, so that the later ones find what they share in the KV cache.
    yes = [_probabilities(model, prompt, ["Yes", "No"])[0] for prompt in yes_or_no]
    return _at(float(np.mean(yes)), low, high)


def _at(share: float, low: int, high: int) -> Rating:
    expected = low + (high - low) * share
    return Rating(min(high, max(low, round(expected))), round(expected, 3))


def _probabilities(model: Model, prompt: Prompt, values: list[str]) -> Vector:
    if model.capabilities.scoring is Scoring.NONE:
        return np.asarray(np.eye(len(values))[label_logprobs(model, prompt, values).argmax()])
    return np.exp(label_logprobs(model, prompt, values))
