"""Keeping a fault in our own handling of one sample from costing the others."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from solution.engine.contract import EngineError
from solution.errors import ShoptalkError, first_line

Item = TypeVar("Item")
Result = TypeVar("Result")


def describe_fault(error: Exception) -> str:
    is_explained = isinstance(error, EngineError | ShoptalkError)
    return first_line(error) if is_explained else f"{type(error).__name__}: {first_line(error)}"


def leaving_out_faults(
    work: Callable[[Sequence[Item]], Result], items: Sequence[Item]
) -> tuple[Result | None, dict[int, str]]:
    """`work` on the items that it can take, if any, and the fault of each other one by its place.

    A `ShoptalkError` or an `OSError` is no item's fault, and is raised.
    """

    def attempt(places: Sequence[int]) -> tuple[Result | None, str | None]:
        try:
            return work([items[place] for place in places]), None
        except (ShoptalkError, OSError):
            raise
        except Exception as error:
            return None, describe_fault(error)

    def culprits(places: range, fault: str | None) -> dict[int, str]:
        if fault is None or len(places) < 2:
            return dict.fromkeys(places, fault) if fault else {}
        first, second = places[: len(places) // 2], places[len(places) // 2 :]
        return culprits(first, attempt(first)[1]) | culprits(second, attempt(second)[1])

    everything = range(len(items))
    result, fault = attempt(everything)
    if fault is None:
        return result, {}
    faults = culprits(everything, fault)
    sound = [place for place in everything if place not in faults]
    result, fault = attempt(sound) if sound else (None, None)
    return result, (dict.fromkeys(sound, fault) if fault else {}) | faults
