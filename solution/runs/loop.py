"""A run from end to end: read, resume, answer, score, report."""

import random
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from solution.engine.contract import Deadline
from solution.engine.launch import engine_spec
from solution.notices import listening, log
from solution.runs.batches import after_escalating, least_confident, solve_in_batches
from solution.runs.budget import Budget
from solution.runs.family import BUDGET, FALLBACK, AnyFamily, BatchAnswerer, Prediction
from solution.runs.folder import RunFolder
from solution.runs.manifest import Manifest
from solution.runs.overwriting import refuse_overwriting
from solution.runs.provenance import (
    Sitting,
    describe_cpu_sitting,
    describe_sitting,
    refuse_other_weights,
)
from solution.runs.results import RunResult, Timing, finish_run
from solution.runs.resuming import (
    has_other_input,
    locate_run,
    misread_samples,
    resumable_predictions,
)
from solution.runs.reuse import Repeats, carried_over
from solution.runs.solver import Solver
from solution.settings import Settings

Progress = Callable[[int, int], None]  # samples done, samples wanted


def run_task(
    family: AnyFamily, source: Path, settings: Settings, progress: Progress | None = None
) -> RunResult:
    with listening() as heard:
        return _run_task(family, source, settings, progress, heard)


def _run_task(
    family: AnyFamily, source: Path, settings: Settings, progress: Progress | None, heard: list[str]
) -> RunResult:
    started = time.monotonic()
    settings = family.settings_for(source, settings)
    samples = family.read(source, settings)
    plan = family.plan(settings)
    settings, manifest, folder = locate_run(family.name, source, settings, plan)
    if folder.has_run():
        kept = family.kept_settings(folder.manifest()["settings"], settings)
        settings = settings.model_copy(update=kept)
        manifest["settings"] |= kept
    refuse_overwriting(folder, settings, source)
    with folder.writing():
        run = _Run(family, samples, settings, folder, manifest, progress, started)
        if plan.update and folder.has_run() and has_other_input(folder, manifest):
            run.update()
        else:
            run.resume()
        if plan.load_specialist:
            run.ask_specialist(plan.load_specialist)
            run.ask_model(least_confident(run.distinct_predictions(), plan.escalate))
        else:
            run.ask_model()
        return run.finish(source, heard)


class _Run:
    def __init__(
        self,
        family: AnyFamily,
        samples: Sequence[Any],
        settings: Settings,
        folder: RunFolder,
        manifest: Manifest,
        progress: Progress | None,
        started: float,
    ) -> None:
        self._family, self._samples, self._settings = family, samples, settings
        self._folder, self._manifest, self._started = folder, manifest, started
        self._report = progress or (lambda *_: None)
        self._wanted = family.wanted_ids(samples, settings)
        shares = family.plan(settings).shares_answers
        self._repeats = Repeats({n: self._question(n) if shares else n for n in self._wanted})
        self._done: dict[int, Prediction] = {}
        self._sittings: list[Sitting] = []
        self._has_begun = self._has_other_input = self._is_journal_stale = False
        self._seconds_answering = 0.0
        self._answered_at = started

    def resume(self) -> None:
        self._done = resumable_predictions(self._folder, self._manifest, self._settings)
        if self._done:
            self._sittings = self._folder.manifest().get("made_by", [])
            self._forget(misread_samples(self._family, self._folder, self._samples))

    def update(self) -> None:
        """Move the answers of the folder's run to where their questions now stand."""
        stored = self._folder.manifest()
        same_input = self._manifest | {"input_sha256": stored["input_sha256"]}
        earlier = resumable_predictions(self._folder, same_input, self._settings)
        self._done = carried_over(self._family, self._folder, earlier, self._samples)
        self._sittings = stored.get("made_by", []) if self._done else []
        self._manifest["settings"]["deadline"] = stored["settings"]["deadline"]
        self._has_other_input = True
        log.info("%d of %d rows are unchanged", len(self._done), len(self._samples))

    def ask_specialist(self, load: Callable[[], BatchAnswerer[Any]]) -> None:
        if not (todo := self._todo()):
            return
        specialist = load()
        self._begin(describe_cpu_sitting(), todo)
        loaded, minutes = time.monotonic(), self._settings.budget
        due = Deadline(self._started + minutes * 60) if minutes else None
        questions = [(number, self._question(number)) for number in todo]
        self._record(solve_in_batches(specialist, questions, due), todo)
        self._count_time(time.monotonic() - loaded)

    def ask_model(self, escalated: Sequence[Prediction] | None = None) -> None:
        doubted = {prediction.id: prediction for prediction in escalated or ()}
        if not (todo := self._todo() if escalated is None else list(doubted)):
            return
        if doubted:
            log.info("asking the language model about the %d least confident rows", len(doubted))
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
            predictions = solver.solve_all((number, self._question(number)) for number in todo)
            if doubted:
                predictions = (after_escalating(doubted[p.id], p) for p in predictions)
            self._record(([prediction] for prediction in predictions), todo)
            self._count_time(time.monotonic() - loaded - solver.waited_seconds)

    def distinct_predictions(self) -> list[Prediction]:
        return [self._done[number] for number in self._repeats.firsts]

    def finish(self, source: Path, heard: list[str]) -> RunResult:
        if not self._has_begun:
            self._open(self._described() if self._has_other_input else self._folder.manifest())
        self._save_journal()
        answering = self._seconds_answering
        timing = Timing(self._answered_at - self._started - answering, answering)
        answered = [(s, self._done[n]) for n, s in enumerate(self._samples) if n in self._done]
        return finish_run(
            self._family, self._folder, source, answered, self._settings, timing, heard
        )

    def _question(self, number: int) -> Any:
        return self._family.question(self._samples[number])

    def _todo(self) -> list[int]:
        """The first of each question that has no answer, once the repeats of the others have theirs."""
        retries = self._settings.retry_failed
        standing = {n: p for n, p in self._done.items() if not (retries and _has_failed(p))}
        if copies := self._repeats.missing_copies(standing):
            self._done |= {copy.id: copy for copy in copies}
            self._is_journal_stale = True
            standing |= {copy.id: copy for copy in copies}
        return [number for number in self._repeats.firsts if number not in standing]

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
        self._forget({same for number in todo for same in self._repeats.like(number)})
        self._save_journal()

    def _open(self, manifest: Manifest) -> None:
        """The first change to the folder."""
        self._family.before_writing(self._folder.path, self._settings)
        if self._has_other_input:
            self._folder.replace(manifest, self._samples, self._done.values())
        else:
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

    def _record(self, batches: Iterable[Sequence[Prediction]], todo: Sequence[int]) -> None:
        count = len(self._wanted) - sum(len(self._repeats.like(number)) for number in todo)
        self._report(count, len(self._wanted))
        for batch in batches:
            predictions = [same for first in batch for same in self._repeats.with_copies(first)]
            self._folder.journal.append(*predictions)
            for prediction in predictions:
                self._done[prediction.id] = prediction
                self._report(count := count + 1, len(self._wanted))

    def _count_time(self, seconds_answering: float) -> None:
        self._seconds_answering += seconds_answering
        self._answered_at = time.monotonic()


def _has_failed(prediction: Prediction) -> bool:
    return prediction.status != "ok" or bool({FALLBACK, BUDGET} & set(prediction.marks))
