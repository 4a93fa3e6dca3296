"""The settings that every task shares, declared once for flags, config files and Python."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.fields import FieldInfo

from solution.errors import InputError, suggest
from solution.files.encoding import encoding_named
from solution.files.stored import sha256_of
from solution.files.text import read_toml

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
_OUT_OF_RANGE = ("greater_than", "less_than", "finite_number")


class MayChange:
    """Marks a setting that may differ when a run is resumed, because it changes no answer."""


@dataclass(frozen=True, slots=True)
class Cost:
    """The tokens that a command's whole method takes for a large sample, with nothing cached."""

    prefill: int
    decode: int  # steps, in each of which every one of `samples` gets a token
    samples: int = 1


def _evaluator_seed() -> int:
    seed = os.environ.get("AICROWD_RUN_SEED", "0")
    try:
        return int(seed)
    except ValueError:
        raise InputError(f"AICROWD_RUN_SEED is {seed!r}: set it to a whole number") from None


def _range_of(field: FieldInfo) -> str:
    bounds = {
        name: getattr(rule, name)
        for name in _BOUNDS
        for rule in field.metadata
        if hasattr(rule, name)
    }
    if bounds.keys() == {"ge", "le"}:
        return f"from {bounds['ge']} to {bounds['le']}"
    return " and ".join(f"{_BOUNDS[name]} {bound}" for name, bound in bounds.items()) or "finite"


