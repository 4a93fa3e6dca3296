"""JSON for a run's files, whatever a sample or its answer holds."""

from dataclasses import fields, is_dataclass
from typing import Any

import orjson

from solution.engine.surrogates import without_surrogates

_DEEPEST = 64


def storable(value: Any, depth: int = 0) -> Any:
    """The value itself if it can be written, else a copy with text for each part that cannot."""
    try:
        orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
        return value
    except TypeError:
        if depth == _DEEPEST:
            return "…"
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {_as_text(key): storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item, depth + 1) for item in value]
    return _as_text(value)


def json_line(value: Any) -> bytes:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    try:
        return orjson.dumps(value, option=options)
    except TypeError:
        return orjson.dumps(storable(value), option=options)


def _as_text(value: Any) -> str:
    try:
        return without_surrogates(str(value))
    except Exception:
        return type(value).__name__  # such as an integer of too many digits to print
