"""Loading a causal model onto whatever hardware is there."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from solution.engine.backends.transformers.adapters import (
    merged,
    need_of_base_weights,
    with_adapter,
)
from solution.engine.backends.transformers.cpu_speedups import speed_up
from solution.engine.backends.transformers.int4_cuda import move_to_gpus
from solution.engine.backends.transformers.int4_model import (
    is_packed,
    load_packed_for_cpu,
    load_packed_for_gpus,
)
from solution.engine.backends.transformers.int8_layers import Int8Linear
from solution.engine.backends.transformers.int8_model import convert_layers, use_int8
from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import checkpoint_folder, load_pretrained
from solution.errors import InputError, first_line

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
    # Without these instructions a CPU emulates 16-bit floats, slower than it runs 32-bit ones.
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def load_causal_model(name: str, dtype_name: str | None = None, adapter: Path | None = None) -> Any:
    device, shape = best_device(), ModelShape.of(name)
    need = adapter and need_of_base_weights(adapter, shape.vocabulary)
    # On a GPU, other widths are left to transformers and the package that it asks for.
    is_ours = device != "cuda" or shape.quantisation.get("bits") == 4
    in_4_bits = is_ours and is_packed(shape.quantisation)
    if need and (dtype_name == INT8 or in_4_bits):
        raise InputError(
            f"--adapter {adapter} has {need}, which cannot go on top of 8-bit or 4-bit layers: "
            "run `train merge` first"
        )
    is_open = dtype_name is None and device == "cpu" and not need
    if dtype_name == INT8 or (is_open and shape.suits_int8):
        return _checked(_load_in_int8(name, shape, adapter), name, "give --dtype bfloat16")
    if in_4_bits:
        return _load_in_int4(name, shape, device, dtype_name, adapter)
    # Experts would double in size as float32, and few of them run for any one token.
    usual = torch.bfloat16 if shape.expert_parameters and device == "cpu" else best_dtype(device)
    model = load_pretrained(
        AutoModelForCausalLM.from_pretrained,
        name,
        dtype=getattr(torch, dtype_name) if dtype_name else usual,
        device_map="auto" if device == "cuda" else device,
    )
    quantised = getattr(model, "hf_quantizer", None) is not None
    if adapter is not None:
        model = (
            with_adapter(model, adapter).get_base_model() if quantised else merged(model, adapter)
        )
    if device == "cpu" and model.dtype == best_dtype(device) == torch.bfloat16 and not quantised:
        speed_up(model)
    return model.eval()


def number_format(model: Any) -> dict[str, str]:
    layers = [module for module in model.modules() if isinstance(module, torch.nn.Linear)]
    if kernel := next((layer.kernel for layer in layers if hasattr(layer, "kernel")), None):
        return {"dtype": "int4", "kernel": kernel}
    if any(isinstance(layer, Int8Linear) for layer in layers):
        return {"dtype": INT8}
    quantiser = getattr(model, "hf_quantizer", None)
    method = quantiser and quantiser.quantization_config.quant_method
    about = {"dtype": str(model.dtype).removeprefix("torch.")}
    return about | ({"quantisation": getattr(method, "value", method)} if method else {})


def _load_in_int4(
    name: str, shape: ModelShape, device: str, dtype_name: str | None, adapter: Path | None
) -> Any:
    if device == "cuda":
        dtype = getattr(torch, dtype_name) if dtype_name else best_dtype(device)
        model = load_packed_for_gpus(name, shape, dtype)
    else:
        model = load_packed_for_cpu(name, shape)
    if adapter:
        model = with_adapter(model, adapter).get_base_model()
    if device == "cuda":
        model = move_to_gpus(model, name)
    return _checked(model.eval(), name, "use its unquantised build, with --dtype bfloat16")


def _load_in_int8(name: str, shape: ModelShape, adapter: Path | None) -> Any:
    if shape.quantisation:
        raise InputError(f"--dtype int8: {name} is quantised already; leave --dtype out")
    if shape.expert_parameters:
        raise InputError(
            f"--dtype int8: the experts of {name} cannot run in 8 bits; leave --dtype out"
        )
    load = partial(load_pretrained, AutoModelForCausalLM.from_pretrained, name, dtype="auto")
    files = convert_layers(name, load, checkpoint_folder(name))
    model = with_adapter(load(), adapter).get_base_model() if adapter else load()
    use_int8(model, files)
    return model.eval()


def _checked(model: Any, name: str, fix: str) -> Any:
    """Some architectures read a layer's weights themselves, which integer layers do not keep."""
    try:
        with torch.inference_mode():
            model(torch.tensor([[1, 2]], device=model.device), use_cache=False)
    except (AttributeError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} cannot run on integer kernels ({first_line(error)}); {fix}"
        ) from error
    return model
