from pathlib import Path

from solution.settings import Settings
from solution.training.sources import Source


def rows_of(file, task=None, **settings):
    source = Source(file=Path(file), task=task, settings=settings)
    return list(source.rows(Settings(encoder="none")))
