"""What similarity is worth beside a fine-tuned model, whose confidence is not the untuned one's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from solution.errors import InputError
from solution.files.records import describe_invalid
from solution.files.stored import read_versioned, write_json
from solution.methods.fusion import Observation, Weights, fit_weights
from solution.methods.model import Model
from solution.methods.pick import label_logprobs
from solution.shop.answers.context import ShopContext
from solution.shop.answers.weights import LIST
from solution.shop.examples import Example
from solution.shop.question import Kind
from solution.shop.similarity import similarity_signals

FORMAT = 1
FILE_NAME = "similarity_weights.json"
_PULL = 1.0
_LEAST_LABEL_WEIGHT = 0.1


class _Stored(BaseModel):
    lists: dict[str, float]


def read_weights(folder: Path) -> Weights:
    """Of an adapter or a model. The untuned ones, if it has none."""
    path = folder / FILE_NAME
    if not path.is_file():
        return LIST
    try:
        return _Stored.model_validate(read_versioned(path, "a tuned model", FORMAT)).lists
    except ValidationError as error:
        raise InputError(f"{path}: {describe_invalid(error)}") from None


def write_weights(folder: Path, weights: Weights) -> None:
    write_json(folder / FILE_NAME, {"format": FORMAT, "lists": dict(weights)})


def mixed(tuned: Weights, share: float) -> Weights:
    """For a model that has moved that share of the way from its base."""
    return {name: w + min(share, 1) * (tuned.get(name, 0.0) - w) for name, w in LIST.items()}


def lists_among(examples: Sequence[Example]) -> list[Example]:
    return [e for e in examples if e.question.kind in (Kind.RANKING, Kind.RETRIEVAL)]


def refit(lists: Sequence[Example], context: ShopContext, model: Model) -> Weights:
    """On the first place of held-out lists. A few rows move the weights only a little."""
    if context.encoders is None:
        return LIST
    observations = [_observed(example, context, model) for example in lists]
    fitted = fit_weights(observations, ["label", *LIST], {"label": 1.0, **LIST}, _PULL)
    label = max(fitted.get("label", 0.0), _LEAST_LABEL_WEIGHT)
    return {name: round(max(fitted.get(name, 0.0), 0.0) / label, 3) for name in LIST}


def _observed(example: Example, context: ShopContext, model: Model) -> Observation:
    question = example.question
    labels = [option.shown_label for option in question.options]
    signals = similarity_signals(question, context.encoders)
    signals["label"] = label_logprobs(model, context.prompts.label(question), labels)
    return Observation(signals, np.isin(range(len(labels)), example.best_options).astype(float))
