"""A run writes over no file that it reads."""

import os
from collections.abc import Iterator
from pathlib import Path

from solution.errors import InputError
from solution.runs.folder import RunFolder
from solution.settings import Settings


def refuse_overwriting(folder: RunFolder, settings: Settings, *inputs: Path) -> None:
    read = [*(("the input", path) for path in inputs), *_files_named(settings)]
    for name, path in read:
        if any(_is_same_file(path, own) for own in folder.files()):
            raise InputError(
                f"{path}: is {name}, and the run would write over it; copy it out of "
                f"{folder.path}, or give another --out"
            )
    if export := getattr(settings, "export", None):
        for name, path in [*read, *(("a file of the run", own) for own in folder.files())]:
            if _is_same_file(export, path):
                raise InputError(f"--export {export}: is {name}; give another name")


def _files_named(settings: Settings) -> Iterator[tuple[str, Path]]:
    for name, value in settings:
        for path in value if isinstance(value, list) else [value]:
            if isinstance(path, Path) and name not in ("out", "export"):
                yield f"the file of --{name.replace('_', '-')}", path


def _is_same_file(first: Path, second: Path) -> bool:
    """Resolved first, since nodir/../in.csv does not exist until nodir is made."""
    first, second = Path(os.path.realpath(first)), Path(os.path.realpath(second))
    return first.samefile(second) if first.exists() and second.exists() else first == second
