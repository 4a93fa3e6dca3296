"""JSON records, from an array or from JSON Lines, whatever the file is called."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from solution.errors import InputError
from solution.files.text import MAX_SAMPLE_CHARACTERS, open_text, too_large

MAX_NESTING = 32
_CHUNK = 1 << 18
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
# orjson cannot stop at the end of a value, which streaming a one-line corpus needs.
_DECODER = json.JSONDecoder(strict=False)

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


def read_records(path: Path, *, lists: int = 0) -> Iterator[Record]:
    """Stream the records of a file in constant memory. A file with none is an error.

    `lists` is how many brackets open one record: 0 for objects, 1 for `[post, label]`, 2 for a
    pair of those. That tells an array of records from the first of many lines.
    """
    count = 0
    with open_text(path) as stream:
        scanner = _Scanner(stream, path)
        while scanner.peek():
            wrapped = scanner.opens_array(lists)
            for record in scanner.array() if wrapped else [scanner.record()]:
                count += 1
                yield record
    if not count:
        raise InputError(f"{path}: holds no records; give JSON Lines or a JSON array")


class _Scanner:
    """A window on the text that always holds the largest record allowed."""

    def __init__(self, stream: TextIO, path: Path) -> None:
        self._stream, self._path = stream, path
        self._text, self._at, self._line = "", 0, 1
        self._ended = False

    def peek(self) -> str:
        """Skip white space and give the next character, or "" at the end."""
        while True:
            self._fill()
            found = _NOT_SPACE.search(self._text, self._at)
            self._advance(found.start() if found else len(self._text))
            if found or self._ended:
                return found.group() if found else ""

    def opens_array(self, lists: int) -> bool:
        opening = re.compile(rf"(?:\[\s*){{{lists + 1}}}|\[\s*[\]{{]")
        return opening.match(self._text, self._at) is not None

    def array(self) -> Iterator[Record]:
        self._advance(self._at + 1)
        while self.peek() != "]":
            yield self.record()
            following = self.peek()
            if following == ",":
                self._advance(self._at + 1)
            elif following != "]":
                raise self._error("not valid JSON: expected a comma or a closing bracket")
        self._advance(self._at + 1)

    def record(self) -> Record:
        self._fill()
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except RecursionError:
            raise self._too_deep() from None
        except json.JSONDecodeError as error:
            raise self._malformed(error) from None
        except ValueError:
            raise self._error("a number has too many digits; put it in quotes") from None
        self._check(value, end)
        record = Record(value, self._path, self._line)
        self._advance(end)
        return record

    def _check(self, value: Any, end: int) -> None:
        if end - self._at > MAX_SAMPLE_CHARACTERS:
            raise too_large(f"{self._path}, line {self._line}")
        brackets = sum(self._text.count(bracket, self._at, end) for bracket in "[{")
        if brackets > MAX_NESTING and _nests_deeper(value, MAX_NESTING):
            raise self._too_deep()
        if _SURROGATE_ESCAPE.search(self._text, self._at, end):
            try:
                orjson.dumps(value)
            except orjson.JSONEncodeError:
                raise self._error("holds half of a \\u surrogate pair; remove it") from None

    def _malformed(self, error: json.JSONDecodeError) -> InputError:
        ran_out = error.msg.startswith("Unterminated") or error.pos >= len(self._text) - 8
        if ran_out and not self._ended:
            return too_large(f"{self._path}, line {self._line}")
        lines_in = self._text.count("\n", self._at, error.pos)
        seen = f" on line {self._line + lines_in}" if lines_in else ""
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        return self._error(f"not valid JSON ({cause}{seen}); mend or remove this record")

    def _too_deep(self) -> InputError:
        return self._error(f"nested more than {MAX_NESTING} levels deep; flatten it")

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self._path}, line {self._line}: {cause}")

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _fill(self) -> None:
        if not self._ended and len(self._text) - self._at <= MAX_SAMPLE_CHARACTERS:
            wanted = MAX_SAMPLE_CHARACTERS + _CHUNK
            more = self._stream.read(wanted)
            self._text, self._at = self._text[self._at :] + more, 0
            self._ended = len(more) < wanted


def _nests_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, list | dict):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nests_deeper(child, levels - 1) for child in children)
