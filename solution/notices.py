"""Things that a user should be told once, however often they happen."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("shoptalk")
_said: set[str] = set()
_lock = threading.Lock()
_listeners: dict[int, list[str]] = {}
_MOST_KEPT = 50


def say_once(message: str) -> None:
    with _lock:
        for heard in _listeners.values():
            if message not in heard and len(heard) < _MOST_KEPT:
                heard.append(message)
        if message not in _said:
            _said.add(message)
            log.warning(message)


@contextmanager
def listening() -> Iterator[list[str]]:
    """Collects the notices given meanwhile, also those that an earlier run has printed already."""
    heard: list[str] = []
    with _lock:
        _listeners[id(heard)] = heard
    try:
        yield heard
    finally:
        with _lock:
            del _listeners[id(heard)]
