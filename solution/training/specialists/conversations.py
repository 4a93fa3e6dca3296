"""A corpus that is read once and kept on disk, so that training can draw on it in any order."""

import hashlib
import os
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import IO, Self, overload

import numpy as np
import orjson
from numpy.typing import NDArray

from solution.files.conversations.conversation import Conversation
from solution.methods.specialists.exchange import as_read

# A longer conversation is trained on in parts, which bounds a batch's memory.
_MOST_LINES = 24


class SpooledConversations(Sequence[Conversation]):
    """It takes 24 bytes of memory for each. A slice is another view of the same file."""

    def __init__(self, file: IO[bytes], spans: NDArray[np.int64], digest: str = "") -> None:
        self._file, self._spans, self.digest = file, spans, digest

    @classmethod
    def write(cls, conversations: Iterable[Conversation], file: IO[bytes]) -> Self:
        """Without those of one line, which hold no reply."""
        ends, digest = array("q", [0]), hashlib.sha256()
        for whole in conversations:
            for part in _parts(whole):
                digest.update(stored := orjson.dumps(part))
                ends.append(ends[-1] + file.write(stored))
        file.flush()
        return cls(file, np.column_stack([ends[:-1], ends[1:]]), digest.hexdigest())

    def shuffled(self, seed: int) -> Self:
        spans = np.random.default_rng(seed % 2**32).permutation(self._spans)
        return type(self)(self._file, spans, self.digest)

    def __len__(self) -> int:
        return len(self._spans)

    @overload
    def __getitem__(self, at: int) -> Conversation: ...
    @overload
    def __getitem__(self, at: slice) -> Self: ...
    def __getitem__(self, at: int | slice) -> Conversation | Self:
        if isinstance(at, slice):
            return type(self)(self._file, self._spans[at], self.digest)
        start, end = map(int, self._spans[at])
        return Conversation(**orjson.loads(os.pread(self._file.fileno(), end - start, start)))


def _parts(whole: Conversation) -> Iterable[Conversation]:
    persona, partner = (list(map(as_read, lines)) for lines in (whole.persona, whole.partner))
    for start in range(0, len(whole.texts) - 1, _MOST_LINES - 1):
        end = start + _MOST_LINES
        if end > whole.history:
            yield replace(
                whole,
                texts=list(map(as_read, whole.texts[start:end])),
                speakers=whole.speakers[start:end],
                persona=persona,
                partner=partner,
                history=max(0, whole.history - start),
            )
