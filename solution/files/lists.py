"""Lists that were saved as text, as a table's cell must hold them."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from solution.files.text import whole_characters

_ITEM = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?""", re.S
)
_NUMPY_SCALAR = rf"np\.\w++\((?:{_ITEM.pattern})\)"
_ENTRY = re.compile(rf"np\.\w++\(({_ITEM.pattern})\)|({_ITEM.pattern})", re.S)
_FLAT_LIST = re.compile(
    rf"(?:array\()?(\[\s*+(?:(?>{_NUMPY_SCALAR}|{_ITEM.pattern})(?:\s*+,\s*+|\s++|(?=\])))*+\])"
    r"(?:(?:,\s*+dtype=[^)]*+)?\))?",
    re.S,
)
_NOT_A_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def list_literal(value: Any) -> Any:
    """A flat list as JSON, Python or NumPy prints it; anything else is returned as it is.

    NumPy prints no commas, and Python would join `['a' 'b']` into one item.
    """
    found = _FLAT_LIST.fullmatch(value.strip()) if isinstance(value, str) else None
    if found is None:
        return value
    try:
        return [_item(entry[1] or entry[2]) for entry in _ENTRY.finditer(found[1])]
    except _NOT_A_LITERAL:
        return value


def _item(written: str) -> Any:
    item = None
    with suppress(ValueError):
        item = json.loads(written, strict=False)
    if item is None:
        with warnings.catch_warnings(action="ignore"):  # for a backslash that escapes nothing
            item = ast.literal_eval(written.replace("\n", "\\n"))
    return whole_characters(item) if isinstance(item, str) else item
