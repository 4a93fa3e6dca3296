"""What a judge scores, and the lists that need no store."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from solution.errors import InputError
from solution.files.records import describe_invalid
from solution.templates import Templates

BUILT_IN_LISTS = ("sotopia", "persona", "emotion")
_WIDEST = 10**9


class Dimension(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str
    description: str = Field(min_length=1)
    range_low: int = Field(ge=-_WIDEST)
    range_high: int = Field(le=_WIDEST)

    @field_validator("name")
    @classmethod
    def _usable_as_a_field(cls, name: str) -> str:
        if not re.fullmatch(r"[^\W_][\w -]*", name):
            raise ValueError("should be letters, digits, spaces, hyphens and underscores")
        if name == "overall" or hasattr(BaseModel, name):
            raise ValueError("should not be a reserved word")
        return name

    @field_validator("range_low", "range_high", mode="before")
    @classmethod
    def _not_boolean(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("should be a whole number")
        return value

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.range_low >= self.range_high:
            raise ValueError(
                f"the range of {self.name}, {self.range_low} to {self.range_high}, is empty; "
                "range_low must be below range_high"
            )
        return self


def as_dimension(values: Any) -> Dimension:
    try:
        return Dimension.model_validate(values)
    except ValidationError as error:
        raise InputError(describe_invalid(error)) from None


def require_distinct(dimensions: Sequence[Dimension]) -> list[Dimension]:
    names = [dimension.name for dimension in dimensions]
    if not names:
        raise InputError("no dimensions were given; name at least one")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"dimension {repeated[0]} is given twice; keep one")
    return list(dimensions)


@cache
def built_in_list(name: str) -> tuple[Dimension, ...]:
    rows = (line.split(" | ") for line in Templates().lines(f"social/dimensions_{name}"))
    return tuple(
        Dimension(name=name, range_low=int(low), range_high=int(high), description=description)
        for name, low, high, description in rows
    )


def rubric_of(
    dimension: Dimension, low: int, high: int, templates: Templates
) -> list[tuple[int, str]]:
    """What the ends and the middle mean, on the scale that is asked. Only built-in ones have it."""
    if built_in_dimensions().get(dimension.name) != dimension:
        return []
    rows = (list(map(str.strip, line.split("|"))) for line in templates.lines("social/rubrics"))
    meanings = next((rest for name, *rest in rows if name == dimension.name), [])
    points = zip((low, (low + high) // 2, high), meanings, strict=False)
    return [(value, meaning) for value, meaning in points if meaning]


def built_in_dimensions() -> dict[str, Dimension]:
    return {
        dimension.name: dimension for name in BUILT_IN_LISTS for dimension in built_in_list(name)
    }
