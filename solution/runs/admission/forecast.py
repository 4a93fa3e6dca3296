"""When the samples in flight will finish, on an engine that times its own steps.

Samples in flight share their steps, but not their tokens. So one takes the time of its steps, and
of every token that is computed meanwhile. Recent samples show how many of each to expect.
"""

import time
from collections import deque
from dataclasses import dataclass
from statistics import fmean

from solution.engine.contract import Pace
from solution.methods.meter import Meter

CHARACTERS_A_TOKEN = 3
_RECENT_SAMPLES = 6
_SHARE_OF_DEADLINE = 0.85
# A batch is full once its tokens take this many times as long as its steps. More would only wait.
_FULL_BATCH = 6
# A long deadline can afford more: this share of what it has beyond these seconds.
_HARMLESS_WAIT, _TIGHT_SECONDS = 0.3, 12.5
# Of the deadline. Tokens are forecast poorly where one kind of sample follows another.
_MOST_QUEUED = 0.3
# Until a sample has ended they are a guess, and a method of several calls takes five times that.
_MOST_QUEUED_AT_FIRST = 0.1
_USUAL_SHARE_OF_CAP = 0.5


@dataclass(frozen=True, slots=True)
class _Work:
    characters: float
    tokens: float
    steps: int


_UNTIL_KNOWN = _Work(characters=0, tokens=150, steps=100)


@dataclass(slots=True)
class _Flight:
    characters: int
    token_seconds: float
    entered: float
    due: float
    finish: float


class Forecast:
    def __init__(self, pace: Pace, replicas: int) -> None:
        self._pace, self._replicas = pace, replicas
        self._recent: deque[_Work] = deque(maxlen=_RECENT_SAMPLES)
        self._flights: dict[Meter, _Flight] = {}

    def has_room(self, characters: int, seconds: float) -> bool:
        new = self._plan(characters, seconds)
        queued = sum(flight.token_seconds for flight in self._flights.values())
        steps = fmean(work.steps for work in self._recent or [_UNTIL_KNOWN])
        harmless = _HARMLESS_WAIT * (seconds - _TIGHT_SECONDS)
        if queued > max(_FULL_BATCH * steps * self._pace.step_seconds, harmless):
            return False
        most_queued = _MOST_QUEUED if self._recent else _MOST_QUEUED_AT_FIRST
        if queued + new.token_seconds > most_queued * seconds:
            return False
        return new.finish <= new.due and all(
            self._finish_of(meter) + new.token_seconds <= flight.due
            for meter, flight in self._flights.items()
        )

    def enter(self, meter: Meter, characters: int, seconds: float) -> None:
        new = self._plan(characters, seconds)
        for flight in self._flights.values():
            flight.finish += new.token_seconds
        self._flights[meter] = new

    def leave(self, meter: Meter) -> None:
        flight = self._flights.pop(meter)
        if meter.pace:
            self._pace = meter.pace
            self._recent.append(_Work(flight.characters, meter.computed_tokens, meter.steps))

    def _plan(self, characters: int, seconds: float) -> _Flight:
        recent, now = self._recent or [_UNTIL_KNOWN], time.monotonic()
        usual = fmean(work.tokens for work in recent)
        longer = (characters - fmean(work.characters for work in recent)) / CHARACTERS_A_TOKEN
        # Recent samples may have found most of their text in the cache, and this one may not.
        tokens = max(usual + longer, usual / 2, characters / CHARACTERS_A_TOKEN)
        own = tokens * self._pace.token_seconds / self._replicas
        steps = max(work.steps for work in recent) * self._pace.step_seconds
        finish = now + steps + own + self._backlog(now)
        return _Flight(characters, own, now, now + _SHARE_OF_DEADLINE * seconds, finish)

    def _backlog(self, now: float) -> float:
        return sum(
            flight.token_seconds * max(0.0, flight.finish - now) / (flight.finish - flight.entered)
            for flight in self._flights.values()
        )

    def _finish_of(self, meter: Meter) -> float:
        """Later than was planned, for one that has overrun or has begun a long text."""
        flight, now = self._flights[meter], time.monotonic()
        finish = flight.finish if now < flight.finish else now + (now - flight.entered) / 2
        if generation := meter.generation:
            started, cap = generation
            # Its tokens come one a step, and steps are as slow as the batch makes them.
            step = self._pace.step_seconds + len(self._flights) * self._pace.token_seconds
            finish = max(finish, started + _USUAL_SHARE_OF_CAP * cap * step + self._backlog(now))
        return finish
