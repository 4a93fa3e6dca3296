"""The Python API. Settings are keyword arguments, named as the flags are."""

import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from solution.emotion.task import EMOTION
from solution.errors import InputError, suggest
from solution.multiturn.task import REPLY, SELECT
from solution.persona.task import PERSONA
from solution.runs.family import AnyFamily, Prediction
from solution.runs.loop import run_task
from solution.runs.rescoring import score_predictions
from solution.runs.results import RunResult
from solution.runs.solver import Solver
from solution.shop.answering import Asked
from solution.shop.task import SHOP, ShopSettings
from solution.social.task import JUDGE, SIMULATE

__all__ = ["TASKS", "Assistant", "Prediction", "RunResult", "require_text", "run", "score"]

_FAMILIES: tuple[AnyFamily, ...] = (SHOP, PERSONA, EMOTION, REPLY, SELECT, JUDGE, SIMULATE)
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


class Assistant:
    """A loaded model that answers shopping questions. Close it, or use it in a `with` block."""

    def __init__(self, **settings: Any) -> None:
        self._solver = Solver[Asked].start(SHOP, ShopSettings.load(**settings))
        self._finalizer = weakref.finalize(self, self._solver.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._finalizer()

    def ask(self, question: str, is_multiple_choice: bool | None = None) -> Prediction:
        return self.ask_many([question], is_multiple_choice)[0]

    def ask_many(
        self, questions: Sequence[str], is_multiple_choice: bool | None = None
    ) -> list[Prediction]:
        if isinstance(questions, str):
            raise InputError("ask_many takes a list of questions; use ask for one")
        return self._solver.solve_in_order(
            [Asked(require_text(text), is_multiple_choice) for text in questions]
        )


def require_text(question: object) -> str:
    if not isinstance(question, str) or not question.strip():
        raise InputError(f"a question should be text, but is {question!r}")
    return question


def _family(task: str) -> AnyFamily:
    if task not in TASKS:
        raise InputError(f"no task is called {task}; {suggest(task, TASKS)}")
    return TASKS[task]
