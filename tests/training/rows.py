from pathlib import Path

from solution.settings import Settings
from solution.training.sources import RecipeSource


def rows_of(file, task=None, **settings):
    source = RecipeSource(file=Path(file), task=task, settings=settings)
    return list(source.rows(Settings(encoder="none")))
