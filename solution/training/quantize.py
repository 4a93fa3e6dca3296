"""`quantize`: symmetric 4-bit GPTQ through llm-compressor, calibrated on the user's own prompts."""

import contextlib
import os
import random
import shutil
import sys
from pathlib import Path

from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import load_pretrained, quieten_libraries
from solution.errors import InputError, import_extra
from solution.files.stored import refuse_other_files
from solution.runs.scorecard import Table
from solution.runs.training_rows import TrainingExample
from solution.settings import Settings
from solution.shop import tuned_weights
from solution.shop.evaluation.files import read_shop
from solution.shop.prompts import ShopPrompts
from solution.shop.routing.router import route
from solution.templates import Templates
from solution.training.encoding import ExampleEncoder
from solution.training.scoring import ScoredFile, scores_table, warn_of_falls
from solution.training.sources import Source

_GROUP_SIZES = (128, 64, 32)
_DEFAULT_PROMPTS = 256
_DEFAULT_LENGTH = 1024


def quantize(source: Path, out: Path, settings: Settings, score_on: Path | None) -> list[Table]:
    if settings.model is None:
        raise InputError(
            "--model is missing: name the unquantised model, or a folder from `train merge`"
        )
    scored = ScoredFile(score_on, settings) if score_on else None
    tables = [_quantize(settings.model, _calibration_rows(source, settings), out, settings)]
    if (Path(settings.model) / tuned_weights.FILE_NAME).is_file():
        shutil.copy(Path(settings.model) / tuned_weights.FILE_NAME, out)
    if scored:
        before, after = scored.score_model(settings.model), scored.score_model(str(out))
        warn_of_falls("in 4 bits", after, before)
        cost = {kind: after[kind] - before[kind] for kind in before}
        rows = [("before", before), ("in 4 bits", after), ("difference", cost)]
        tables.append(scores_table(f"Scores on {score_on}", rows))
    return tables


def _calibration_rows(path: Path, settings: Settings) -> list[TrainingExample]:
    """Shopping questions need no answers for this."""
    rows = [row.examples[-1] for row in Source(file=path).rows(settings) if row.examples]
    if not rows:
        prompts = ShopPrompts(Templates(settings.templates))
        asked = (
            route(s.input_field, s.is_multiple_choice) for s in read_shop(path, settings.encoding)
        )
        rows = [TrainingExample(prompts.main(question), "", False) for question in asked]
    count = min(len(rows), settings.limit or _DEFAULT_PROMPTS)
    return random.Random(settings.seed).sample(rows, count)


def _quantize(name: str, rows: list[TrainingExample], out: Path, settings: Settings) -> Table:
    refuse_other_files(out)
    # Its logger takes hold of standard output when it is imported, and writes three lines a layer.
    os.environ.setdefault("LLM_COMPRESSOR_LOG_LEVEL", "ERROR")
    with contextlib.redirect_stdout(sys.stderr):
        llmcompressor = import_extra("llmcompressor", "quantize")
    group_size = _group_size(name)
    import torch
    from datasets import Dataset
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from solution.engine.backends.transformers.loading import best_device, best_dtype

    quieten_libraries()
    tokenizer = load_pretrained(AutoTokenizer.from_pretrained, name)
    model = load_pretrained(AutoModelForCausalLM.from_pretrained, name)
    stored_dtype = model.dtype
    if best_dtype(best_device()) == torch.float32:  # this CPU would emulate 16 bits, 8 times slower
        model.float()
    length = settings.context_length or _DEFAULT_LENGTH
    encoded = map(ExampleEncoder(tokenizer, length).encode, rows)
    prompts = Dataset.from_list(
        [{"input_ids": [*e.prompt, *e.answer], "attention_mask": [1] * len(e)} for e in encoded]
    )
    weights = {
        "num_bits": 4,
        "type": "int",
        "symmetric": True,
        "strategy": "group",
        "group_size": group_size,
    }
    # Static ordering has the accuracy of desc_act without its index, which vLLM no longer takes.
    recipe = import_extra("llmcompressor.modifiers.gptq", "quantize").GPTQModifier(
        config_groups={"linear": {"targets": ["Linear"], "weights": weights}},
        ignore=["lm_head"],
        actorder="static",
    )
    with contextlib.redirect_stdout(sys.stderr):
        llmcompressor.oneshot(
            model=model,
            processor=tokenizer,
            dataset=prompts,
            recipe=recipe,
            max_seq_length=length,
            num_calibration_samples=len(rows),
        )
        model.to(stored_dtype).save_pretrained(out, save_compressed=True)
        tokenizer.save_pretrained(out)
    megabytes = round(sum(path.stat().st_size for path in out.glob("*.safetensors")) / 1e6)
    figures = [
        ("calibration prompts", len(rows)),
        ("group size", group_size),
        ("weights, MB", megabytes),
    ]
    return Table(f"4-bit model in {out}", ("figure", "value"), figures)


def _group_size(model: str) -> int:
    shape = ModelShape.of(model)
    if shape.quantisation:
        raise InputError(f"{model} is quantised already; give the original model")
    if shape.expert_parameters or shape.has_towers:
        part = "experts, which" if shape.expert_parameters else "a vision or audio tower, which"
        raise InputError(f"{model} has {part} this cannot quantise; choose a dense text model")
    widths = (shape.width, shape.inner_width, shape.heads * shape.head_width)
    for size in _GROUP_SIZES:
        if not any(width % size for width in widths):
            return size
    raise InputError(
        f"{model} has layers of width {widths}, which no group of 32 weights divides; choose another model"
    )
