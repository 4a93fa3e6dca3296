"""Options that hold numbered lists of their own, in the same style."""

from collections.abc import Sequence
from dataclasses import dataclass

_MOST_ITEMS = 300


@dataclass(frozen=True, slots=True)
class Item:
    number: int
    style: tuple[str, bool]
    start: int
    text_start: int
    maybe_decimal: bool  # "2.5 inch" may be item 2, but it cannot open a list or skip numbers
    letter: str = ""


@dataclass(frozen=True, slots=True)
class _Reading:
    outer: tuple[Item, ...]
    inner: int = 0  # the last number of the list that is open inside the last option
    announced: int = 0  # how many of the inner lists follow a colon

    @property
    def merit(self) -> tuple[int, int]:
        """An option that is missed can never be chosen, so more of them are better."""
        return self.announced, len(self.outer)


def outer_list(text: str, items: list[Item], run: list[Item], asides: Sequence[int]) -> list[Item]:
    """`run` read again with its neighbours: in 0 1 2 1 2 3, the first 1 and 2 are inside option 0.

    `asides` are where lists of rules or notes start. An inner list counts from 1, and has a
    single item only if no 2 follows.
    """
    end = min((start for start in asides if start > run[-1].start), default=len(text))
    alike = [item for item in items if item.style == run[0].style and item.start < end]
    first = alike.index(run[0])
    while first and is_next_line(text, alike[first - 1], alike[first]):
        first -= 1
    if not len(run) < len(alike) - first <= _MOST_ITEMS:
        return run
    readings = [_Reading((alike[first],))]
    for item in alike[first + 1 :]:
        follows_colon = text[max(0, item.start - 8) : item.start].rstrip().endswith((":", "："))
        best: dict[tuple[int, int], _Reading] = {}
        for reading in (new for old in readings for new in _extended(old, item, follows_colon)):
            state = reading.outer[-1].number, reading.inner
            if state not in best or reading.merit > best[state].merit:
                best[state] = reading
        readings = list(best.values())
    whole = [reading for reading in readings if reading.inner != 1 and len(reading.outer) > 1]
    return list(max(whole, key=lambda reading: reading.merit).outer) if whole else run


def is_next_line(text: str, item: Item, later: Item) -> bool:
    return text.find("\n", item.text_start) + 1 == later.start > 0


def _extended(reading: _Reading, item: Item, follows_colon: bool) -> list[_Reading]:
    ways = []
    if item.number == reading.inner + 1 or (item.number == 1 and follows_colon):
        announced = reading.announced + (follows_colon and item.number == 1)
        ways.append(_Reading(reading.outer, item.number, announced))
    if item.number == reading.outer[-1].number + 1 and (reading.inner, item.number) != (1, 2):
        ways.append(_Reading((*reading.outer, item), 0, reading.announced))
    return ways
