"""Text files in whatever encoding they were saved in."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from solution.errors import InputError

MAX_SAMPLE_CHARACTERS = 1_000_000
_JSON_START = re.compile(r'\s*(?:\{\s*["\'}]|\[\s*[\[\]{"]|[\[{]?\s*$)')
_PROBE_BYTES = 1 << 16
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open for streaming, with every line ending read as a newline. U+2028 ends no line."""
    try:
        encoding = _detect_encoding(path)
        stream = path.open(encoding=encoding)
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
            raise InputError(
                f"{path}, line {_undecodable_line(path, encoding)}: not UTF-8, UTF-16 or GB18030 "
                "text; save the file as UTF-8"
            ) from None


def read_text(path: Path) -> str:
    with open_text(path) as stream:
        return stream.read()


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Stream (number from 1, line without its ending), refusing a line too long to be a sample."""
    with open_text(path) as stream:
        for number, line in enumerate(
            iter(lambda: stream.readline(MAX_SAMPLE_CHARACTERS + 2), ""), 1
        ):
            line = line.removesuffix("\n")
            if len(line) > MAX_SAMPLE_CHARACTERS:
                raise too_large(f"{path}, line {number}")
            # Files joined with `cat` keep their byte-order marks.
            yield number, line.removeprefix("\ufeff")


def looks_like_json(path: Path) -> bool:
    """True for an empty file too. A chat line may open with "[smile]", which is not."""
    with open_text(path) as stream:
        return path.suffix.lower() in (".json", ".jsonl") or bool(
            _JSON_START.match(stream.read(4096))
        )


def too_large(place: str) -> InputError:
    return InputError(f"{place}: a sample is over {MAX_SAMPLE_CHARACTERS:,} characters; shorten it")


def _detect_encoding(path: Path) -> str:
    if path.exists() and not path.is_file() and not path.is_dir():
        raise InputError(f"{path}: is a pipe or a device; save it to a file first")
    with path.open("rb") as file:
        block = file.read(_PROBE_BYTES)
        for mark, encoding in _BYTE_ORDER_MARKS:
            if block.startswith(mark):
                return encoding
        if b"\0" in block:
            return _utf16_byte_order(path, block)
        while block and block.isascii():
            block = file.read(_PROBE_BYTES)
        block += file.read(_PROBE_BYTES)
    return "gb18030" if not _is_utf8(block) and _is_gb_chinese(block) else "utf-8"


def _utf16_byte_order(path: Path, block: bytes) -> str:
    even, odd = block[::2].count(0), block[1::2].count(0)
    if b"\0\0\0\0" in block or min(even, odd) * 2 > max(even, odd):
        raise InputError(f"{path}: is not a text file; save it as UTF-8 text")
    return "utf-16-be" if even > odd else "utf-16-le"


def _is_utf8(block: bytes) -> bool:
    """True also for UTF-8 with a few damaged bytes, which should be reported and not reread."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(block)
    return text.count("\ufffd") * 10 <= sum(not character.isascii() for character in text)


def _is_gb_chinese(block: bytes) -> bool:
    """Windows-1252 often decodes as GB18030 too, but to rare characters outside GB 2312."""
    text = codecs.getincrementaldecoder("gb18030")("replace").decode(block)
    wide = "".join(character for character in text if not character.isascii())
    common = len(wide.encode("gb2312", "ignore")) // 2
    return common > 0.6 * len(wide)


def _undecodable_line(path: Path, encoding: str) -> int:
    with path.open(encoding=encoding, errors="replace") as stream:
        return next((number for number, line in enumerate(stream, 1) if "\ufffd" in line), 1)
