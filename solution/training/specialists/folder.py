"""A specialist's folder while it is trained: what it is made from, and how far it has got."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from solution.errors import InputError
from solution.files.stored import held_folder, read_versioned, write_json
from solution.methods.specialists.stored import (
    DESCRIPTION,
    TRAINING,
    Description,
    Kind,
    read_description,
    refusing_damage,
)
from solution.training.specialists.settings import SpecialistTraining

_FORMAT = 1
_RECIPE = {"epochs", "learning_rate", "validation", "seed"}


class TrainingFolder:
    def __init__(self, path: Path, recipe: dict[str, Any]) -> None:
        self.path, self.checkpoint = path, path / "checkpoint.safetensors"
        self._manifest: dict[str, Any] = {"format": _FORMAT, "recipe": recipe}
        if (path / TRAINING).exists():
            self._manifest = read_versioned(path / TRAINING, "a training folder", _FORMAT)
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
        with held_folder(path, TRAINING, "training"):
            folder = cls(path, recipe)
            yield folder
            folder.checkpoint.unlink(missing_ok=True)

    def begin(self) -> None:
        write_json(self.path / TRAINING, self._manifest)

    def finished(self, kind: Kind) -> Description | None:
        return read_description(self.path, kind) if (self.path / DESCRIPTION).exists() else None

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
