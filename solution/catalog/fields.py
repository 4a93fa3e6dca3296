"""The fields that `extract` looks for."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from solution.errors import InputError
from solution.files.records import describe_invalid
from solution.methods.pick import MOST_LABELS

MOST_FIELDS = 40
# In a description, a comma and a space are prose, unless another field's ":" or "=" follows.
_BETWEEN_FIELDS = re.compile(r",(?! )|, (?=[^,:=]{1,40}[:=])")
_FIELD = re.compile(r"([^:=]*)(?:=([^:]*))?(?::(.*))?", re.S)


class WantedField(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    name: str = Field(min_length=1, max_length=80)
    description: str = Field("", max_length=500)
    values: tuple[str, ...] = Field((), max_length=MOST_LABELS - 1, description="A closed list.")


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
    names = [field.name.casefold() for field in fields]
    if not 0 < len(names) <= MOST_FIELDS:
        raise InputError(f"give from 1 to {MOST_FIELDS} fields to extract, such as brand,color")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the field {repeated[0]} is given twice; keep one")
    return tuple(fields)


def _parsed(spec: str) -> Iterable[dict[str, Any]]:
    for piece in _BETWEEN_FIELDS.split(spec):
        before, colon, description = piece.partition(":")
        *bare, last = before.split(",")
        for text in filter(str.strip, [*bare, last + colon + description]):
            name, values, described = _FIELD.findall(text)[0]
            closed = dict.fromkeys(filter(None, map(str.strip, values.split("|"))))
            yield {"name": name, "description": described, "values": tuple(closed)}
