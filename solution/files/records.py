"""JSON records, from an array or from JSON Lines, whatever the file is called."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from solution.errors import InputError
from solution.files.json_scanner import JsonScanner
from solution.files.text import open_text

_SPLITS = re.compile(r'\{\s*+"(?:train|valid|validation|val|dev|test)"\s*+:\s*+\[')

Shape = TypeVar("Shape", bound=BaseModel)


@dataclass(frozen=True, slots=True)
class Record:
    """A value, and where it was found, for error messages."""

    value: Any
    path: Path
    line: int

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {cause}")

    def parse(self, shape: type[Shape]) -> Shape:
        try:
            return shape.model_validate(self.value)
        except ValidationError as error:
            raise self.error(describe_invalid(error)) from None


def describe_invalid(error: ValidationError) -> str:
    problem = error.errors()[0]
    field = ".".join(str(part) for part in problem["loc"])
    found = problem["input"]
    if problem["type"] == "missing":
        present = f" (found {', '.join(map(str, found))[:200]})" if isinstance(found, dict) else ""
        return f"field '{field}' is missing{present}; add it"
    if problem["type"] == "extra_forbidden":
        return f"field '{field}' is not known; correct or remove it"
    if problem["type"] == "model_type":
        cause = "should be a JSON object"
    else:
        cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if problem["type"] == "value_error" and not field:
        return cause
    subject = f"field '{field}'" if field else "the record"
    return f"{subject}: {cause}, but is {repr(found)[:60]}"


def read_records(path: Path, encoding: str | None = None, *, lists: int = 0) -> Iterator[Record]:
    """Stream the records of a file in constant memory. A file with none is an error.

    `lists` is how many brackets open one record: 0 for objects, 1 for `[post, label]`, 2 for a
    pair of those. That tells an array of records from the first of many lines.
    """
    return (record for _, record in read_splits(path, encoding, lists=lists))


def read_splits(
    path: Path, encoding: str | None = None, *, lists: int = 0
) -> Iterator[tuple[str | None, Record]]:
    """The same, each with the name of its split if the file is `{"train": [...], ...}`."""
    count = 0
    with open_text(path, encoding) as stream:
        scanner = JsonScanner(stream, path)
        while scanner.peek():
            for split in scanner.members() if scanner.is_at(_SPLITS) else [None]:
                wrapped = scanner.peek() == "[" and (split or scanner.opens_array(lists))
                for value, line in scanner.array() if wrapped else [scanner.value()]:
                    count += 1
                    yield split, Record(value, path, line)
    if not count:
        raise InputError(f"{path}: holds no records; give JSON Lines or a JSON array")


def read_members(path: Path, encoding: str | None = None) -> Iterator[tuple[str, Record]]:
    """Stream the keys and values of a file that is one large object."""
    with open_text(path, encoding) as stream:
        scanner = JsonScanner(stream, path)
        while scanner.peek():
            for key in scanner.members():
                value, line = scanner.value()
                yield key, Record(value, path, line)
