"""The errors that users see. Each is one line that names the cause and the fix."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class ShoptalkError(Exception):
    """A failure that the user can act on."""

    exit_code = 1


class InputError(ShoptalkError, ValueError):
    """Bad input or usage."""

    exit_code = 2


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: its near matches, or else all the names."""
    names = sorted(known)
    near = difflib.get_close_matches(name, names, n=3)
    return f"did you mean {' or '.join(near)}?" if near else f"choose from {', '.join(names)}"


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit in one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ShoptalkError(
            f'{error.name} is not installed: run `pip install ".[{extra}]"` in the Shoptalk checkout'
        ) from error
