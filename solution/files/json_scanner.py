"""JSON of any size, a value at a time."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from solution.errors import InputError
from solution.files.text import MAX_SAMPLE_CHARACTERS, too_large, with_whole_characters
from solution.notices import say_once

MAX_NESTING = 32
_CHUNK = 1 << 18
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
# orjson cannot stop at the end of a value, which streaming a one-line corpus needs.
# Python's own `json.dumps` writes a table's empty cell as NaN.
_DECODER = json.JSONDecoder(
    strict=False, parse_constant=lambda name: None if name == "NaN" else float(name)
)


class JsonScanner:
    """A window on the text that always holds the largest value allowed."""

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

    def is_at(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self._text, self._at) is not None

    def opens_array(self, lists: int) -> bool:
        return self.is_at(re.compile(rf"(?:\[\s*+){{{lists + 1}}}|\[\s*+[\]{{]"))

    def array(self) -> Iterator[tuple[Any, int]]:
        for _ in self._entries("[", "]"):
            yield self.value()

    def members(self) -> Iterator[str]:
        """The keys of an object. The caller reads each one's value before asking for the next."""
        for _ in self._entries("{", "}"):
            if self.peek() != '"':
                raise self._error("not valid JSON: expected a name in double quotes")
            key, _line = self.value()
            self._pass(":")
            self.peek()
            yield key

    def value(self) -> tuple[Any, int]:
        """The next value, and the line that it starts on."""
        self._fill()
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except RecursionError:
            raise self._too_deep() from None
        except json.JSONDecodeError as error:
            raise self._malformed(error) from None
        except ValueError:
            raise self._error("a number has too many digits; put it in quotes") from None
        if end - self._at > MAX_SAMPLE_CHARACTERS:
            raise too_large(f"{self._path}, line {self._line}")
        brackets = self._text.count("[", self._at, end) + self._text.count("{", self._at, end)
        if brackets > MAX_NESTING and _nests_deeper(value, MAX_NESTING):
            raise self._too_deep()
        if _SURROGATE_ESCAPE.search(self._text, self._at, end):
            value = self._without_half_characters(value)
        line = self._line
        self._advance(end)
        return value, line

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._pass(opening)
        while self.peek() != closing:
            yield
            following = self.peek()
            if following == ",":
                self._advance(self._at + 1)
            elif following != closing:
                raise self._error("not valid JSON: expected a comma or a closing bracket")
        self._advance(self._at + 1)

    def _pass(self, character: str) -> None:
        if self.peek() != character:
            raise self._error(f"not valid JSON here: expected {character!r}")
        self._advance(self._at + 1)

    def _without_half_characters(self, value: Any) -> Any:
        """Scrapers cut text in the middle of an emoji, which is no reason to refuse a file."""
        fixed = with_whole_characters(value)
        if fixed != value:
            say_once(f"{self._path} holds half of a \\u surrogate pair, which is read as U+FFFD")
        return fixed

    def _malformed(self, error: json.JSONDecodeError) -> InputError:
        ran_out = error.msg.startswith("Unterminated") or error.pos >= len(self._text) - 8
        if ran_out and not self._ended:
            return too_large(f"{self._path}, line {self._line}")
        lines_in = self._text.count("\n", self._at, error.pos)
        seen = f" on line {self._line + lines_in}" if lines_in else ""
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        return self._error(f"not valid JSON ({cause}{seen}); fix or remove this record")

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
