"""Shoptalk. The public API is the names below, and those of `solution.social`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from solution.errors import InputError, ShoptalkError

if TYPE_CHECKING:
    from solution.api import Assistant, Prediction, RunResult, run, score

__version__ = "0.3.0"
__all__ = ["Assistant", "InputError", "Prediction", "RunResult", "ShoptalkError", "run", "score"]


def __getattr__(name: str) -> Any:
    # On first use, so that a worker process does not import every task family.
    if name not in __all__:
        raise AttributeError(f"module 'solution' has no attribute {name!r}")
    return getattr(import_module("solution.api"), name)
