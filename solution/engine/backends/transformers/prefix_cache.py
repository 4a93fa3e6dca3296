"""The KV cache of prompts already computed, so that a later prompt computes only what is new."""

from collections import abc
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from solution.engine.backends.transformers.kv_cache import NO_SLOTS, KVPool, Slots

SHARED_TOKENS = 3072
_RECENT_PROMPTS = 128


@dataclass(frozen=True, eq=False, slots=True)
class _Entry:
    ids: NDArray[np.int64]
    slots: Slots

    def common_length(self, ids: NDArray[np.int64]) -> int:
        length = min(len(ids), len(self.ids))
        differing = (ids[:length] != self.ids[:length]).nonzero()[0]
        return int(differing[0]) if len(differing) else length


class PrefixCache:
    """Prefixes that many prompts share outlast the recent prompts, which go when room is needed."""

    def __init__(self, pool: KVPool) -> None:
        self._pool = pool
        self._shared: list[_Entry] = []
        self._recent: list[_Entry] = []

    @property
    def shared_slots(self) -> list[Slots]:
        return [entry.slots for entry in self._shared]

    def longest(self, tokens: abc.Sequence[int]) -> Slots:
        """The slots of as much of the start of `tokens` as is known."""
        ids = np.array(tokens)
        known = (e.slots[: e.common_length(ids)] for e in (*self._shared, *self._recent))
        return max(known, key=len, default=NO_SLOTS)

    def keep(self, tokens: abc.Sequence[int], slots: Slots, shared: int) -> None:
        ids = np.array(tokens)
        if shared:
            self._add(self._shared, ids[:shared], slots[:shared])
        while (
            len(self._shared) > 1 and len(np.unique(np.hstack(self.shared_slots))) > SHARED_TOKENS
        ):
            self._pool.release(self._shared.pop(0).slots)
        self._add(self._recent, ids, slots)
        while max(len(self._recent), len(self._shared)) > _RECENT_PROMPTS:
            self._pool.release(max(self._recent, self._shared, key=len).pop(0).slots)

    def clear(self) -> None:
        for entries in (self._shared, self._recent):
            while entries:
                self._pool.release(entries.pop().slots)

    def evict_down_to(self, tokens: int) -> None:
        while self._recent and self._pool.used > tokens:
            self._pool.release(self._recent.pop(0).slots)

    def _add(self, entries: list[_Entry], ids: NDArray[np.int64], slots: Slots) -> None:
        """An entry that the new one starts with has nothing left to add."""
        new = _Entry(ids, self._pool.hold(slots))
        for entry in [e for e in entries if e.common_length(ids) == len(e.ids)]:
            entries.remove(entry)
            self._pool.release(entry.slots)
        entries.append(new)
