"""ShopBench's reading of a response, oddities included."""

import ast
import warnings
from collections.abc import Callable
from typing import Any

_CHARACTERS_READ = 5000


def _choice(response: str) -> int:
    first = response.strip()[:1]
    return int(first) if first.isdecimal() else -1


def _integers(response: str) -> list[int]:
    kept = "".join(c for c in response if c.isnumeric() or c in ", ")
    pieces = (piece.strip() for piece in kept.split(","))
    # `int` refuses more than 4,300 digits, and such a piece counts as unreadable.
    return [int(piece) for piece in pieces if piece.isdecimal() and len(piece) <= 4300]


def _ranking(response: str) -> list[int]:
    order = [number for number in _integers(response) if number <= 5][:5]
    return order if len(set(order)) == len(order) else []


def _retrieval(response: str) -> list[int]:
    return _integers(response)[:3]


def _entities(response: str) -> list[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            literal = ast.literal_eval(response)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        literal = None
    if isinstance(literal, list) and all(isinstance(item, str) for item in literal):
        return literal
    return [piece.strip() for piece in response.split(",") if piece.strip()]


_READERS: dict[str, Callable[[str], Any]] = {
    "multichoice": _choice,
    "ranking": _ranking,
    "retrieval": _retrieval,
    "named_entity_recognition": _entities,
    "generation": str.strip,
}


class ShoppingBenchTaskParsers:
    """`ShoppingBenchTaskParsers("ranking").parse("2, 1, 3")` gives `[2, 1, 3]`."""

    def __init__(self, task_type: str) -> None:
        if task_type not in _READERS:
            raise ValueError(f"no parser for {task_type!r}; choose from {', '.join(_READERS)}")
        self.task_type = task_type

    def parse(self, response: str) -> Any:
        if not isinstance(response, str):
            raise TypeError(f"a response must be a string, not {type(response).__name__}")
        return _READERS[self.task_type](response[:_CHARACTERS_READ])
