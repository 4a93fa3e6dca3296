"""`train lora`: fine-tuning with PEFT, in 4 bits on CUDA."""

import contextlib
import random
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from solution.engine.default_model import SMALL_MODEL
from solution.engine.hub import load_pretrained, quieten_libraries
from solution.errors import InputError, import_extra
from solution.files.stored import read_versioned, refuse_other_files, sha256_of, write_json
from solution.runs.scorecard import Table
from solution.settings import Settings
from solution.training.encoding import IGNORED, encode_examples
from solution.training.training_examples import FileKind, TrainingExample, read_training_examples

FORMAT = 1
_MANIFEST = "training.json"
_GPU_MODEL = "Qwen/Qwen2.5-7B-Instruct"
_MOST_VALIDATION_ROWS = 500
_DEFAULT_LENGTH = 1024


class LoraSettings(Settings):
    task: FileKind | None = Field(None, description="What the files hold. Default: as they look.")
    epochs: float = Field(1.0, gt=0, description="Passes over the training rows.")
    max_steps: int | None = Field(None, gt=0, description="Stop after this many updates.")
    batch_size: int = Field(8, gt=0, description="Examples in an update.")
    learning_rate: float = Field(2e-4, gt=0, description="The peak learning rate.")
    rank: int = Field(16, gt=0, description="The adapter's rank.")
    validation: float = Field(
        0.05, ge=0, lt=1, description="The share of rows held out, 500 at most."
    )
    save_steps: int = Field(50, gt=0, description="Updates between checkpoints.")


def train_lora(sources: Sequence[Path], out: Path, settings: LoraSettings) -> Table:
    rows = [
        row
        for path in sources
        for row in read_training_examples(
            path, settings.templates, settings.task, encoding=settings.encoding
        )
    ]
    random.Random(settings.seed).shuffle(rows)
    rows = rows[: settings.limit]
    held_out = min(
        _MOST_VALIDATION_ROWS,
        len(rows) - 1,
        max(round(len(rows) * settings.validation), settings.validation > 0),
    )
    manifest = _open_folder(sources, out, settings)
    if "results" not in manifest:
        validation, training = (
            [example for row in part for example in row]
            for part in (rows[:held_out], rows[held_out:])
        )
        # The trainer prints its logs, and standard output is for the results.
        with contextlib.redirect_stdout(sys.stderr):
            _train(training, validation, out, settings, manifest)
        shutil.rmtree(out / "checkpoints", ignore_errors=True)
    return Table(f"Adapter in {out}", ("figure", "value"), list(manifest["results"].items()))


def _open_folder(sources: Sequence[Path], out: Path, settings: LoraSettings) -> dict[str, Any]:
    refuse_other_files(out, _MANIFEST)
    recipe = (
        settings.model_dump(mode="json", exclude={"save_steps"}, exclude_defaults=True)
        | settings.digests()
    )
    recipe["input"] = [sha256_of(path) for path in sources]
    if not (out / _MANIFEST).exists():
        return {"format": FORMAT, "recipe": recipe}
    stored = read_versioned(out / _MANIFEST, "a training folder", FORMAT)
    if changed := [
        name for name in recipe | stored["recipe"] if recipe.get(name) != stored["recipe"].get(name)
    ]:
        raise InputError(
            f"{out} holds a training with another {', '.join(changed)}; give another --out"
        )
    return stored


