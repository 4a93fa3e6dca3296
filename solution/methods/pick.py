"""Ordering given options by the model's probabilities, which cannot give a malformed answer."""

import re
import string
from collections.abc import Sequence

import numpy as np

from solution.engine.contract import EngineError, Prompt, ScoreRequest, Scoring
from solution.methods.encoder import Vector
from solution.methods.model import Model
from solution.notices import say_once

GENERATED = "generated"
MOST_LABELS = len(string.ascii_letters)
_FARTHEST_BEHIND = 50.0
_WRITTEN_TOKENS = 24
_GAP_BETWEEN_WRITTEN = 4.0


def one_token_labels(numbers: Sequence[int]) -> list[str]:
    """The options' own numbers if all are single digits, else letters: "12" is two tokens."""
    if max(numbers) < 10:
        return [str(number) for number in numbers]
    return list(string.ascii_uppercase + string.ascii_lowercase)[: len(numbers)]


def label_logprobs(model: Model, prompt: Prompt, labels: Sequence[str]) -> Vector:
    """Log-probabilities among the labels, for one reading of the prompt on any engine."""
    if model.capabilities.scoring is Scoring.NONE:
        say_once(
            "this server gives no log-probabilities, so options are picked by reading its text"
        )
    else:
        [scores] = model.score([ScoreRequest(prompt, tuple(labels))])
        # A server shows only its likeliest tokens, and no label may be among them.
        if np.isfinite(scores.logprobs).any():
            return log_softmax(np.maximum(scores.logprobs, max(scores.logprobs) - _FARTHEST_BEHIND))
    return log_softmax(_read_from_writing(model, prompt, labels))


def likelihoods(
    model: Model, prompts: Sequence[Prompt], texts: Sequence[str]
) -> tuple[Vector, Vector]:
    """Each text's log-probability after each prompt (a row for a prompt), and its token count."""
    results = model.score([ScoreRequest(prompt, tuple(texts)) for prompt in prompts])
    logprobs = np.maximum([scores.logprobs for scores in results], -1000.0)
    return logprobs, np.maximum(results[0].token_counts, 1.0)


def log_softmax(scores: Vector) -> Vector:
    shifted = scores - scores.max()
    return np.asarray(shifted - np.log(np.exp(shifted).sum()))


def softmax(scores: Vector) -> Vector:
    return np.exp(log_softmax(scores))


def best_first(scores: Vector) -> list[int]:
    return [int(index) for index in np.argsort(-scores, kind="stable")]


def _read_from_writing(model: Model, prompt: Prompt, labels: Sequence[str]) -> Vector:
    constrains = model.capabilities.constrains
    text = model.write(prompt, _WRITTEN_TOKENS, choices=tuple(labels) if constrains else ())
    # A capital "A" or "I" before a lower-case word is English, not a label.
    words = re.findall(r"(?<![\w'’])(?![AaI] [a-z])-?\w+", text)
    named = [word for word in dict.fromkeys(words) if word in labels]
    if not named:
        raise EngineError(f"the model named no option; it wrote {text[:60]!r}")
    model.marks.add(GENERATED)
    places = [named.index(label) if label in named else len(named) for label in labels]
    return -_GAP_BETWEEN_WRITTEN * np.array(places, dtype=np.float64)
