"""What `extract` and `categorize` share: the flags for a specialist, and the columns that it adds."""

import random
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import Field, model_validator

from solution.files.tables.cells import free_names
from solution.methods.specialists import Description, read_description
from solution.methods.specialists.stored import Kind
from solution.runs.family import BatchAnswerer, Question, RunPlan
from solution.settings import MayChange
from solution.tables.rows import Answered
from solution.tables.settings import FillingSettings
from solution.tables.task import TableTask


class SpecialistSettings(FillingSettings):
    specialist: Path | None = Field(
        None, description="A folder from `train`, which answers in place of the language model."
    )
    escalate: float = Field(
        0.0,
        ge=0,
        le=1,
        description="The share of rows, the least confident, that the language model answers again.",
    )

    sample: Annotated[int | None, MayChange] = Field(
        None, gt=0, description="Answer only N products, drawn at random by --seed."
    )

    @model_validator(mode="after")
    def _has_a_specialist(self) -> Self:
        if self.escalate and not self.specialist:
            raise ValueError("--escalate needs --specialist, whose doubtful rows it sends on")
        return self

    def described(self, kind: Kind) -> Description | None:
        return read_description(self.specialist, kind) if self.specialist else None


Options = TypeVar("Options", bound=SpecialistSettings)


class SpecialistTask(TableTask[Question, Options], Generic[Question, Options]):
    @abstractmethod
    def specialist(self, folder: Path, settings: Options) -> BatchAnswerer[Question]: ...

    def plan(self, settings: Options) -> RunPlan:
        if settings.specialist is None:
            return super().plan(settings)
        return replace(
            super().plan(settings),
            load_specialist=partial(self.specialist, settings.specialist, settings),
            specialist_name=str(settings.specialist),
            escalate=settings.escalate,
        )

    def chosen(self, products: list[int], settings: Options) -> list[int]:
        """A larger --sample holds every smaller one, so a run can be extended."""
        if settings.sample:
            random.Random(settings.seed).shuffle(products)
        return sorted(products[: settings.sample])[: settings.limit]


def confidence_columns(
    answered: Answered[Any], names: Sequence[str], taken: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """Those of the details called `names` that any row has."""
    given = [name for name in names if any(name in p.details for _, p in answered)]
    columns = dict(zip(free_names(given, taken), given, strict=True))
    return [{column: p.details.get(name) for column, name in columns.items()} for _, p in answered]


def confident_half(answered: Answered[Any]) -> list[int]:
    """The places of the more confident half of the rows, if all have a confidence."""
    confidences = [p.details.get("confidence") for _, p in answered]
    if len(answered) < 2 or not all(isinstance(c, int | float) for c in confidences):
        return []
    ranked = sorted(range(len(answered)), key=lambda at: -answered[at][1].details["confidence"])
    return ranked[: len(ranked) // 2]
