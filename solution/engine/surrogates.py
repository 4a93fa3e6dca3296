"""Lone surrogates, such as half an emoji, which no tokenizer, encoder or JSON writer takes."""

import copy
import re
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from solution.files.text import whole_characters

Value = TypeVar("Value")

_SURROGATE = re.compile("[\ud800-\udfff]")


def texts_in(value: Any) -> Iterator[str]:
    """Every string in a value made of lists, tuples, dicts, dataclasses and pydantic models."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from texts_in(item)
    else:
        for item in (value if isinstance(value, dict) else _fields_of(value)).values():
            yield from texts_in(item)


def without_surrogates(value: Value) -> Value:
    """The value itself if it has none, else a copy with U+FFFD for each that has no other half."""
    fixed: Value = _fixed(value) if any(map(_SURROGATE.search, texts_in(value))) else value
    return fixed


def _fixed(value: Any) -> Any:
    if isinstance(value, str):
        return whole_characters(value)
    if isinstance(value, list | tuple):
        return type(value)(map(without_surrogates, value))
    if isinstance(value, dict):
        return {key: without_surrogates(item) for key, item in value.items()}
    fixed = copy.copy(value)
    for name, item in _fields_of(value).items():
        object.__setattr__(fixed, name, without_surrogates(item))  # it may be frozen
    return fixed


def _fields_of(value: Any) -> dict[str, Any]:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return dict(value) if isinstance(value, BaseModel) else {}
