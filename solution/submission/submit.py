"""`submit`: build a bundle, rehearse it, and project its time against the track's limit."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import Field

from solution.engine.default_model import GPU_MODEL
from solution.engine.hardware.gpus import find_gpus
from solution.engine.hardware.planning import ModelShape, plan_for
from solution.engine.launch import engine_spec
from solution.errors import InputError
from solution.notices import log, say_once
from solution.persona.task import PERSONA
from solution.resources import SAMPLES
from solution.runs.family import AnyFamily
from solution.runs.scorecard import Table
from solution.settings import Settings
from solution.shop.task import SHOP
from solution.submission.bundle import Entry, write_bundle
from solution.submission.findings import answer_findings, time_findings, unchecked_findings
from solution.submission.rehearsal import Rehearsal, failed_rehearsal, rehearse
from solution.submission.tracks import Track, find_track

_REHEARSED = 16
_ONE_OF_EACH_FORM = 5  # with which the shipped sample starts
_UNHURRIED_DEADLINE = 1800.0
# A quantised model's arithmetic depends on what else is in a batch, so a few texts may come out otherwise.
_SHARE_THAT_MAY_DIFFER = 0.15


class SubmitSettings(Settings):
    has_fixed_deadline = True

    gpu: bool = Field(
        False, description="Build for the evaluator's GPUs, with vLLM, whatever this machine has."
    )
    author: list[str] = Field([], description="An AIcrowd user name. Repeatable.")
    phase: int = Field(
        1, ge=1, le=2, description="ShopBench's phase, which sets the deadline and the limits."
    )
    expected_questions: int | None = Field(
        None, gt=0, description="For the budget. Default: as published."
    )
    rehearse_on: Path | None = Field(
        None, description="Questions to rehearse with. Default: the shipped sample."
    )
    examples: Path | None = Field(
        None, description="For ShopBench tracks: labelled questions to draw on."
    )
    corpus: Path | None = Field(None, description="For persona tracks: dialogues to draw on.")
    knowledge: Path | None = Field(None, description="For persona tracks: a knowledge graph.")


def submit(track_name: str, out: Path, given: SubmitSettings) -> Table:
    track = find_track(track_name, given.phase)
    family: AnyFamily = SHOP if track.task == "shop" else PERSONA
    expected = given.expected_questions or track.questions
    settings = _task_settings(family, track, given)
    questions = given.rehearse_on or SAMPLES / ("shop.jsonl" if family is SHOP else "persona.json")
    family.read(questions, settings)
    family.check(settings)
    takes_gpu_requirements = given.gpu or settings.backend == "vllm"
    on_gpus = takes_gpu_requirements or bool(find_gpus())
    gpu = on_gpus if family is SHOP else track.name == "persona-gpu"
    entry = Entry(track, given.phase, given.author, expected, gpu, takes_gpu_requirements)
    size = write_bundle(out, entry, settings, _models(settings, track))
    if changes := _changes_for_this_machine(given, settings.backend):
        log.info("rehearsing without the evaluator's deadline; a large model takes minutes")
        if not (given.limit or given.rehearse_on):
            settings = settings.model_copy(update={"limit": _ONE_OF_EACH_FORM})
    rehearsal = rehearse(out, family, questions, settings, changes)
    _require_same_answers(out, rehearsal, _SHARE_THAT_MAY_DIFFER if takes_gpu_requirements else 0)
    if not changes:
        _require_timely_load(out, rehearsal, track)
    if not given.author:
        say_once("aicrowd.json names no author; give --author NAME before you push")
    if expected is None:
        say_once(
            "this track's size is not published; give --expected-questions to have its limit kept"
        )
    findings = [("size, GB", size / 1e9), *answer_findings(entry, rehearsal)]
    if changes:
        findings += unchecked_findings(settings.backend, bool(find_gpus()))
    else:
        findings += time_findings(entry, rehearsal)
    return Table(f"Submission in {out}", ("figure", "value"), findings)


def _require_same_answers(out: Path, rehearsal: Rehearsal, share_that_may_differ: float) -> None:
    if len(rehearsal.differing) > round(share_that_may_differ * len(rehearsal.outputs)):
        raise failed_rehearsal(
            out,
            rehearsal.log,
            f"it answered samples {rehearsal.differing} unlike a local run; "
            "if this machine is too slow for the deadline, rehearse on a faster one",
        )


def _require_timely_load(out: Path, rehearsal: Rehearsal, track: Track) -> None:
    if track.load_seconds is not None and rehearsal.load_seconds > track.load_seconds:
        raise failed_rehearsal(
            out,
            rehearsal.log,
            f"it took {rehearsal.load_seconds:.0f} s to load, and the evaluator allows "
            f"{track.load_seconds:.0f}; use a smaller model or --corpus, or a faster machine",
        )


def _task_settings(family: AnyFamily, track: Track, given: SubmitSettings) -> Settings:
    if given.gpu:
        given = _for_gpus(track, given)
    spec = engine_spec(given)
    if spec.backend == "openai" and track.name != "persona-api":
        raise InputError(
            "the evaluator has no network, so --backend openai cannot be submitted; use vllm or transformers"
        )
    own = {"gpu", "author", "phase", "expected_questions", "rehearse_on"}
    defaults = {
        "deadline": track.deadline,
        "limit": _REHEARSED,
        "model": spec.model,
        "backend": spec.backend,
    }
    defaults |= (
        {"budget": track.minutes}
        if family is SHOP
        else {"prompt_track": track.name == "persona-api"}
    )
    settings: Settings = family.settings_type.load(
        **defaults | given.model_dump(exclude_unset=True, exclude=own)
    )
    return settings


def _for_gpus(track: Track, given: SubmitSettings) -> SubmitSettings:
    if not track.gpus:
        raise InputError(f"--gpu: the {track.name} track has no GPU; leave it out")
    if given.dtype == "int8":
        raise InputError("--dtype int8 is for CPUs; with --gpu, give a model from `quantize`")
    backend = given.backend or ("openai" if given.base_url else "vllm")
    given = given.model_copy(update={"backend": backend, "model": given.model or GPU_MODEL})
    if backend in ("vllm", "transformers"):
        spec = engine_spec(given)
        # This refuses a model that the evaluator's GPUs could not hold or run.
        plan_for(spec, ModelShape.of(spec.model), track.gpus, here=False)
    return given


def _changes_for_this_machine(given: SubmitSettings, backend: str | None) -> dict[str, Any]:
    """What a GPU bundle's rehearsal must do without. Nothing, on a machine like the evaluator's."""
    if not given.gpu or (find_gpus() and (backend != "vllm" or find_spec("vllm"))):
        return {}
    return dict.fromkeys(("dtype", "tensor_parallel", "replicas")) | {
        "backend": "transformers" if backend == "vllm" else backend,
        "deadline": _UNHURRIED_DEADLINE,
    }


def _models(settings: Settings, track: Track) -> dict[str, str]:
    models = {}
    if track.name != "persona-api" and settings.model:
        models["model"] = settings.model
    if track.task == "shop" and settings.encoder != "none" and not settings.plain:
        models["encoder"] = settings.encoder
        models["multilingual_encoder"] = settings.multilingual_encoder
    return models
