"""A specialist's folder: JSON and safetensors, so that opening one runs nobody's code."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter

from solution.errors import InputError, first_line
from solution.files.stored import read_versioned, write_atomically, write_json
from solution.methods.specialists.confidence import Calibration

Kind = Literal["extract", "categorize", "matcher", "emotion"]

FORMAT = 2  # since 1, a classifier has three more `signal_weights`
DESCRIPTION = "specialist.json"
TRAINING = "training.json"
_EXAMPLES = "examples.json"


class LabelledText(BaseModel):
    """A labelled row. A tagger's `labels` are its fields' values, and a classifier's is `category`.

    An empty value says that the text has none. A field that is left out is unknown.
    """

    model_config = ConfigDict(frozen=True)

    text: str
    group: str | None = None
    labels: dict[str, str]


class Description(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Kind
    base: str  # the encoder that was fine-tuned
    fields: tuple[str, ...] = ()
    groups: dict[str, tuple[str, ...]] = {}  # the fields of each group
    labels: tuple[str, ...] = ()
    calibration: Calibration = ()
    empty_calibration: Calibration = ()  # of a tagger's "the text has none"
    signal_weights: tuple[float, ...] = ()  # of `Classifier.signals`, or of a matcher's logits
    held_out: dict[str, Any] = {}  # the figures that training printed


_EXAMPLE_LIST = TypeAdapter(list[LabelledText])


def read_description(folder: Path, kind: Kind | None = None) -> Description:
    if (folder / TRAINING).exists() and not (folder / DESCRIPTION).exists():
        raise InputError(
            f"{folder}: holds no finished specialist; run its `train` command again to resume"
        )
    stored = read_versioned(folder / DESCRIPTION, "a specialist", FORMAT)
    with refusing_damage(folder):
        description = Description.model_validate(stored)
    if description.kind == "emotion" and kind != "emotion":
        raise InputError(f"{folder}: is a part of a classifier from `train emotion`")
    if kind and description.kind != kind:
        raise InputError(
            f"{folder}: is from `train {description.kind}`; give one from `train {kind}`"
        )
    return description


def read_examples(folder: Path) -> list[LabelledText]:
    with refusing_damage(folder):
        return _EXAMPLE_LIST.validate_json((folder / _EXAMPLES).read_bytes())


def finish_folder(folder: Path, description: Description, examples: Sequence[LabelledText]) -> None:
    """The description is written last, so a folder that has one is whole."""
    write_atomically(folder / _EXAMPLES, _EXAMPLE_LIST.dump_json(list(examples)))
    write_json(folder / DESCRIPTION, {"format": FORMAT, **description.model_dump(mode="json")})


@contextmanager
def refusing_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(
            f"{folder}: a file of the specialist is missing or damaged ({first_line(error)}); "
            "restore it from a copy, or train it again"
        ) from None
