"""A recipe: what to train on, how much of each source, and what must stay unseen."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from solution.api import TASKS
from solution.errors import InputError
from solution.files.records import describe_invalid
from solution.files.text import read_toml
from solution.runs.scorecard import Table
from solution.settings import Settings
from solution.training.download import fetch
from solution.training.lora.settings import LoraSettings
from solution.training.sources import FileKind, RecipeSource


class TrainingRecipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal[1] = 1
    source: list[RecipeSource] = Field(min_length=1)
    test: list[RecipeSource] = []
    training: dict[str, Any] = {}  # flags of `train lora`

    @field_validator("test", mode="before")
    @classmethod
    def _names_as_sources(cls, given: Any) -> Any:
        is_list = isinstance(given, list)
        return [{"file": t} if isinstance(t, str) else t for t in given] if is_list else given

    @classmethod
    def of_files(cls, paths: Sequence[Path], task: FileKind | None) -> Self:
        """The recipe among the files, with the others as further sources."""
        recipes = [path for path in paths if path.suffix.lower() == ".toml"]
        if len(recipes) > 1:
            raise InputError(f"{recipes[1]}: is a second recipe; name its sources in the first")
        plain = [RecipeSource(file=path, task=task) for path in paths if path not in recipes]
        if not recipes:
            return cls(source=plain)
        recipe = cls._read(recipes[0])
        return recipe.model_copy(update={"source": recipe.source + plain})

    def fetch(self, settings: Settings) -> None:
        fetch((s.download for s in (*self.source, *self.test) if s.download), settings)

    @classmethod
    def _read(cls, path: Path) -> Self:
        try:
            recipe = cls.model_validate(read_toml(path))
        except ValidationError as error:
            raise InputError(f"{path}: {describe_invalid(error)}") from None
        sources = {
            name: [_anchored(source, path.parent) for source in getattr(recipe, name)]
            for name in ("source", "test")
        }
        own = [source.file for part in sources.values() for source in part if not source.download]
        if missing := [file for file in own if not file.exists()]:
            raise InputError(
                f"{path}: names files that are missing: {', '.join(map(str, missing))}"
            )
        training = LoraSettings.anchored(recipe.training, path.parent)
        return recipe.model_copy(update={**sources, "training": training})


def fetch_recipe(path: Path, given: Settings) -> Table:
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path}: is not a recipe; give a .toml file")
    recipe = TrainingRecipe.of_files([path], None)
    recipe.fetch(LoraSettings.load(**recipe.training | given.model_dump(exclude_unset=True)))
    files = [source.file for source in (*recipe.source, *recipe.test) if source.download]
    sizes = [(str(file), file.stat().st_size / 1e6) for file in files]
    return Table(f"Downloads of {path}", ("file", "MB"), sizes)


def _anchored(source: RecipeSource, folder: Path) -> RecipeSource:
    settings = TASKS.get(source.task or "", TASKS["shop"]).settings_type
    file = source.file if source.download else folder / source.file.expanduser()
    return source.model_copy(
        update={"file": file, "settings": settings.anchored(source.settings, folder)}
    )
