"""From files or a recipe to an adapter's folder. The same command resumes."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from solution.engine.contract import Deadline
from solution.engine.default_model import SMALL_MODEL
from solution.engine.hardware.gpus import find_gpus
from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import load_pretrained, quieten_libraries
from solution.errors import InputError, ShoptalkError, import_extra
from solution.files.stored import read_versioned, refuse_other_files, sha256_of, write_json
from solution.notices import log
from solution.runs.scorecard import Table
from solution.training.capacity import require_disk
from solution.training.example_tokens import ExampleEncoder
from solution.training.lora.job import CHECKPOINTS, FORMAT, MANIFEST, Job, last_checkpoint
from solution.training.lora.launcher import claim_gpus, launch, lay_out
from solution.training.lora.memory import disk_bytes
from solution.training.lora.settings import DEFAULT_LENGTH, MAY_CHANGE, LoraSettings
from solution.training.mixture import mix
from solution.training.recipe import TrainingRecipe
from solution.training.scoring import ScoredFile, scores_table
from solution.training.sources import RecipeSource

_GPU_MODEL = "Qwen/Qwen2.5-7B-Instruct"
# training.json keeps the names that it was released with.
_SHOWN_AS = {"training lessons": "training examples", "validation lessons": "validation examples"}


def train_lora(files: Sequence[Path], out: Path, settings: LoraSettings) -> list[Table]:
    recipe = TrainingRecipe.of_files(files, settings.task)
    settings = LoraSettings.load(**recipe.training | settings.model_dump(exclude_unset=True))
    recipe.fetch(settings)
    manifest = _open_folder(files, recipe, out, settings)
    if "results" not in manifest:
        job = _prepare(recipe, out, settings, manifest)
        write_json(out / MANIFEST, manifest)
        launch(job)
        manifest = job.manifest()
        if "results" not in manifest:
            raise ShoptalkError(
                f"--budget is spent; the same command resumes from {last_checkpoint(out)}, "
                "which --adapter takes meanwhile"
            )
        shutil.rmtree(out / CHECKPOINTS, ignore_errors=True)
    figures = [(_SHOWN_AS.get(name, name), value) for name, value in manifest["results"].items()]
    figures += [(f"rows left out: {why}", n) for why, n in manifest.get("left_out", {}).items()]
    tables = [Table(f"Adapter in {out}", ("figure", "value"), figures)]
    if scores := manifest.get("scores"):
        rows = [(f"update {step}" if int(step) else "untuned", s) for step, s in scores.items()]
        tables.append(scores_table(f"Scores on {settings.score_on}", rows))
    return tables


def _prepare(
    recipe: TrainingRecipe, out: Path, settings: LoraSettings, manifest: dict[str, Any]
) -> Job:
    due = Deadline.after(settings.budget * 60) if settings.budget else None
    scored = ScoredFile(settings.score_on, settings) if settings.score_on else None
    gpus = find_gpus()
    model = settings.model or (_GPU_MODEL if gpus else SMALL_MODEL)
    shape = ModelShape.of(model)
    layout = lay_out(shape, gpus, settings)
    require_disk("training", disk_bytes(shape, settings), out)
    claim_gpus(layout, gpus)
    import_extra("peft", "train")
    from transformers import AutoTokenizer

    quieten_libraries()
    tokenizer = load_pretrained(AutoTokenizer.from_pretrained, model)
    encoder = ExampleEncoder(tokenizer, settings.context_length or DEFAULT_LENGTH)
    unseen = filter(None, [settings.score_on, *settings.test])
    tests = recipe.test + [RecipeSource(file=path, task="shop") for path in unseen]
    mixture = mix(recipe.source, tests, settings, settings.validation, encoder.fits)
    manifest["left_out"] = mixture.left_out
    for cause, count in mixture.left_out.items():
        log.info("%d rows are left out, because %s", count, cause)
    training, validation = (
        [encoder.encode(example) for row in rows for example in row.examples]
        for rows in (mixture.training, mixture.validation)
    )
    out.mkdir(parents=True, exist_ok=True)
    return Job(model, settings, layout, out, training, validation, scored, due)


def _open_folder(
    files: Sequence[Path], recipe: TrainingRecipe, out: Path, settings: LoraSettings
) -> dict[str, Any]:
    refuse_other_files(out, MANIFEST)
    made_from = settings.model_dump(mode="json", exclude=MAY_CHANGE, exclude_defaults=True)
    made_from |= settings.digests()
    named = (source.file for source in (*recipe.source, *recipe.test) if source.file not in files)
    made_from["input"] = [sha256_of(path) for path in (*files, *named)]
    if not (out / MANIFEST).exists():
        return {"format": FORMAT, "recipe": made_from}
    stored = read_versioned(out / MANIFEST, "a training folder", FORMAT)
    before = {name: value for name, value in stored["recipe"].items() if name not in MAY_CHANGE}
    if changed := [name for name in made_from | before if made_from.get(name) != before.get(name)]:
        raise InputError(
            f"{out} holds a training with another {', '.join(changed)}; give another --out"
        )
    return stored
