"""Things that a user should be told once, however often they happen."""

import logging
import threading

log = logging.getLogger("shoptalk")
_said: set[str] = set()
_lock = threading.Lock()


def say_once(message: str) -> None:
    with _lock:
        if message not in _said:
            _said.add(message)
            log.warning(message)
