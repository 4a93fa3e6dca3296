"""A run from end to end: read, resume, answer, score, report."""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from solution.engine.launch import engine_spec
from solution.errors import InputError
from solution.runs.family import BUDGET, FALLBACK, AnyFamily, Prediction
from solution.runs.folder import RunFolder
from solution.runs.manifest import Manifest, default_folder, describe_run, differences
from solution.runs.pacing import Budget
from solution.runs.results import RunResult, Timing, finish_run
from solution.runs.solver import Solver
from solution.settings import Settings

Progress = Callable[[int, int], None]  # samples done, samples wanted


def run_task(
    family: AnyFamily, source: Path, settings: Settings, progress: Progress | None = None
) -> RunResult:
    started = time.monotonic()
    settings = family.settings_for(source, settings)
    samples = family.read(source, settings)
    wanted = family.wanted_ids(samples, settings)
    manifest = describe_run(family.name, source, settings, engine_spec(settings))
    folder = RunFolder(settings.out or default_folder(manifest, type(settings)))
    with folder.writing():
        done = resumable_predictions(folder, manifest, settings)
        redone = {n for n in wanted if settings.retry_failed and n in done and _has_failed(done[n])}
        todo = [number for number in wanted if number not in done or number in redone]
        timing = Timing()
        if todo:
            with closing(Solver[Any].start(family, settings)) as solver:
                folder.begin(manifest, samples)
                if redone:
                    done = {number: kept for number, kept in done.items() if number not in redone}
                    folder.journal.rewrite(done.values())
                loaded = time.monotonic()
                if settings.budget:
                    solver.budget = Budget(settings.budget * 60, loaded - started, len(todo))
                    if solver.engine.capabilities.concurrency > 1:
                        # Files come sorted by task, and the first task's cost says little of the rest.
                        random.Random(settings.seed).shuffle(todo)
                questions = ((number, family.question(samples[number])) for number in todo)
                report = progress or (lambda *_: None)
                report(len(wanted) - len(todo), len(wanted))
                for count, prediction in enumerate(solver.solve_all(questions), 1):
                    folder.journal.append(prediction)
                    done[prediction.id] = prediction
                    report(len(wanted) - len(todo) + count, len(wanted))
                waited = solver.waited_seconds
                timing = Timing(loaded - started + waited, time.monotonic() - loaded - waited)
        else:
            folder.begin(folder.manifest(), samples)
        return finish_run(family, folder, _answered(samples, done), settings, timing)


def resumable_predictions(
    folder: RunFolder, manifest: Manifest, settings: Settings
) -> dict[int, Prediction]:
    """What the folder already holds, provided that this command would have given the same."""
    if not folder.has_run():
        return {}
    stored = folder.manifest()
    done = folder.journal.read()
    if done and (changes := differences(stored, manifest, type(settings))):
        raise InputError(
            f"{folder.path} holds another run: {'; '.join(changes)}. Give another --out"
        )
    return done


def _has_failed(prediction: Prediction) -> bool:
    return prediction.status != "ok" or bool({FALLBACK, BUDGET} & set(prediction.marks))


def _answered(samples: Sequence[Any], done: dict[int, Prediction]) -> list[tuple[Any, Prediction]]:
    return [(sample, done[number]) for number, sample in enumerate(samples) if number in done]
