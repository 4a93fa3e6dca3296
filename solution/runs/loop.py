"""A run from end to end: read, resume, answer, score, report."""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from solution.engine.default_model import LOCAL_DEFAULTS
from solution.engine.launch import engine_spec
from solution.errors import InputError
from solution.notices import say_once
from solution.runs.budget import Budget
from solution.runs.family import BUDGET, FALLBACK, AnyFamily, Prediction
from solution.runs.folder import RunFolder
from solution.runs.manifest import Manifest, default_folder, describe_run, differences
from solution.runs.provenance import describe_sitting, refuse_other_weights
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
    settings, manifest, folder = _locate(family.name, source, settings)
    with folder.writing():
        done = resumable_predictions(folder, manifest, settings)
        if done and (misread := _misread(family, folder, samples)):
            done = {number: kept for number, kept in done.items() if number not in misread}
            folder.journal.rewrite(done.values())
        redone = {n for n in wanted if settings.retry_failed and n in done and _has_failed(done[n])}
        todo = [number for number in wanted if number not in done or number in redone]
        timing = Timing()
        if todo:
            with closing(Solver[Any].start(family, settings)) as solver:
                earlier = folder.manifest().get("made_by", []) if done else []
                sitting = describe_sitting(engine_spec(settings), solver.engine.capabilities)
                refuse_other_weights(folder.path, earlier, sitting)
                folder.begin(manifest | {"made_by": [*earlier, sitting]}, samples)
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


def _locate(task: str, source: Path, settings: Settings) -> tuple[Settings, Manifest, RunFolder]:
    """A run that began with one default model goes on with it, whichever is the default now."""
    spec = engine_spec(settings)
    manifest = describe_run(task, source, settings, spec)

    def folder_of(run: Manifest) -> RunFolder:
        return RunFolder(settings.out or default_folder(run, type(settings)))

    if not settings.model and spec.model in LOCAL_DEFAULTS:
        for model in dict.fromkeys([spec.model, *LOCAL_DEFAULTS]):
            run = manifest | {"model": model, "settings": manifest["settings"] | {"model": model}}
            if (folder := folder_of(run)).has_run() and folder.manifest()["model"] == model:
                if model != spec.model:
                    say_once(f"{folder.path} goes on with {model}, the model that it began with")
                return settings.model_copy(update={"model": model}), run, folder
    return settings, manifest, folder_of(manifest)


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


def _misread(family: AnyFamily, folder: RunFolder, samples: Sequence[Any]) -> set[int]:
    """Samples that an earlier release read otherwise, so that its answers are to other questions."""
    try:
        stored = [type(samples[0]).model_validate(row) for row in folder.samples()]
    except (InputError, ValidationError):
        return set()  # nothing to hold them against, and the input's digest is the same
    now = dict(enumerate(map(family.question, samples)))
    misread = {n for n, sample in enumerate(stored) if family.question(sample) != now.get(n)}
    if misread:
        say_once(f"{len(misread)} samples were misread when this run began, and are answered anew")
    return misread


def _has_failed(prediction: Prediction) -> bool:
    return prediction.status != "ok" or bool({FALLBACK, BUDGET} & set(prediction.marks))


def _answered(samples: Sequence[Any], done: dict[int, Prediction]) -> list[tuple[Any, Prediction]]:
    return [(sample, done[number]) for number, sample in enumerate(samples) if number in done]
