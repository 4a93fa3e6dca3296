"""Work that may improve an answer, and that the sample can do without."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from solution.engine.contract import EngineError
from solution.methods.model import Model
from solution.methods.pace import has_time_for

Opinion = TypeVar("Opinion")

UNCHECKED = "unchecked"  # a second opinion had no time, or failed

_SHARE_OF_TIME = 0.9  # so that a late one does not make the sample late


def second_opinion(model: Model, seconds: float, ask: Callable[[Model], Opinion]) -> Opinion | None:
    """None, and a mark, unless both the deadline and the run's budget have room for `seconds`."""
    if model.has_slack and not model.hurried and has_time_for(model, seconds):
        # Its marks count only if it does: a failed one leaves the first opinion whole.
        in_time = replace(model.within(_SHARE_OF_TIME * model.deadline.left), marks=set())
        with suppress(EngineError):
            opinion = ask(in_time)
            model.marks.update(in_time.marks)
            return opinion
    model.marks.add(UNCHECKED)
    return None
