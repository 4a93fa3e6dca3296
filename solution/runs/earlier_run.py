"""Which folder a command goes on with, and which of its answers still stand."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from solution.engine.default_model import LOCAL_DEFAULTS
from solution.engine.launch import engine_spec
from solution.errors import InputError
from solution.notices import say_once
from solution.runs.family import Prediction
from solution.runs.folder import RESULTS, RunFolder
from solution.runs.manifest import Manifest, default_folder, describe_run, differences
from solution.settings import Settings


def has_other_input(folder: RunFolder, manifest: Manifest) -> bool:
    return bool(folder.manifest()["input_sha256"] != manifest["input_sha256"])


def folder_of(manifest: Manifest, settings: Settings) -> RunFolder:
    return RunFolder(settings.out or default_folder(manifest, type(settings)))


def locate_run(task: str, source: Path, settings: Settings) -> tuple[Settings, Manifest, RunFolder]:
    """A run that began with one default model goes on with it, whichever is the default now."""
    spec = engine_spec(settings)
    manifest = describe_run(task, source, settings, spec)

    if not settings.model and spec.model in LOCAL_DEFAULTS:
        for model in dict.fromkeys([spec.model, *LOCAL_DEFAULTS]):
            run = manifest | {"model": model, "settings": manifest["settings"] | {"model": model}}
            if (folder := folder_of(run, settings)).has_run() and folder.manifest()[
                "model"
            ] == model:
                if model != spec.model:
                    say_once(f"{folder.path} goes on with {model}, the model that it began with")
                return settings.model_copy(update={"model": model}), run, folder
    return settings, manifest, folder_of(manifest, settings)


def resumable_predictions(
    folder: RunFolder, manifest: Manifest, settings: Settings
) -> dict[int, Prediction]:
    """What the folder already holds, provided that this command would have given the same."""
    if not folder.has_run():
        return {}
    stored = folder.manifest()
    done = folder.journal.read()
    has_answers = done or (folder.path / RESULTS).exists()
    if has_answers and (changes := differences(stored, manifest, type(settings))):
        may_update = "update" in type(settings).model_fields and has_other_input(folder, manifest)
        fix = (
            ", or --update to reuse its unchanged rows" if may_update and len(changes) == 1 else ""
        )
        raise InputError(
            f"{folder.path} holds another run: {'; '.join(changes)}. Give another --out{fix}"
        )
    return done


def misread_samples(stored_questions: Iterable[Any], questions: Iterable[Any]) -> set[int]:
    """Samples that an earlier release, or another --into, read otherwise, so that its answers are to other questions."""
    try:
        stored = list(stored_questions)
    except (InputError, ValidationError):
        return set()  # nothing to hold them against, and the input's digest is the same
    now = dict(enumerate(questions))
    misread = {n for n, question in enumerate(stored) if question != now.get(n)}
    if misread:
        say_once(
            f"{len(misread)} samples were read otherwise when this run began, and are answered anew"
        )
    return misread
