"""Fitting work to time: the budget of a whole run, and the tokens in flight at once."""

import threading
from enum import IntEnum

from solution.engine.contract import Deadline

_SMOOTHING = 0.1
# Kept back for scoring, writing the report, and estimates that prove too low.
_RESERVED_SHARE = 0.03
_RESERVED_SECONDS = 4.0


class Effort(IntEnum):
    CHEAP = 0  # no model
    HURRIED = 1
    FULL = 2


class Budget:
    """Chooses for each sample the most effort that all the remaining ones could also have."""

    def __init__(self, seconds: float, spent: float, samples: int) -> None:
        reserve = seconds * _RESERVED_SHARE + min(_RESERVED_SECONDS, seconds / 8)
        self._end = Deadline.after(seconds - reserve - spent)
        self._remaining = samples
        self._costs: dict[Effort, float] = {}
        self._saved = 0.0
        self._counts = dict.fromkeys(Effort, 0)
        self._lock = threading.Lock()

    @property
    def spare_seconds(self) -> float:
        """What is left after cheap answers to all the remaining samples."""
        return self._end.left - 1.5 * self._remaining * self._costs.get(Effort.CHEAP, 0.0)

    def next_effort(self) -> Effort:
        with self._lock:
            spare = self.spare_seconds
            allowance = self._end.left / max(self._remaining, 1)
            self._remaining = max(0, self._remaining - 1)
            full = self._costs.get(Effort.FULL, 0.0)
            hurried = self._costs.get(Effort.HURRIED, full / 2)
            if spare > 0 and full <= min(allowance, spare):
                return Effort.FULL
            # Saving up spreads the model over the whole run, whose tasks may come in blocks.
            self._saved += allowance - self._costs.get(Effort.CHEAP, 0.0)
            if hurried < min(self._saved, spare):
                self._saved = min(self._saved - hurried, hurried)
                return Effort.HURRIED
            return Effort.CHEAP

    def record(self, effort: Effort, seconds: float) -> None:
        """`seconds` is the sample's share of the wall clock."""
        with self._lock:
            self._counts[effort] += 1
            known = self._costs.get(effort, seconds)
            weight = max(_SMOOTHING, 1 / self._counts[effort])
            self._costs[effort] = known + weight * (seconds - known)


class TokenWindow:
    """The tokens that a replica may have in flight: more while samples finish early, else half."""

    def __init__(self) -> None:
        self._allowed = 1024.0
        self._in_flight = 0

    def has_room(self, tokens: int) -> bool:
        return self._in_flight + tokens <= self._allowed

    def enter(self, tokens: int) -> None:
        self._in_flight += tokens

    def leave(self, tokens: int, share_of_deadline: float) -> None:
        if share_of_deadline > 0.6:
            self._allowed = min(self._allowed, self._in_flight / 2)
        elif share_of_deadline < 0.3 and self._in_flight * 2 > self._allowed:
            self._allowed += tokens / 2
        self._in_flight -= tokens
