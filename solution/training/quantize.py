"""`quantize`: symmetric 4-bit GPTQ through llm-compressor, calibrated on the user's own prompts."""

import contextlib
import os
import random
import sys
from pathlib import Path

from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import load_pretrained, quieten_libraries
from solution.errors import InputError, import_extra
from solution.files.stored import refuse_other_files
from solution.runs.scorecard import Table
from solution.settings import Settings
from solution.training.encoding import encode_examples
from solution.training.training_examples import read_training_examples

_GROUP_SIZES = (128, 64, 32)
_DEFAULT_PROMPTS = 256
_DEFAULT_LENGTH = 1024


def quantize(source: Path, out: Path, settings: Settings) -> Table:
    if settings.model is None:
        raise InputError(
            "--model is missing: name the unquantised model, or a folder from `train merge`"
        )
    rows = read_training_examples(
        source, settings.templates, need_answers=False, encoding=settings.encoding
    )
    rows = random.Random(settings.seed).sample(
        rows, min(len(rows), settings.limit or _DEFAULT_PROMPTS)
    )
    refuse_other_files(out)
    # Its logger takes hold of standard output when it is imported, and writes three lines a layer.
    os.environ.setdefault("LLM_COMPRESSOR_LOG_LEVEL", "ERROR")
    with contextlib.redirect_stdout(sys.stderr):
        llmcompressor = import_extra("llmcompressor", "quantize")
    group_size = _group_size(settings.model)
    from datasets import Dataset
    from transformers import AutoModelForCausalLM, AutoTokenizer

    quieten_libraries()
    tokenizer = load_pretrained(AutoTokenizer.from_pretrained, settings.model)
    model = load_pretrained(AutoModelForCausalLM.from_pretrained, settings.model)
    length = settings.context_length or _DEFAULT_LENGTH
    prompts = Dataset.from_list(
        encode_examples((row[0] for row in rows), tokenizer, length)
    ).remove_columns("labels")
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
        model.save_pretrained(out, save_compressed=True)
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
    widths = (shape.width, shape.inner_width, shape.heads * shape.head_width)
    for size in _GROUP_SIZES:
        if not any(width % size for width in widths):
            return size
    raise InputError(
        f"{model} has layers of width {widths}, which no group of 32 weights divides; choose another model"
    )
