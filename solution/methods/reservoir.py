"""A random sample of a stream that is too long to hold."""

import random
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def reservoir(items: Iterable[Item], most: int, chance: random.Random) -> tuple[list[Item], int]:
    """Up to `most` of the items, each as likely as another, and how many there were."""
    kept: list[Item] = []
    count = 0
    for count, item in enumerate(items, 1):
        if len(kept) < most:
            kept.append(item)
        elif (place := chance.randrange(count)) < most:
            kept[place] = item
    return kept, count
