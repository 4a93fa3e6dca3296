"""The fields that `extract` looks for, from a flag or a schema file."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from solution.errors import InputError, suggest
from solution.files.records import describe_invalid
from solution.files.text import read_text
from solution.methods.units import unit_named

MOST_FIELDS = 200
MOST_VALUES = 100_000
# In a description, a comma and a space are prose, unless another field's ":" or "=" follows.
_BETWEEN_FIELDS = re.compile(r",(?! )|, (?=[^,:=]{1,40}[:=])")
# A comma belongs to a value if a bar follows, or if the last value is such as "A, B & C".
_CLOSED_LIST = re.compile(
    r"=[^=:]*\|(?:[^=:,]*+(?:, [^=:,]*+)*?, (?=[^=:,]* (?:&|and) )[^=:,]*+(?![=:]))?"
)

Name = Annotated[str, Field(min_length=1)]


class WantedField(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True
    )

    name: str = Field(min_length=1, max_length=80)
    description: str = Field("", max_length=500)
    values: tuple[str, ...] = Field((), max_length=MOST_VALUES, description="A closed list.")
    synonyms: dict[Name, tuple[Name, ...]] = Field(
        {}, description="Other ways to write a value. Each key joins the closed list."
    )
    unit: str = Field("", max_length=30, description="What amounts are converted to, such as ml.")
    decimals: int | None = Field(None, ge=0, le=9, description="Of a converted amount, at most.")
    multiple: bool = Field(False, description="It may have several values.")
    groups: tuple[Name, ...] = Field((), description="The groups of rows that have this field.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        object.__setattr__(self, "values", tuple(dict.fromkeys([*self.values, *self.synonyms])))
        if self.unit and self.values:
            raise ValueError("a field has a unit or a list of values, not both")
        if self.unit and not unit_named(self.unit):
            raise ValueError(f"{self.unit!r} is not a known unit; give one such as ml, kg or cm")
        return self

    def __hash__(self) -> int:
        return hash(self.name)


FieldSpec = str | Mapping[str, Any] | WantedField


def wanted_fields(given: str | Iterable[FieldSpec]) -> tuple[WantedField, ...]:
    """From texts such as "brand,size=S|M|L,audience:who it is for", or from objects."""
    try:
        fields = [
            WantedField.model_validate(values)
            for spec in ([given] if isinstance(given, str) else given)
            for values in (_parsed(spec) if isinstance(spec, str) else [spec])
        ]
    except ValidationError as error:
        raise InputError(f"in the fields to extract, {describe_invalid(error)}") from None
    if not 0 < len(fields) <= MOST_FIELDS:
        raise InputError(f"give from 1 to {MOST_FIELDS} fields to extract, such as brand,color")
    [(name, count)] = Counter(field.name.casefold() for field in fields).most_common(1)
    if count > 1:
        raise InputError(f"the field {name} is given twice; keep one")
    return tuple(fields)


def _parsed(spec: str) -> Iterable[dict[str, Any]]:
    spec = _CLOSED_LIST.sub(lambda found: found[0].replace(",", "\0"), spec)
    for piece in _BETWEEN_FIELDS.split(spec):
        before, colon, description = piece.partition(":")
        *bare, last = before.split(",")
        for text in filter(str.strip, [*bare, last + colon + description]):
            head, _, described = text.replace("\0", ",").partition(":")
            name, _, values = head.partition("=")
            closed = dict.fromkeys(filter(None, map(str.strip, values.split("|"))))
            yield {"name": name, "description": described, "values": tuple(closed)}


def read_schema(path: Path) -> tuple[WantedField, ...]:
    """A TOML table, or a JSON object, for each field."""
    text = read_text(path)
    is_json = path.suffix.lower() == ".json" or text.lstrip().startswith("{")
    try:
        stored = orjson.loads(text) if is_json else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid {'JSON' if is_json else 'TOML'}: {error}") from None
    if not isinstance(stored, dict) or not stored:
        raise InputError(f"{path}: should name each field, as [color] does in TOML")
    fields = [_field(path, name, about) for name, about in stored.items()]
    try:
        return wanted_fields(fields)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _field(path: Path, name: str, about: Any) -> WantedField:
    place, keys = f"{path}, field {name}", WantedField.model_fields.keys() - {"name"}
    if not isinstance(about, dict):
        raise InputError(f"{place}: should be a table with any of {', '.join(sorted(keys))}")
    if unknown := sorted(about.keys() - keys):
        raise InputError(f"{place}: has no setting '{unknown[0]}'; {suggest(unknown[0], keys)}")
    try:
        return WantedField(name=name, **about)
    except ValidationError as error:
        raise InputError(f"{place}: {describe_invalid(error)}") from None
