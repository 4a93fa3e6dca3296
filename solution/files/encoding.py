"""Which encoding a file is in, according to charset-normalizer."""

import codecs
from pathlib import Path

from solution.errors import InputError
from solution.notices import say_once

# Likeliest first. Given all that it knows, the library misreads half of short Chinese files.
_CANDIDATES = ["utf_8", "gb18030", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# The library's default of 0.2 rejects chat that is rich in punctuation. Bytes are seldom valid
# UTF-8 by chance, so that is allowed far more, short of the mess of UTF-16's NUL bytes.
_MOST_MESS, _MOST_MESS_IN_UTF_8 = 0.5, 1.6
_SAMPLE_BYTES = 1 << 16
_CHUNK_BYTES = 512  # the library judges a few chunks of this size, the first among them


def detect_encoding(path: Path) -> str | None:
    from charset_normalizer import from_bytes

    matches = from_bytes(
        _sample(path),
        cp_isolation=_CANDIDATES,
        threshold=_MOST_MESS_IN_UTF_8,
        preemptive_behaviour=False,
    )
    # `matches.best()` reads "Brand™" in UTF-8 as "Brandâ„¢", and settles ties for English.
    best = min(
        matches,
        key=lambda match: (
            match.encoding != "utf_8",
            match.chaos,
            _CANDIDATES.index(match.encoding),
        ),
        default=None,
    )
    if best and (best.encoding == "utf_8" or best.bom):
        return best.encoding
    if best is None or best.chaos >= _MOST_MESS:
        return None
    say_once(f"{path} is read as {best.encoding}; if it is not that, give --encoding")
    return best.encoding


def encoding_named(name: str) -> str:
    """Python's own name for it, so that two spellings are one setting."""
    try:
        "a".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise InputError(
            f"no encoding is called {name}; try utf-8, utf-16, gb18030, big5, shift_jis or cp1252"
        ) from None


def _sample(path: Path) -> bytes:
    """From the first chunk that is not all ASCII, because a corpus may not fit in memory."""
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(_CHUNK_BYTES), b"")
        first = next((chunk for chunk in chunks if not chunk.isascii()), b"")
        if not first:
            file.seek(0)
        sample = bytearray(first + file.read(_SAMPLE_BYTES))
        # No character of any candidate goes on past a byte below "0" at a multiple of four.
        while sample[-1:] >= b"0" and (following := file.read(4)):
            sample += following
    return bytes(sample)
