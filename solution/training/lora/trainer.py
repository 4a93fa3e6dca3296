"""One process's share of a training."""

import sys
from typing import Any

import torch
import transformers
from accelerate.utils import gather_object

from solution.engine.backends.transformers.loader import best_device
from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import quieten_libraries
from solution.notices import log
from solution.training.lora.adapted_model import adapted_model
from solution.training.lora.callbacks import Pacing, ScoringCallback, TrainingLog
from solution.training.lora.heap import KeptHeap
from solution.training.lora.job import CHECKPOINTS, Job, last_checkpoint
from solution.training.lora.memory import cpu_bytes
from solution.training.lora.packing import (
    Pack,
    as_inputs,
    keeps_apart,
    loss_of,
    mask_dtype,
    packs_of,
    summed_loss,
    tokens_in,
)
from solution.training.lora.settings import DEFAULT_LENGTH


class _Trainer(transformers.Trainer):
    loss_is_scaled_for_ga = False
    examples_a_pack = 1.0

    def compute_loss(self, model: Any, inputs: dict[str, torch.Tensor], **_: Any) -> torch.Tensor:
        return summed_loss(model, inputs, mask_dtype(self.model)) / self.examples_a_pack


def fit(job: Job) -> None:
    quieten_libraries()
    settings, processes = job.settings, job.layout.processes
    transformers.set_seed(settings.seed)
    model = adapted_model(job.model, job.layout, settings).eval()
    length = settings.context_length or DEFAULT_LENGTH
    most = max(1, settings.batch_size // processes) if keeps_apart(model, length) else 1
    training, validation = (
        packs_of(examples, length, most, on_cpu=model.device.type == "cpu")
        for examples in (job.training, job.validation)
    )
    tokens = sum(map(tokens_in, training))
    log.info("an epoch is %d examples, packed into %d tokens", len(job.training), tokens)
    examples_a_pack = len(job.training) / len(training)
    packs_an_update = max(1, round(settings.batch_size / examples_a_pack / processes))
    arguments = _arguments(job, packs_an_update)
    record = TrainingLog(job, arguments)
    scoring, pacing = ScoringCallback(job, model, record), Pacing(job.due)
    trainer = _Trainer(
        model, arguments, lambda packs: as_inputs(*packs), training, callbacks=[pacing, scoring]
    )
    if job.layout.dtype == "int8":
        planned = cpu_bytes(ModelShape.of(job.model), job.layout, settings) / processes
        trainer.add_callback(KeptHeap(planned))
    trainer.examples_a_pack, trainer.model_accepts_loss_kwargs = examples_a_pack, False
    if "loss_before" not in record.manifest:
        scoring.score_untuned()
        record.update(loss_before=_mean_loss(model, validation, arguments))
    checkpoint = last_checkpoint(job.out)
    steps = trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint)).global_step
    if steps < trainer.state.max_steps:
        return
    results = {
        "training lessons": len(job.training),
        "validation lessons": len(job.validation),
        "updates": steps,
        "resumed from": checkpoint.name if checkpoint else "the start",
        "validation loss before": record.manifest["loss_before"],
        "validation loss after": _mean_loss(model.eval(), validation, arguments),
    }
    record.update(results=results | scoring.finish(steps))


def _mean_loss(model: Any, packs: list[Pack], arguments: Any) -> float | None:
    own = packs[arguments.process_index :: arguments.world_size]
    total = sum(gather_object([loss_of(model, pack) for pack in own]))
    return total / sum(map(len, packs)) if packs else None


def _arguments(job: Job, packs_an_update: int) -> Any:
    settings, layout = job.settings, job.layout
    on_mps = best_device() == "mps" and layout.processes == 1 and layout.dtype != "int8"
    return transformers.TrainingArguments(
        output_dir=str(job.out / CHECKPOINTS),
        per_device_train_batch_size=1,
        gradient_accumulation_steps=packs_an_update,
        num_train_epochs=settings.epochs,
        max_steps=settings.max_steps or -1,
        learning_rate=settings.learning_rate,
        warmup_steps=0.05,
        bf16=bool(layout.gpus) and layout.dtype == "bfloat16",
        fp16=bool(layout.gpus) and layout.dtype == "float16",
        use_cpu=not (layout.gpus or on_mps),
        ddp_find_unused_parameters=False,
        remove_unused_columns=False,
        save_steps=settings.save_steps,
        save_total_limit=2,
        logging_steps=10,
        disable_tqdm=not sys.stderr.isatty(),
        dataloader_pin_memory=bool(layout.gpus),
        report_to="none",
        seed=settings.seed,
    )
