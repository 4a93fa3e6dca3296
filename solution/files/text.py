"""Text files, streamed, in whatever encoding they were saved in."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from solution.errors import InputError
from solution.files.encoding import detect_encoding
from solution.notices import say_once

MAX_SAMPLE_CHARACTERS = 1_000_000
_LEADING_LINES = 40
_LEADING_CHARACTERS = 1 << 16
_JSON_START = re.compile(r'\s*+(?:\{\s*+["\'}]|\[\s*+[\[\]{"]|[\[{]?\s*+$)')
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_BYTE_ORDER_MARK = "\ufeff"


@contextmanager
def open_text(
    path: Path, encoding: str | None = None, *, newline: str | None = None
) -> Iterator[TextIO]:
    """Open for streaming, by default with every line ending read as \\n. U+2028 ends no line."""
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            raise InputError(f"{path}: is a pipe or a device; save it to a file first")
        encoding = encoding or detect_encoding(path)
        stream = path.open(encoding=encoding, newline=newline)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; check the path") from None
    except IsADirectoryError:
        raise InputError(f"{path}: is a folder; give a file") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    with stream:
        try:
            yield stream
        except UnicodeError:
            raise _undecodable(path, encoding) from None


def read_text(path: Path, encoding: str | None = None) -> str:
    with open_text(path, encoding) as stream:
        return stream.read().removeprefix(_BYTE_ORDER_MARK)


def numbered_lines(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Stream (number from 1, line without its ending), refusing a line too long to be a sample."""
    with open_text(path, encoding) as stream:
        for number, line in enumerate(
            iter(lambda: stream.readline(MAX_SAMPLE_CHARACTERS + 2), ""), 1
        ):
            line = line.removesuffix("\n")
            if len(line) > MAX_SAMPLE_CHARACTERS:
                raise too_large(f"{path}, line {number}")
            if "\0" in line:
                say_once(f"{path} holds NUL characters, which are left out")
                line = line.replace("\0", "")
            line, codes = _COLOUR_CODE.subn("", line)
            if codes:
                say_once(f"{path} holds a terminal's colour codes, which are left out")
            # Files joined with `cat` keep their byte-order marks.
            yield number, line.removeprefix(_BYTE_ORDER_MARK)


def leading_lines(path: Path, encoding: str | None = None) -> list[str]:
    """Enough lines to tell a file's shape by."""
    return [line for _, line in islice(numbered_lines(path, encoding), _LEADING_LINES)]


def leading_text(path: Path, encoding: str | None = None) -> str:
    """The same for JSON, which may be all on one line."""
    with open_text(path, encoding) as stream:
        return stream.read(_LEADING_CHARACTERS).removeprefix(_BYTE_ORDER_MARK)


def looks_like_json(path: Path, encoding: str | None = None) -> bool:
    """True for an empty file too. A chat line may open with "[smile]", which is not."""
    start = leading_text(path, encoding)
    return path.suffix.lower() in (".json", ".jsonl") or bool(_JSON_START.match(start))


def whole_characters(text: str) -> str:
    """Half of a surrogate pair, which no encoder or tokenizer takes, becomes U+FFFD."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def with_whole_characters(value: Any) -> Any:
    """The same for every text in a JSON value."""
    return json.loads(whole_characters(json.dumps(value, ensure_ascii=False, default=str)))


def too_large(place: str) -> InputError:
    return InputError(f"{place}: a sample is over {MAX_SAMPLE_CHARACTERS:,} characters; shorten it")


def _undecodable(path: Path, encoding: str) -> InputError:
    line = 1
    with suppress(UnicodeError), path.open(encoding=encoding, errors="replace") as stream:
        line = next((number for number, text in enumerate(stream, 1) if "\ufffd" in text), 1)
    return InputError(
        f"{path}, line {line}: not {encoding} text; save the file as UTF-8, or give --encoding"
    )


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
