"""Things that a user should be told once, however often they happen."""

import logging
from functools import cache

log = logging.getLogger("shoptalk")


@cache
def say_once(message: str) -> None:
    log.warning(message)
