"""Loading a causal model onto whatever hardware is there."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from solution.engine.hub import load_pretrained
from solution.errors import import_extra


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
    model: Any = load_pretrained(
        AutoModelForCausalLM.from_pretrained,
        name,
        dtype=getattr(torch, dtype_name) if dtype_name else best_dtype(device),
        device_map="auto" if device == "cuda" else device,
    )
    quantised = getattr(model, "hf_quantizer", None) is not None
    if adapter is not None:
        adapted = import_extra("peft", "train").PeftModel.from_pretrained(model, adapter)
        model = adapted.get_base_model() if quantised else adapted.merge_and_unload()
    if device == "cpu" and model.dtype == torch.bfloat16 and not quantised:
        _prepack_linear_layers(model)
    return model.eval()


class _PrepackedLinear(torch.nn.Module):
    """Weights laid out once for oneDNN, which otherwise rearranges them on every call."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.data, 64)
        self.bias = layer.bias

    def forward(self, inputs: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


def _prepack_linear_layers(model: Any) -> None:
    if not (torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()):  # type: ignore[no-untyped-call]
        return
    for module in list(model.modules()):
        for name, child in list(module.named_children()):
            if type(child) is torch.nn.Linear and child.weight.dtype == torch.bfloat16:
                setattr(module, name, _PrepackedLinear(child))
