"""Loading a GPTQ or compressed-tensors W4A16 checkpoint for the CPU, a layer at a time."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from safetensors import SafetensorError, safe_open
from transformers import AutoConfig, AutoModelForCausalLM, GenerationConfig

from solution.engine.backends.transformers.int4_layers import Int4Linear, PackedWeights
from solution.engine.backends.transformers.int8_layers import BLOCK, Int8Linear, layer_graph
from solution.engine.backends.transformers.onnx_layers import release_freed_memory, widen_the_rest
from solution.engine.hub import MISTRALS_COPY, load_pretrained, weights_folder
from solution.errors import InputError, first_line


def is_packed(quantisation: Mapping[str, Any]) -> bool:
    layout = quantisation.get("quant_method"), quantisation.get("format")
    return layout[0] == "gptq" or layout == ("compressed-tensors", "pack-quantized")


def load_packed(name: str, quantisation: Mapping[str, Any]) -> Any:
    if quantisation.get("bits") != 4:
        raise InputError(
            f"{name} has {quantisation.get('bits')}-bit weights, and only 4-bit ones run on a CPU; "
            "use its 4-bit or its unquantised build"
        )
    folder = weights_folder(name)
    config = load_pretrained(AutoConfig.from_pretrained, str(folder))
    vars(config).pop("quantization_config", None)
    with init_empty_weights(include_buffers=False):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    if (folder / "generation_config.json").exists():
        model.generation_config = GenerationConfig.from_pretrained(folder)
    try:
        _fill(model, _Checkpoint(folder), quantisation)
    except (AttributeError, KeyError, RuntimeError, SafetensorError, ValueError) as error:
        raise InputError(
            f"cannot load the 4-bit weights of {name} on a CPU: {first_line(error)}; "
            "check that its files are whole, or use its unquantised build"
        ) from error
    widen_the_rest(model)
    return model


class _Checkpoint:
    """Opens a file anew for each tensor, since pages that were read count as ours until then."""

    def __init__(self, folder: Path) -> None:
        self.modules: dict[str, dict[str, Path]] = defaultdict(dict)
        for file in sorted(set(folder.glob("*.safetensors")) - set(folder.glob(MISTRALS_COPY))):
            with safe_open(file, "pt") as tensors:
                for module, _, part in (key.rpartition(".") for key in tensors.keys()):  # noqa: SIM118
                    self.modules[module][part] = file

    def read(self, module: str) -> dict[str, torch.Tensor]:
        parts = {}
        for part, file in self.modules[module].items():
            with safe_open(file, "pt") as tensors:
                parts[part] = tensors.get_tensor(f"{module}.{part}")
        return parts


def _fill(model: Any, checkpoint: _Checkpoint, quantisation: Mapping[str, Any]) -> None:
    names = {module: name for name, module in model.named_modules()}
    head, embedding = names[model.get_output_embeddings()], names[model.get_input_embeddings()]
    if model.config.get_text_config().tie_word_embeddings and head not in checkpoint.modules:
        model.set_submodule(head, _linear(checkpoint.read(embedding), quantisation))
    # The head first, since it is the largest and is in memory several times over while it loads.
    for name in sorted(checkpoint.modules.keys() & names.values(), key=lambda name: name != head):
        module, tensors = model.get_submodule(name), checkpoint.read(name)
        if isinstance(module, torch.nn.Linear):
            model.set_submodule(name, _linear(tensors, quantisation))
        else:
            module.load_state_dict(tensors, strict=False, assign=True)
        del tensors
        release_freed_memory()
    if lacking := [name for name, values in model.named_parameters() if values.is_meta]:
        raise ValueError(f"it has no {lacking[0]}")


def _linear(tensors: Mapping[str, torch.Tensor], quantisation: Mapping[str, Any]) -> Any:
    bias, group_size = tensors.get("bias"), quantisation.get("group_size")
    if "qweight" in tensors:
        return Int4Linear(PackedWeights.from_gptq(tensors, quantisation).graph(group_size), bias)
    if "weight_packed" in tensors:
        return Int4Linear(PackedWeights.from_compressed_tensors(tensors).graph(group_size), bias)
    outputs, inputs = tensors["weight"].shape
    if inputs % BLOCK == 0:
        return Int8Linear(layer_graph(tensors["weight"]), bias)
    layer = torch.nn.Linear(inputs, outputs, bias is not None)
    layer.load_state_dict(tensors)
    return layer
