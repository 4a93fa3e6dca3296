"""Products' vectors, stored under the digests of their texts, so that only a new text is encoded."""

import hashlib
import io
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from solution.chatbot.catalog import Catalog
from solution.errors import ShoptalkError
from solution.files.stored import write_atomically
from solution.methods.encoder import Encoder
from solution.notices import log
from solution.resources import cache_folder

FORMAT = 2
_EMBEDDED_CHARACTERS = 400
_EMBEDDED_AT_ONCE = 32  # a shopper's query waits behind this many
_SECONDS_BETWEEN_NOTES = 20

Known = dict[bytes, NDArray[np.float16]]


class VectorStore:
    """A file for each feed and encoder: an array of records, each a digest and a vector."""

    def __init__(self, encoder: Encoder, name: str) -> None:
        self.encoder = encoder
        self._folder = cache_folder() / f"catalogs-{FORMAT}" / _short_hash(name.encode())
        self._latest: Known = {}

    def vectors(self, catalog: Catalog, texts: Sequence[str]) -> NDArray[np.float32]:
        file = self._folder / f"{_short_hash(os.fsencode(catalog.path.resolve()))}.npy"
        digests = [_digest(text) for text in texts]
        wanted, known = dict(zip(digests, texts, strict=True)), Known()
        for source in self._sources(file):
            known |= {digest: source[digest] for digest in wanted.keys() & source.keys()}
            if len(known) == len(wanted):
                break
        else:
            known |= self._encoded({d: text for d, text in wanted.items() if d not in known})
            _save(file, known)
        stacked = np.array([known[digest] for digest in digests])
        self._latest = dict(zip(digests, stacked, strict=True))
        return stacked.astype(np.float32)

    def _sources(self, file: Path) -> Iterator[Known]:
        if self._latest:
            yield self._latest
        elif file.exists():
            yield _load(file)
        else:
            yield from map(_load, self._folder.glob("*.npy"))  # the feed may have been renamed

    def _encoded(self, texts: dict[bytes, str]) -> Known:
        digests, known, noted = sorted(texts, key=lambda d: len(texts[d])), Known(), -np.inf
        for start in range(0, len(digests), _EMBEDDED_AT_ONCE):
            if time.monotonic() > noted + _SECONDS_BETWEEN_NOTES:
                noted = time.monotonic()
                log.info("encoding %d new or changed products", len(digests) - start)
            part = digests[start : start + _EMBEDDED_AT_ONCE]
            vectors = self.encoder.embed([texts[digest][:_EMBEDDED_CHARACTERS] for digest in part])
            known.update(zip(part, vectors.astype(np.float16), strict=True))
        return known


def _load(file: Path) -> Known:
    try:
        records = np.load(file)
        return dict(zip(records["digest"].tolist(), records["vector"], strict=True))
    except (OSError, ValueError, EOFError, IndexError):
        log.warning("%s is damaged, so its products are encoded again", file)
        return {}


def _save(file: Path, known: Known) -> None:
    shape: Any = [("digest", "V16"), ("vector", np.float16, len(next(iter(known.values()))))]
    content = io.BytesIO()
    np.save(content, np.array(list(known.items()), dtype=shape))
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            write_atomically(file, content.getvalue())
    except OSError as error:
        raise ShoptalkError(
            f"cannot write {file}: {error.strerror}; set SHOPTALK_CACHE to another folder"
        ) from error


def _digest(text: str) -> bytes:
    embedded = text[:_EMBEDDED_CHARACTERS].encode(errors="replace")
    return hashlib.blake2b(embedded, digest_size=16).digest()


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
