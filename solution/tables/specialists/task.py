"""What `extract` and `categorize` share: a specialist's flags, its run, and the columns that it adds."""

import random
import time
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import Field

from solution.engine.contract import Deadline
from solution.files.tables.cells import free_names
from solution.methods.specialists import Description, read_description
from solution.methods.specialists.confidence import most_confident_half
from solution.methods.specialists.stored import Kind
from solution.notices import log
from solution.runs.earlier_run import folder_of
from solution.runs.family import Question
from solution.runs.folder import RunFolder
from solution.runs.manifest import Manifest, describe_run
from solution.runs.provenance import describe_cpu_sitting
from solution.settings import MayChange, Settings
from solution.tables.rows import Answered
from solution.tables.run import TableRun
from solution.tables.settings import FillingSettings
from solution.tables.specialists.batches import BatchAnswerer, solve_in_batches
from solution.tables.specialists.escalation import Escalation, EscalationSettings, escalated
from solution.tables.task import TableTask


class SpecialistSettings(FillingSettings, EscalationSettings):
    specialist: Path | None = Field(
        None, description="A folder from `train`, which answers in place of the language model."
    )
    sample: Annotated[int | None, MayChange] = Field(
        None, gt=0, description="Answer only N products, drawn at random by --seed."
    )

    def described(self, kind: Kind) -> Description | None:
        return read_description(self.specialist, kind) if self.specialist else None


class SpecialistRun(TableRun):
    _family: "SpecialistTask[Any, Any]"
    _settings: SpecialistSettings

    @staticmethod
    def locate(task: str, source: Path, settings: Any) -> tuple[Settings, Manifest, RunFolder]:
        """A specialist that escalates nothing needs no language model."""
        if settings.escalate or not settings.specialist:
            return TableRun.locate(task, source, settings)
        manifest = describe_run(task, source, settings, None) | {"model": str(settings.specialist)}
        return settings, manifest, folder_of(manifest, settings)

    def answer(self) -> None:
        if self._settings.specialist is None:
            super().answer()
            return
        if todo := self._todo():
            self._ask_specialist(self._settings.specialist, todo)
        firsts = (self._done[number] for number in self._repeats.firsts)
        if doubted := Escalation(self._settings.escalate).of_table(firsts):
            log.info("asking the language model about the %d least confident rows", len(doubted))
            with self._asking_model(list(doubted)) as second_opinions:
                self._record([prediction] for prediction in escalated(doubted, second_opinions))

    def _ask_specialist(self, folder: Path, todo: Sequence[int]) -> None:
        specialist = self._family.specialist(folder, self._settings)
        self._begin(describe_cpu_sitting(), todo)
        loaded, minutes = time.monotonic(), self._settings.budget
        due = Deadline(self._started + minutes * 60) if minutes else None
        self._record(solve_in_batches(specialist, [(n, self._question(n)) for n in todo], due))
        self._count_time(time.monotonic() - loaded)


Options = TypeVar("Options", bound=SpecialistSettings)


class SpecialistTask(TableTask[Question, Options], Generic[Question, Options]):
    run_type = SpecialistRun

    @abstractmethod
    def specialist(self, folder: Path, settings: Options) -> BatchAnswerer[Question]: ...

    def chosen(self, products: list[int], settings: Options) -> list[int]:
        """A larger --sample holds every smaller one, so a run can be extended."""
        if settings.sample:
            random.Random(settings.seed).shuffle(products)
        return sorted(products[: settings.sample])[: settings.limit]


def confidence_columns(
    answered: Answered[Any], names: Sequence[str], taken: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """Those of the details called `names` that any row has."""
    given = [name for name in names if any(name in p.details for _, p in answered)]
    columns = dict(zip(free_names(given, taken), given, strict=True))
    return [{column: p.details.get(name) for column, name in columns.items()} for _, p in answered]


def confident_half(answered: Answered[Any]) -> list[int]:
    """The places of the more confident half of the rows, if all have a confidence."""
    confidences: list[Any] = [p.details.get("confidence") for _, p in answered]
    if len(answered) < 2 or not all(isinstance(c, int | float) for c in confidences):
        return []
    return most_confident_half(confidences)
