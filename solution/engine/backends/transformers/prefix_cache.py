"""Keys and values of prompts already read, so that a later prompt reads only what is new."""

from collections import OrderedDict, deque
from typing import Any

from transformers import DynamicCache

from solution.engine.prompting.tokenising import common_prefix_length

Ids = tuple[int, ...]

_OPENING_TOKENS = 3072
_RECENT_PROMPTS = 2


class PrefixCache:
    """Keeps the openings that many prompts share, and the whole of the last few prompts."""

    def __init__(self) -> None:
        self._openings: OrderedDict[Ids, Any] = OrderedDict()
        self._recent: deque[tuple[Ids, Any]] = deque(maxlen=_RECENT_PROMPTS)

    def start_of(self, ids: Ids) -> Any:
        """A new cache that holds as much of the start of `ids` as is known."""
        known = [*self._openings.items(), *self._recent]
        lengths = [common_prefix_length(ids, other) for other, _ in known]
        if not any(lengths):
            return DynamicCache()
        return _first(known[lengths.index(max(lengths))][1], max(lengths))

    def keep(self, ids: Ids, shared: int, cache: Any) -> None:
        """`cache` starts with as much of `ids` as it has read; `shared` tokens are the opening."""
        ids = ids[: cache.get_seq_length()]
        if not ids:
            return
        if opening := ids[:shared]:
            if opening not in self._openings:
                self._openings[opening] = _first(cache, len(opening))
            self._openings.move_to_end(opening)
        while len(self._openings) > 1 and sum(map(len, self._openings)) > _OPENING_TOKENS:
            self._openings.popitem(last=False)
        if self._recent and ids[: len(self._recent[-1][0])] == self._recent[-1][0]:
            self._recent.pop()
        self._recent.append((ids, _first(cache, len(ids))))


def _first(cache: Any, length: int) -> Any:
    return DynamicCache(
        [(layer.keys[..., :length, :], layer.values[..., :length, :]) for layer in cache.layers]
    )
