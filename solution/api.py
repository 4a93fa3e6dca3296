"""The Python API. Settings are keyword arguments, named as the flags are."""

from pathlib import Path
from typing import Any

from solution.client.assistant import Assistant
from solution.emotion.task import EMOTION
from solution.errors import InputError, suggest
from solution.multiturn.task import REPLY, SELECT
from solution.persona.task import PERSONA
from solution.runs.family import AnyFamily, Prediction
from solution.runs.given_answers import score_predictions
from solution.runs.loop import run_task
from solution.runs.results import RunResult
from solution.shop.task import SHOP
from solution.social.task import JUDGE, SIMULATE
from solution.tables.answer.task import ANSWER
from solution.tables.categorize.task import CATEGORIZE
from solution.tables.extract.task import EXTRACT
from solution.tables.rank.task import RANK
from solution.tables.translate.task import TRANSLATE

__all__ = ["TASKS", "Assistant", "Prediction", "RunResult", "run", "score"]

_FAMILIES: tuple[AnyFamily, ...] = (
    *(SHOP, EXTRACT, CATEGORIZE, RANK, TRANSLATE, ANSWER),
    *(PERSONA, EMOTION, REPLY, SELECT, JUDGE, SIMULATE),
)
TASKS = {family.name: family for family in _FAMILIES}


def run(task: str, file: str | Path, **settings: Any) -> RunResult:
    """Answer a file into a run folder, as `shoptalk TASK FILE` does."""
    family = _family(task)
    return run_task(family, Path(file), family.settings_type.load(**settings))


def score(task: str, file: str | Path, predictions: str | Path, **settings: Any) -> RunResult:
    """Score anyone's answers into a run folder, as `shoptalk score` does."""
    family = _family(task)
    return score_predictions(
        family, Path(file), Path(predictions), family.settings_type.load(**settings)
    )


def _family(task: str) -> AnyFamily:
    if task not in TASKS:
        raise InputError(f"no task is called {task}; {suggest(task, TASKS)}")
    return TASKS[task]
