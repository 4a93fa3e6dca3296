"""What one sample has taken of the engine so far."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from solution.engine.contract import Pace, Usage


class Meter:
    def __init__(self, whole: "Meter | None" = None) -> None:
        """`whole` is the sample's, where this one counts a part of it."""
        self._whole = whole
        self.prompt_tokens = self.generated_tokens = self.computed_tokens = self.steps = 0
        self.pace: Pace | None = None
        self.generation: tuple[float, int] | None = None  # the one under way: its start and its cap
        self._lock = threading.Lock()

    @contextmanager
    def generating(self, max_tokens: int) -> Iterator[None]:
        self.generation = time.monotonic(), max_tokens
        try:
            yield
        finally:
            self.generation = None

    def add_call(self, usages: Iterable[Usage | None]) -> None:
        known = [usage for usage in usages if usage]
        with self._lock:
            for usage in known:
                self.prompt_tokens += usage.prompt_tokens
                self.generated_tokens += usage.generated_tokens
                self.computed_tokens += usage.computed_tokens
                self.pace = usage.pace
            self.steps += max((usage.steps for usage in known), default=0)
        if self._whole:
            self._whole.add_call(known)

    def tokens(self) -> dict[str, int]:
        counts = {"prompt": self.prompt_tokens, "generated": self.generated_tokens}
        return counts | ({"computed": self.computed_tokens} if self.pace else {})
