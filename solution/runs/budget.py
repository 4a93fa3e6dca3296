"""The time of a whole run, shared out among its samples."""

import threading
import time
from collections import Counter
from dataclasses import dataclass
from enum import IntEnum

from solution.engine.contract import Deadline

_SMOOTHING = 0.01
# Kept back for scoring, writing the report, and estimates that prove too low.
_RESERVED_SHARE = 0.03
_RESERVED_SECONDS = 4.0
# The first samples may be the dearest, so none is hurried while the rest keep this much of their share.
_KEPT_SHARE = 0.8
# Extra work stops when the mean cost is this much of a sample's share: dearer tasks may come later.
_SLACK_BELOW = 1 / 3


class Effort(IntEnum):
    FIXED_FALLBACK = -1  # no work
    CHEAP = 0  # no model
    HURRIED = 1
    FULL = 2


class _SharedClock:
    """Shares each moment among the samples in flight at that moment, so charges sum to the wall time."""

    def __init__(self) -> None:
        self.users = 0
        self._reading = self._read_at = 0.0

    def enter(self) -> float:
        return self._read(1)

    def leave(self, entered: float) -> float:
        return self._read(-1) - entered

    def _read(self, joining: int) -> float:
        now = time.monotonic()
        if self.users:
            self._reading += (now - self._read_at) / self.users
        self.users, self._read_at = self.users + joining, now
        return self._reading


@dataclass(frozen=True, slots=True)
class Grant:
    """What one sample may spend."""

    effort: Effort
    seconds: float = float("inf")
    entered: float = 0.0
    entered_cheap: float = 0.0
    has_slack: bool = True


class Budget:
    """Chooses for each sample the most effort that all the remaining ones could also have.

    A sample calls `begin`, `has_cheap_answer` and `finish`, in that order.
    """

    def __init__(self, seconds: float, spent: float, samples: int) -> None:
        self._reserve = seconds * _RESERVED_SHARE + min(_RESERVED_SECONDS, seconds / 16)
        self._end = Deadline.after(seconds - self._reserve - spent)
        self._even_share = self._end.left / max(samples, 1)
        self._waiting = samples
        self._costs: dict[Effort, float] = {}
        self._counts: Counter[Effort] = Counter()
        self._running: Counter[Effort] = Counter()
        self._clock, self._cheap_clock = _SharedClock(), _SharedClock()
        self._saved = 0.0
        self._lock = threading.Lock()

    @property
    def spare_seconds(self) -> float:
        """What is left after cheap answers to all the remaining samples."""
        return self._left_after_cheap_answers(self._waiting)

    def begin(self) -> Grant:
        with self._lock:
            effort = self._choose()
            unfinished = self._waiting + self._running.total()
            share = min(self._even_share, self._end.left / unfinished) if unfinished else 0.0
            has_slack = self._cost(Effort.FULL) <= _SLACK_BELOW * share
            self._waiting = max(0, self._waiting - 1)
            self._running[effort] += 1
            # Cheap answers overlap the model's work, so `spare_seconds` may be far too careful.
            seconds = max(self.spare_seconds, self._end.left / 2)
            if effort <= Effort.CHEAP:
                seconds = float("inf")
            return Grant(effort, seconds, self._clock.enter(), self._cheap_clock.enter(), has_slack)

    def has_cheap_answer(self, grant: Grant) -> None:
        with self._lock:
            seconds = self._cheap_clock.leave(grant.entered_cheap)
            if grant.effort >= Effort.CHEAP:
                self._record(Effort.CHEAP, seconds)

    def finish(self, grant: Grant) -> None:
        with self._lock:
            self._running[grant.effort] -= 1
            seconds = self._clock.leave(grant.entered)
            if grant.effort > Effort.CHEAP:
                self._record(grant.effort, seconds)

    def _choose(self) -> Effort:
        # The samples in flight are half done, on average.
        promised = sum(count * self._cost(effort) for effort, count in self._running.items()) / 2
        left = self._end.left - promised
        allowance = left / max(self._waiting, 1)
        full, hurried, cheap = map(self._cost, (Effort.FULL, Effort.HURRIED, Effort.CHEAP))
        is_spent = self._left_after_cheap_answers(0) <= 0
        may_borrow = allowance >= _KEPT_SHARE * self._even_share and full <= left / 2
        if left > 0 and not is_spent and (full <= allowance or may_borrow):
            return Effort.FULL
        # Saving up spreads the model over the whole run, whose tasks may come in blocks.
        self._saved = max(0.0, self._saved + allowance - cheap)
        if hurried < min(self._saved, self.spare_seconds - promised):
            self._saved = min(self._saved - hurried, hurried)
            return Effort.HURRIED
        # Nothing can fix a budget that loading used up, so then cheap answers are kept.
        is_overrun = is_spent and self._waiting * cheap > self._reserve / 4
        return Effort.FIXED_FALLBACK if is_overrun and self._even_share else Effort.CHEAP

    def _left_after_cheap_answers(self, more: int) -> float:
        """Those in hand count too, since they queue for the encoder."""
        return self._end.left - 1.5 * (self._cheap_clock.users + more) * self._cost(Effort.CHEAP)

    def _cost(self, effort: Effort) -> float:
        guess = self._cost(Effort.FULL) / 2 if effort is Effort.HURRIED else 0.0
        return self._costs.get(effort, guess)

    def _record(self, effort: Effort, seconds: float) -> None:
        self._counts[effort] += 1
        known = self._costs.get(effort, seconds)
        weight = max(_SMOOTHING, 1 / self._counts[effort])
        self._costs[effort] = known + weight * (seconds - known)
