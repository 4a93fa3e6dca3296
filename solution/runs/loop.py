"""A run from end to end: read, resume, answer, score, report."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from solution.engine.launch import engine_spec
from solution.notices import listening
from solution.runs.budget import Budget
from solution.runs.earlier_run import (
    locate_run,
    misread_samples,
    resumable_predictions,
)
from solution.runs.family import BUDGET, FALLBACK, AnyFamily, Prediction
from solution.runs.folder import RunFolder
from solution.runs.manifest import Manifest
from solution.runs.overwrite_check import refuse_overwriting
from solution.runs.provenance import (
    Sitting,
    describe_sitting,
    refuse_other_weights,
)
from solution.runs.results import Answered, RunResult, Timing, finish_run
from solution.runs.solver import Solver
from solution.settings import Settings

Progress = Callable[[int, int], None]  # samples done, samples wanted


def run_task(
    family: AnyFamily, source: Path, settings: Settings, progress: Progress | None = None
) -> RunResult:
    started, run_type = time.monotonic(), family.run_type or Run
    with listening() as heard:
        settings = family.settings_for(source, settings)
        samples = family.read(source, settings)
        settings, manifest, folder = run_type.locate(family.name, source, settings)
        if folder.has_run():
            kept = settings.kept_on_resume(folder.manifest()["settings"])
            settings = settings.model_copy(update=kept)
            manifest["settings"] |= kept
        refuse_overwriting(folder, settings, source)
        with folder.writing():
            run = run_type(family, samples, settings, folder, manifest, progress, started)
            run.resume()
            run.answer()
            return run.finish(heard)


class Run:
    """One sitting's work on a run folder, which the caller holds for writing."""

    def __init__(
        self,
        family: AnyFamily,
        samples: Sequence[Any],
        settings: Settings,
        folder: RunFolder,
        manifest: Manifest,
        progress: Progress | None = None,
        started: float = 0.0,
    ) -> None:
        self._family, self._samples, self._settings = family, samples, settings
        self._folder, self._manifest, self._started = folder, manifest, started
        self._report = progress or (lambda *_: None)
        self._wanted = family.wanted_ids(samples, settings)
        self._done: dict[int, Prediction] = {}
        self._sittings: list[Sitting] = []
        self._has_begun = self._is_journal_stale = False
        self._seconds_answering = 0.0
        self._answered_at = started

    @staticmethod
    def locate(task: str, source: Path, settings: Any) -> tuple[Settings, Manifest, RunFolder]:
        return locate_run(task, source, settings)

    def resume(self) -> None:
        self._done = resumable_predictions(self._folder, self._manifest, self._settings)
        if self._done:
            self._sittings = self._folder.manifest().get("made_by", [])
            questions = map(self._family.question, self._samples)
            self._forget(misread_samples(self._stored_questions(), questions))

    def answer(self) -> None:
        if todo := self._todo():
            with self._asking_model(todo) as predictions:
                self._record([prediction] for prediction in predictions)

    def adopt(self, predictions: Mapping[int, Prediction]) -> None:
        """Take answers that were made elsewhere."""
        resumable_predictions(self._folder, self._manifest, self._settings)  # refuses another run
        self._open(self._manifest)
        self._done = {number: predictions[number] for number in self._wanted}
        self._is_journal_stale = True

    def finish(self, heard: Sequence[str]) -> RunResult:
        if not self._has_begun:
            self._open(self._folder.manifest())
        self._save_journal()
        answering = self._seconds_answering
        timing = Timing(self._answered_at - self._started - answering, answering)
        answered = [(s, self._done[n]) for n, s in enumerate(self._samples) if n in self._done]
        final = self._delivered(answered)
        return finish_run(
            self._family, self._folder, answered, final, self._settings, timing, heard
        )

    def _delivered(self, answered: Answered) -> Answered:
        """The answers that the user takes away."""
        return answered

    @contextmanager
    def _asking_model(self, todo: list[int]) -> Iterator[Iterator[Prediction]]:
        settings = self._settings
        with closing(Solver[Any].start(self._family, settings)) as solver:
            self._manifest["settings"]["deadline"] = solver.settings.deadline
            self._begin(describe_sitting(engine_spec(settings), solver.engine.capabilities), todo)
            loaded = time.monotonic()
            if settings.budget:
                solver.budget = Budget(settings.budget * 60, loaded - self._started, len(todo))
                if solver.engine.capabilities.concurrency > 1:
                    # Files come sorted by task, and the first task's cost says little of the rest.
                    random.Random(settings.seed).shuffle(todo)
            todo.sort(key=lambda number: solver.answerer.prefix_key(self._question(number)))
            yield solver.solve_all((number, self._question(number)) for number in todo)
            self._count_time(time.monotonic() - loaded - solver.waited_seconds)

    def _question(self, number: int) -> Any:
        return self._family.question(self._samples[number])

    def _stored_questions(self) -> Iterator[Any]:
        parse = type(self._samples[0]).model_validate
        return (self._family.question(parse(row)) for row in self._folder.stream_samples())

    def _standing(self) -> dict[int, Prediction]:
        retries = self._settings.retry_failed
        return {n: p for n, p in self._done.items() if not (retries and _has_failed(p))}

    def _todo(self) -> list[int]:
        standing = self._standing()
        return [number for number in self._wanted if number not in standing]

    def _described(self) -> Manifest:
        return self._manifest | {"made_by": self._sittings}

    def _begin(self, sitting: Sitting, todo: Sequence[int]) -> None:
        """Called once all has loaded, so that a run that cannot start changes nothing."""
        refuse_other_weights(self._folder.path, self._sittings, sitting)
        self._sittings = [*self._sittings, sitting]
        if self._has_begun:
            self._folder.write_manifest(self._described())
        else:
            self._open(self._described())
        self._forget(set(todo))
        self._save_journal()

    def _open(self, manifest: Manifest) -> None:
        """The first change to the folder."""
        self._save_journal()  # first: new samples must not stand beside answers to misread ones
        self._folder.begin(manifest, self._samples)
        self._has_begun = True

    def _save_journal(self) -> None:
        if self._is_journal_stale:
            self._folder.journal.rewrite(self._done.values())
        self._is_journal_stale = False

    def _forget(self, numbers: set[int]) -> None:
        if numbers & self._done.keys():
            self._done = {n: kept for n, kept in self._done.items() if n not in numbers}
            self._is_journal_stale = True

    def _record(self, batches: Iterable[Sequence[Prediction]]) -> None:
        count = sum(number in self._done for number in self._wanted)
        self._report(count, len(self._wanted))
        for predictions in batches:
            self._folder.journal.append(*predictions)
            for prediction in predictions:
                self._done[prediction.id] = prediction
                self._report(count := count + 1, len(self._wanted))

    def _count_time(self, seconds_answering: float) -> None:
        self._seconds_answering += seconds_answering
        self._answered_at = time.monotonic()


def _has_failed(prediction: Prediction) -> bool:
    return prediction.status != "ok" or bool({FALLBACK, BUDGET} & set(prediction.marks))
