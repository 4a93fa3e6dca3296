"""Ordering given options by the model's probabilities, which cannot give a malformed answer."""

import string
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from solution.engine.contract import EngineError, Prompt, ScoreRequest, Scores, Scoring
from solution.methods.encoder import Vector
from solution.methods.model import Model
from solution.methods.written_labels import named_labels
from solution.notices import say_once

GENERATED = "generated"
AMBIGUOUS = "ambiguous"  # the reply names labels, but does not say which it chooses
MOST_LABELS = len(string.ascii_letters)
_LEAST_PROBABILITY = 1e-22
_WRITTEN_TOKENS = 24
_GAP_BETWEEN_WRITTEN = 4.0
_TOKENS_A_LABEL = 5
_YES_NO = ("Yes", "No")
_SUREST = 20.0


class NoLabelError(EngineError):
    """The model wrote an answer that names none of the labels."""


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
            return _among_labels(scores, labels)
    choices = tuple(labels) if model.capabilities.constrains else ()
    named = _labels_written(model, prompt, labels, 1, choices)
    places = [named.index(at) if at in named else len(named) for at in range(len(labels))]
    return log_softmax(-_GAP_BETWEEN_WRITTEN * np.array(places, dtype=np.float64))


def label_logprobs_of_each(
    model: Model, prompts: Sequence[Prompt], labels: Sequence[str]
) -> Vector:
    """A row for each prompt. They go in one call where the engine scores any label."""
    if model.capabilities.scores_any_text and prompts:
        results = model.score([ScoreRequest(prompt, tuple(labels)) for prompt in prompts])
        rows = [_among_labels(scores, labels) for scores in results]
    else:
        rows = [label_logprobs(model, prompt, labels) for prompt in prompts]
    return np.array(rows, dtype=np.float64).reshape(len(prompts), len(labels))


def yes_log_odds(model: Model, prompts: Sequence[Prompt]) -> Vector:
    yes, no = label_logprobs_of_each(model, prompts, _YES_NO).T
    return np.asarray(np.clip(yes - no, -_SUREST, _SUREST))


def label_probabilities(scores: Scores, labels: Sequence[str]) -> Vector:
    """Where digits are tokens, the score of "1" includes that of "10", which is taken out here."""
    opens_with = softmax(np.array(scores.logprobs))
    exactly = opens_with.copy()
    place = {label: at for at, label in enumerate(labels)}
    for at, label in enumerate(labels):
        shorter = place.get(label[:-1])
        if shorter is not None and scores.token_counts[at] > scores.token_counts[shorter]:
            exactly[shorter] -= opens_with[at]
    exactly = np.maximum(exactly, 0.0)
    return np.asarray(exactly / exactly.sum())


def scores_after_any_text(model: Model) -> bool:
    """Whether labels can be scored in the middle of a reply, which most servers cannot do."""
    able = model.capabilities
    return able.continues_text and able.scores_any_text


def pick_in_turn(
    model: Model, prompt: Prompt, labels: Sequence[str], count: int, evidence: Vector
) -> Iterator[list[int]]:
    """The model writes a list of `count` labels, in which only an unused label can come next.

    Yields the order of all the labels after each step, so that a deadline loses only the later
    places. `evidence` is added to the model's scores. Steps after the first read a few tokens each.
    """
    if not scores_after_any_text(model):
        named = _labels_written(model, prompt, labels, count)
        yield list(dict.fromkeys([*named, *best_first(evidence)]))
        return
    picked: list[int] = []
    for _ in range(min(count, len(labels) - 1)):
        so_far = prompt.prefill + "".join(f"{labels[at]}, " for at in picked)
        scores = label_logprobs(model, replace(prompt, prefill=so_far), labels) + evidence
        order = list(dict.fromkeys([*picked, *best_first(scores)]))
        picked = order[: len(picked) + 1]
        yield order


def likelihoods(
    model: Model, prompts: Sequence[Prompt], texts: Sequence[str]
) -> tuple[Vector, Vector]:
    """Each text's log-probability after each prompt (a row for a prompt), and its token count."""
    results = model.score([ScoreRequest(prompt, tuple(texts)) for prompt in prompts])
    logprobs = np.maximum([scores.logprobs for scores in results], -1000.0)
    return logprobs, np.maximum(results[0].token_counts, 1.0)


def log_softmax(scores: Vector) -> Vector:
    """Not SciPy's, whose import would slow either `--help` or the first sample."""
    shifted = scores - scores.max()
    return np.asarray(shifted - np.log(np.exp(shifted).sum()))


def softmax(scores: Vector) -> Vector:
    return np.exp(log_softmax(scores))


def best_first(scores: Vector) -> list[int]:
    return [int(index) for index in np.argsort(-scores, kind="stable")]


def _among_labels(scores: Scores, labels: Sequence[str]) -> Vector:
    return np.log(np.maximum(label_probabilities(scores, labels), _LEAST_PROBABILITY))


def _labels_written(
    model: Model, prompt: Prompt, labels: Sequence[str], count: int, choices: tuple[str, ...] = ()
) -> list[int]:
    tokens = _WRITTEN_TOKENS + (_TOKENS_A_LABEL * count if count > 1 else 0)
    text = model.generate(prompt, tokens, choices=choices)
    named, is_clear = named_labels(text, labels, count)
    if not named:
        raise NoLabelError(f"the model named no option; it wrote {text[:60]!r}")
    model.marks.update([GENERATED] if is_clear else [GENERATED, AMBIGUOUS])
    return named
