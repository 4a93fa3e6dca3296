"""The weights of similarity in lists, where a tuned model's folder has its own."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from solution.errors import InputError
from solution.files.records import describe_invalid
from solution.files.stored import read_versioned
from solution.methods.fusion import Weights
from solution.shop.answers.weights import LIST

_FORMAT = 1


class _Stored(BaseModel):
    lists: dict[str, float]


def read_weights(folder: Path) -> Weights:
    """Of an adapter or a model. Training no longer writes them, as no gain was shown."""
    path = folder / "similarity_weights.json"
    if not path.is_file():
        return LIST
    try:
        return _Stored.model_validate(read_versioned(path, "a tuned model", _FORMAT)).lists
    except ValidationError as error:
        raise InputError(f"{path}: {describe_invalid(error)}") from None