class Settings(BaseModel):
    """A task family adds its own settings in a subclass. Each field is also a flag."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    # A benchmark sets the deadline, so on a slow CPU the default model gives way, and not it.
    has_fixed_deadline: ClassVar[bool] = False
    cost: ClassVar[Cost] = Cost(prefill=4000, decode=64)  # a full context, and a short answer
    refused: ClassVar[tuple[str, ...]] = ()  # the shared settings that a command would ignore

    model: str | None = Field(
        None,
        description="Hub name or folder. Default: a 4-bit 7B model on vLLM, else a 3B one if it runs well here.",
    )
    revision: str | None = Field(
        None,
        description="The commit, tag or branch of --model on the hub. Default: the cached one.",
    )
    backend: str | None = Field(
        None, description="transformers, vllm, openai, or MODULE:CLASS. Default: by the hardware."
    )
    base_url: Annotated[str | None, MayChange] = Field(
        None, description="Address of an OpenAI-compatible server, ending in /v1."
    )
    deadline: Annotated[float, MayChange] = Field(
        15.0,
        gt=0,
        description="Seconds for a sample. Except for `shop`, the default grows to suit a slow model.",
    )
    limit: Annotated[int | None, MayChange] = Field(
        None, gt=0, description="Answer only the first N samples."
    )
    seed: int = Field(default_factory=_evaluator_seed, description="Seed for sampling.")
    plain: bool = Field(False, description="Ordinary zero-shot prompting, with no assistance.")
    out: Annotated[Path | None, MayChange] = Field(
        None, description="The run folder. Default: one under runs/, named for input and settings."
    )
    budget: Annotated[float | None, MayChange] = Field(
        None, gt=0, description="Minutes for the whole run, loading included."
    )
    retry_failed: Annotated[bool, MayChange] = Field(
        False, description="On resuming, redo the samples that got a fallback."
    )
    encoding: str | None = Field(
        None, description="Of the input and the data files, such as big5. Default: detected."
    )
    templates: Path | None = Field(None, description="A folder of templates to use first.")
    adapter: Path | None = Field(None, description="A LoRA adapter's folder.")
    calibration: Path | None = Field(None, description="A folder from `train calibration`.")
    encoder: str = Field(
        ENGLISH_ENCODER, description="Sentence encoder for English; 'none' turns both encoders off."
    )
    multilingual_encoder: str = Field(
        MULTILINGUAL_ENCODER, description="Sentence encoder for other languages."
    )
    ray: Annotated[str | None, MayChange] = Field(
        None, description="Address of a Ray cluster to run the replicas on."
    )
    replicas: Annotated[int | None, MayChange] = Field(
        None, gt=0, description="Copies of the model. Default: one on each GPU."
    )
    tensor_parallel: Annotated[int | None, MayChange] = Field(
        None, gt=0, description="GPUs that share one copy. Default: as few as it needs."
    )
    dtype: Annotated[Literal["float32", "float16", "bfloat16", "int8"] | None, MayChange] = Field(
        None, description="Number format; int8 is for CPUs. Default: the fastest that suits."
    )
    context_length: int | None = Field(
        None, ge=128, description="Most tokens in a prompt and its answer. Default: what fits."
    )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        return None if name is None else encoding_named(name)

    @field_validator("*", mode="before")
    @classmethod
    def _one_as_a_list(cls, given: Any, about: ValidationInfo) -> Any:
        """A repeatable flag's setting may be given as one value."""
        is_list = get_origin(cls.model_fields[about.field_name or ""].annotation) is list
        return [given] if is_list and isinstance(given, str | Path) else given

    @model_validator(mode="after")
    def _has_none_refused(self) -> Self:
        for name in self.refused:
            if getattr(self, name):
                raise ValueError(f"--{name} does nothing for this command; leave it out")
        return self

    @classmethod
    def load(cls, config: Path | str | None = None, **given: Any) -> Self:
        """Settings from a TOML file, with `given` on top. None counts as not given."""
        stored = cls._read_config(Path(config)) if config else {}
        chosen = {name: value for name, value in given.items() if value is not None}
        try:
            return cls(**{**stored, **chosen})
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0]) if problem["loc"] else ""
            place = f"--{name.replace('_', '-')}" if name not in stored else f"{config}: {name}"
            if problem["type"] == "extra_forbidden":
                raise InputError(
                    f"{place}: no such setting; {suggest(name, cls.model_fields)}"
                ) from None
            cause = problem["msg"].removeprefix("Value error, ")
            if name and problem["type"].startswith(_OUT_OF_RANGE):
                cause = f"should be {_range_of(cls.model_fields[name])}, but is {problem['input']}"
            raise InputError(f"{place}: {cause}" if name else cause) from None

    @classmethod
    def _read_config(cls, path: Path) -> dict[str, Any]:
        table = read_toml(path)
        table.pop("submission", None)  # a bundle's facts about its track, which are not settings
        return cls.anchored(table, path.parent)

    @classmethod
    def anchored(cls, table: dict[str, Any], folder: Path) -> dict[str, Any]:
        """The settings in a TOML table of a file in `folder`."""
        stored = {key.replace("-", "_"): value for key, value in table.items()}
        return {name: cls._anchored(name, value, folder) for name, value in stored.items()}

    @classmethod
    def _anchored(cls, name: str, value: Any, folder: Path) -> Any:
        """Paths in a config file count from the file, so that a bundle can be moved."""
        if isinstance(value, list):
            return [cls._anchored(name, item, folder) for item in value]
        if name not in cls.model_fields or not isinstance(value, str):
            return value
        beside = folder / Path(value).expanduser()
        if Path in get_args(cls.model_fields[name].annotation):
            return beside
        may_be_a_name = name in (
            "model",
            "judge_model",
            "encoder",
            "multilingual_encoder",
            "dimensions",
        )
        return str(beside.resolve()) if may_be_a_name and beside.exists() else value

    def digests(self) -> dict[str, list[str]]:
        """The SHA-256 of each file or folder that the answers draw on, by setting."""
        digests = {}
        for name in self.fixed_on_resume():
            value = getattr(self, name)
            if paths := [
                item
                for item in (value if isinstance(value, list) else [value])
                if isinstance(item, Path)
            ]:
                digests[name] = [sha256_of(path) for path in paths]
        return digests

    def kept_on_resume(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that a resumed run takes from those that it began with."""
        return {}

    @classmethod
    def fixed_on_resume(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if MayChange not in field.metadata]
