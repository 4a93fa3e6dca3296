"""Which encoding a file is in, according to chardet."""

import codecs
from pathlib import Path

from solution.errors import InputError
from solution.notices import say_once

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_LEGACY = ["gb18030", "cp1252", "cp1251", "cp932", "big5hkscs", "cp949"]
_BLOCK_BYTES = 512
_JUDGED_BYTES = 4000  # few, since one damaged byte among them rules UTF-8 out


def detect_encoding(path: Path) -> str:
    """UTF-8 if nothing fits, so that reading names the first line that is not text."""
    import chardet

    with path.open("rb") as file:
        # chardet judges by a file's start, and a catalogue's first accent may come late.
        blocks = iter(lambda: file.read(_BLOCK_BYTES), b"")
        start = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        content = start + file.read(_JUDGED_BYTES)
    found = chardet.detect(
        content,
        max_bytes=_JUDGED_BYTES,
        include_encodings=_UNICODE + _LEGACY,
        no_match_encoding=None,
        compat_names=False,
    )
    encoding = found["encoding"] or "utf-8"
    if encoding in _LEGACY:
        say_once(f"{path} is read as {encoding}; if it is not that, give --encoding")
    return encoding


def encoding_named(name: str) -> str:
    """Python's own name for it, so that two spellings are one setting."""
    try:
        "a".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise InputError(
            f"no encoding is called {name}; try utf-8, utf-16, gb18030, big5, shift_jis or cp1252"
        ) from None
