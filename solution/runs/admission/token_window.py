"""How much work an engine of unknown pace is given at once."""

import time
from dataclasses import dataclass

_FIRST_WINDOW, _NARROW_WINDOW, _SMALLEST_WINDOW = 2048.0, 640.0, 128.0
_EARLY, _LATE = 0.2, 0.6  # shares of the deadline


@dataclass(frozen=True, eq=False, slots=True)
class Reservation:
    tokens: int
    wave: int
    entered: float
    seconds: float  # its deadline

    @property
    def share_of_deadline(self) -> float:
        return (time.monotonic() - self.entered) / self.seconds


class TokenWindow:
    """The tokens that a replica may have in flight: more while samples finish early, else half.

    The samples that enter between two halvings are a wave. They are late together, so they halve it once.
    """

    def __init__(self) -> None:
        self._allowed = _FIRST_WINDOW
        self._reservations: set[Reservation] = set()
        self._in_flight = self._peak = self._wave = 0

    def __len__(self) -> int:
        return len(self._reservations)

    def has_room(self, tokens: int) -> bool:
        if self._in_flight + tokens > self._allowed:
            return False
        # New prompts lengthen every step of a long text, so they make way for one that is behind.
        return self._in_flight + tokens <= _NARROW_WINDOW or self._all_are_early()

    def enter(self, tokens: int, seconds: float) -> Reservation:
        reservation = Reservation(tokens, self._wave, time.monotonic(), seconds)
        self._reservations.add(reservation)
        self._in_flight += tokens
        self._peak = max(self._peak, self._in_flight)
        return reservation

    def leave(self, reservation: Reservation) -> None:
        if reservation.wave == self._wave:
            if reservation.share_of_deadline > _LATE:
                self._allowed = max(_SMALLEST_WINDOW, min(self._allowed, self._peak) / 2)
                self._wave, self._peak = self._wave + 1, 0
            elif self._in_flight * 2 > self._allowed and self._all_are_early():
                self._allowed += reservation.tokens / 2
        self._reservations.remove(reservation)
        self._in_flight -= reservation.tokens

    def _all_are_early(self) -> bool:
        return all(reservation.share_of_deadline < _EARLY for reservation in self._reservations)
