"""What `extract` and `categorize` share: the flags for a specialist, and the columns that it adds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from solution.catalog.tables.task import Answered, TableSettings
from solution.errors import InputError
from solution.files.spreadsheet import free_names
from solution.methods.specialists import Description, read_description


class SpecialistSettings(TableSettings):
    specialist: Path | None = Field(
        None, description="A folder from `train`, which answers in place of the language model."
    )
    escalate: float = Field(
        0.0,
        ge=0,
        le=1,
        description="The share of rows, the least confident, that the language model answers again.",
    )

    @model_validator(mode="after")
    def _has_a_specialist(self) -> Self:
        if self.escalate and not self.specialist:
            raise ValueError("--escalate needs --specialist, whose doubtful rows it sends on")
        return self

    def described(self, kind: str) -> Description | None:
        description = read_description(self.specialist) if self.specialist else None
        if description and description.kind != kind:
            raise InputError(
                f"--specialist {self.specialist}: is for `{description.kind}`; "
                f"give a folder from `train {kind}`"
            )
        return description


def confidence_columns(answered: Answered[Any], names: Sequence[str], taken: Sequence[str] = ()) -> list[dict[str, Any]]:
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
