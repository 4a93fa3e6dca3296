"""Loading a causal model onto whatever hardware is there."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from solution.engine.backends.transformers.cpu_speedups import speed_up
from solution.engine.backends.transformers.int8_layers import Int8Linear
from solution.engine.backends.transformers.int8_model import convert_layers, use_int8
from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import load_pretrained
from solution.errors import InputError, import_extra

INT8 = "int8"


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def best_dtype(device: str) -> torch.dtype:
    if device == "cuda":
        # `is_bf16_supported` counts emulation, and so says yes on a T4.
        return torch.bfloat16 if torch.cuda.get_device_capability()[0] >= 8 else torch.float16
    if device == "mps":
        return torch.float16
    # Without these instructions a processor emulates 16-bit floats, slower than it runs 32-bit ones.
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def load_causal_model(name: str, dtype_name: str | None = None, adapter: Path | None = None) -> Any:
    device = best_device()
    is_open = dtype_name is None and device == "cpu"
    if dtype_name == INT8 or (is_open and ModelShape.of(name).suits_int8):
        return _load_in_int8(name, adapter)
    model: Any = load_pretrained(
        AutoModelForCausalLM.from_pretrained,
        name,
        dtype=getattr(torch, dtype_name) if dtype_name else best_dtype(device),
        device_map="auto" if device == "cuda" else device,
    )
    quantised = getattr(model, "hf_quantizer", None) is not None
    if adapter is not None:
        adapted = _with_adapter(model, adapter)
        model = adapted.get_base_model() if quantised else adapted.merge_and_unload()
    if device == "cpu" and model.dtype == best_dtype(device) == torch.bfloat16 and not quantised:
        speed_up(model)
    return model.eval()


def number_format(model: Any) -> dict[str, str]:
    in_int8 = any(isinstance(module, Int8Linear) for module in model.modules())
    quantiser = getattr(model, "hf_quantizer", None)
    about = {"dtype": INT8 if in_int8 else str(model.dtype).removeprefix("torch.")}
    method = quantiser and quantiser.quantization_config.quant_method
    return about | ({"quantisation": getattr(method, "value", method)} if method else {})


def _load_in_int8(name: str, adapter: Path | None) -> Any:
    if ModelShape.of(name).quantisation:
        raise InputError(f"--dtype int8: {name} is quantised already; leave --dtype out")
    load = partial(load_pretrained, AutoModelForCausalLM.from_pretrained, name, dtype="auto")
    files = convert_layers(name, load)
    model = _with_adapter(load(), adapter).get_base_model() if adapter else load()
    use_int8(model, files)
    return model.eval()


def _with_adapter(model: Any, adapter: Path) -> Any:
    return import_extra("peft", "train").PeftModel.from_pretrained(model, adapter)