def _train(
    training: list[TrainingExample],
    validation: list[TrainingExample],
    out: Path,
    settings: LoraSettings,
    manifest: dict[str, Any],
) -> None:
    import transformers

    quieten_libraries()
    transformers.set_seed(settings.seed)
    model, tokenizer = _adapted_model(settings)
    length = settings.context_length or _DEFAULT_LENGTH
    trainer = transformers.Trainer(
        model,
        transformers.TrainingArguments(output_dir=str(out / "checkpoints"), **_arguments(settings)),
        _answer_only,
        train_dataset=encode_examples(training, tokenizer, length),
        eval_dataset=encode_examples(validation, tokenizer, length),
    )
    # Average within each example, so that a one-token label has as much say as a sentence.
    trainer.model_accepts_loss_kwargs = False
    if "loss_before" not in manifest:
        manifest["loss_before"] = trainer.evaluate()["eval_loss"] if validation else None
        write_json(out / _MANIFEST, manifest)
    checkpoint = _last_whole_checkpoint(out / "checkpoints")
    steps = trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint)).global_step
    model.save_pretrained(out)
    manifest["results"] = {
        "training lessons": len(training),
        "validation lessons": len(validation),
        "updates": steps,
        "resumed from": checkpoint.name if checkpoint else "the start",
        "validation loss before": manifest["loss_before"],
        "validation loss after": trainer.evaluate()["eval_loss"] if validation else None,
    }
    write_json(out / _MANIFEST, manifest)


def _answer_only(examples: list[dict[str, list[int]]]) -> dict[str, Any]:
    """Logits over a whole prompt would take more memory than the model, and none of them has a loss."""
    import torch

    [example] = examples
    kept = 1 + sum(label != IGNORED for label in example["labels"])
    labels = torch.tensor([example["labels"][-kept:]])
    return {
        "input_ids": torch.tensor([example["input_ids"]]),
        "labels": labels,
        "logits_to_keep": kept,
    }


def _adapted_model(settings: LoraSettings) -> tuple[Any, Any]:
    import torch
    import transformers

    from solution.engine.backends.transformers.loading import best_dtype

    peft = import_extra("peft", "train")
    on_cuda = torch.cuda.is_available()
    name = settings.model or (_GPU_MODEL if on_cuda else SMALL_MODEL)
    options: dict[str, Any] = {"dtype": best_dtype("cpu")}
    if on_cuda:
        import_extra("bitsandbytes", "qlora")
        four_bits = transformers.BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=best_dtype("cuda")
        )
        options = {
            "dtype": best_dtype("cuda"),
            "quantization_config": four_bits,
            "device_map": "auto",
        }
    tokenizer = load_pretrained(transformers.AutoTokenizer.from_pretrained, name)
    model = load_pretrained(transformers.AutoModelForCausalLM.from_pretrained, name, **options)
    if on_cuda:
        model = peft.prepare_model_for_kbit_training(model)
    config = peft.LoraConfig(
        r=settings.rank,
        lora_alpha=2 * settings.rank,
        target_modules="all-linear",
        task_type="CAUSAL_LM",
    )
    return peft.get_peft_model(model, config), tokenizer


def _arguments(settings: LoraSettings) -> dict[str, Any]:
    import torch

    from solution.engine.backends.transformers.loading import best_device, best_dtype

    device = best_device()
    return {
        # One example at a time wastes nothing on padding.
        "per_device_train_batch_size": 1,
        "per_device_eval_batch_size": 1,
        "gradient_accumulation_steps": settings.batch_size,
        "num_train_epochs": settings.epochs,
        "max_steps": settings.max_steps or -1,
        "learning_rate": settings.learning_rate,
        "warmup_steps": 0.05,
        "bf16": device == "cuda" and best_dtype(device) == torch.bfloat16,
        "fp16": device == "cuda" and best_dtype(device) == torch.float16,
        "use_cpu": device == "cpu",
        "save_steps": settings.save_steps,
        "save_total_limit": 2,
        "logging_steps": 10,
        "prediction_loss_only": True,
        "disable_tqdm": not sys.stderr.isatty(),
        "dataloader_pin_memory": device == "cuda",
        "report_to": "none",
        "seed": settings.seed,
    }


def _last_whole_checkpoint(folder: Path) -> Path | None:
    """The trainer writes its state last, so a checkpoint without one was cut off."""
    whole = [
        state.parent
        for state in folder.glob("checkpoint-*/trainer_state.json")
        if state.stat().st_size
    ]
    return max(whole, key=lambda path: int(path.name.rpartition("-")[2]), default=None)
