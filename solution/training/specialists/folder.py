"""A specialist's folder while it is trained: what it is made from, and how far it has got."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from solution.errors import InputError, ShoptalkError
from solution.files.stored import read_versioned, refuse_other_files, write_json
from solution.methods.specialists.stored import (
    DESCRIPTION,
    FORMAT,
    TRAINING,
    Description,
    read_description,
    refusing_damage,
)
from solution.training.specialists.settings import SpecialistTraining

_RECIPE = {"epochs", "learning_rate", "validation", "seed"}


class TrainingFolder:
    def __init__(self, path: Path, recipe: dict[str, Any]) -> None:
        self.path, self.checkpoint = path, path / "checkpoint.safetensors"
        self._manifest: dict[str, Any] = {"format": FORMAT, "recipe": recipe}
        if (path / TRAINING).exists():
            self._manifest = read_versioned(path / TRAINING, "a training folder", FORMAT)
            stored = self._manifest.get("recipe", {})
            if changed := [name for name in recipe if recipe[name] != stored.get(name)]:
                raise InputError(
                    f"{path}: holds a training that differs in its {', '.join(changed)}; "
                    "give another --out"
                )

    @classmethod
    @contextmanager
    def open(
        cls,
        path: Path,
        rows_digest: str,
        description: Description,
        settings: SpecialistTraining,
    ) -> Iterator[Self]:
        recipe = {
            **description.model_dump(mode="json", include={"kind", "base"}),
            "rows": rows_digest,
            "labels": hashlib.sha256("\n".join(description.labels).encode()).hexdigest(),
            **settings.model_dump(mode="json", include=_RECIPE),
        }
        with _held(path):
            folder = cls(path, recipe)
            yield folder
            folder.checkpoint.unlink(missing_ok=True)

    def begin(self) -> None:
        write_json(self.path / TRAINING, self._manifest)

    def finished(self) -> Description | None:
        return read_description(self.path) if (self.path / DESCRIPTION).exists() else None

    def evaluated(self) -> Description | None:
        """Without the checkpoint, the weights that were evaluated are gone."""
        if "evaluated" not in self._manifest or not self.checkpoint.exists():
            self._manifest.pop("evaluated", None)
            return None
        with refusing_damage(self.path):
            return Description.model_validate(self._manifest["evaluated"])

    def keep_evaluation(self, description: Description) -> None:
        self._manifest["evaluated"] = description.model_dump(mode="json")
        self.begin()


@contextmanager
def _held(path: Path) -> Iterator[None]:
    """Against a second training. The lock dies with its process, however that ends."""
    refuse_other_files(path, TRAINING)
    with ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            stack.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"{path}: another training is writing it; give another --out"
            ) from None
        except OSError as error:
            raise InputError(
                f"{path}: {error.strerror}; give --out a folder you can write"
            ) from None
        try:
            yield
        except OSError as error:
            raise ShoptalkError(
                f"{error.filename or path}: {error.strerror or error}; "
                "fix that and run the same command to resume"
            ) from error
