"""Loading a GPTQ or compressed-tensors W4A16 checkpoint, a layer at a time, with its weights packed."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from safetensors import SafetensorError, safe_open
from transformers import AutoConfig, AutoModelForCausalLM, GenerationConfig

from solution.engine.backends.transformers import int4_avx2
from solution.engine.backends.transformers.int4_cuda import CudaInt4Linear
from solution.engine.backends.transformers.int4_onnx import OnnxInt4Linear
from solution.engine.backends.transformers.int4_weights import PackedWeights
from solution.engine.backends.transformers.int8_layers import BLOCK, Int8Linear, layer_graph
from solution.engine.backends.transformers.onnx_layers import release_freed_memory, widen_the_rest
from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import MISTRALS_COPY, load_pretrained, weights_folder
from solution.errors import InputError, first_line

Tensors = Mapping[str, torch.Tensor]
# A layer from its packed weights, or else from its tensors as they are.
LinearFactory = Callable[[PackedWeights | None, Tensors], Any]


def is_packed(quantisation: Mapping[str, Any]) -> bool:
    layout = quantisation.get("quant_method"), quantisation.get("format")
    return layout[0] == "gptq" or layout == ("compressed-tensors", "pack-quantized")


def load_packed_for_cpu(name: str, shape: ModelShape) -> Any:
    """All layers take one runtime, since two pools of spinning threads would fight for the cores."""
    widths = shape.width, shape.inner_width, shape.heads * shape.head_width
    linear = _on_avx2 if int4_avx2.can_run(shape.quantisation, widths) else _on_onnx
    model = _load(name, shape.quantisation, torch.float32, linear)
    widen_the_rest(model)
    return model


def load_packed_for_gpus(name: str, shape: ModelShape, dtype: torch.dtype) -> Any:
    """It is still in the host's memory."""
    model = _load(name, shape.quantisation, dtype, partial(_on_cuda, dtype))
    for parameter in model.parameters():  # not the buffers: rotary frequencies stay in float32
        parameter.data = parameter.data.to(dtype)
    head, embedding = model.get_output_embeddings(), model.get_input_embeddings()
    if head.weight.shape == embedding.weight.shape and torch.equal(head.weight, embedding.weight):
        head.weight = embedding.weight
    return model


def _load(
    name: str, quantisation: Mapping[str, Any], dtype: torch.dtype, linear: LinearFactory
) -> Any:
    if quantisation.get("bits") != 4:
        raise InputError(
            f"{name} has {quantisation.get('bits')}-bit weights, and only 4-bit ones run without "
            "vLLM; use its 4-bit or its unquantised build"
        )
    folder = weights_folder(name)
    config = load_pretrained(AutoConfig.from_pretrained, str(folder))
    vars(config).pop("quantization_config", None)
    with init_empty_weights(include_buffers=False):
        model = AutoModelForCausalLM.from_config(config, dtype=dtype)
    if (folder / "generation_config.json").exists():
        model.generation_config = GenerationConfig.from_pretrained(folder)
    try:
        _fill(
            model,
            _Checkpoint(folder),
            lambda tensors: linear(PackedWeights.from_checkpoint(tensors, quantisation), tensors),
        )
    except (AttributeError, KeyError, RuntimeError, SafetensorError, ValueError) as error:
        raise InputError(
            f"cannot load the 4-bit weights of {name}: {first_line(error)}; "
            "check that its files are whole, or use its unquantised build"
        ) from error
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


def _fill(model: Any, checkpoint: _Checkpoint, linear: Callable[[Tensors], Any]) -> None:
    names = {module: name for name, module in model.named_modules()}
    head, embedding = names[model.get_output_embeddings()], names[model.get_input_embeddings()]
    if model.config.get_text_config().tie_word_embeddings and head not in checkpoint.modules:
        model.set_submodule(head, linear(checkpoint.read(embedding)))
    # The head first, since it is the largest and is in memory several times over while it loads.
    for name in sorted(checkpoint.modules.keys() & names.values(), key=lambda name: name != head):
        module, tensors = model.get_submodule(name), checkpoint.read(name)
        if isinstance(module, torch.nn.Linear):
            model.set_submodule(name, linear(tensors))
        else:
            module.load_state_dict(tensors, strict=False, assign=True)
        del tensors
        release_freed_memory()
    if lacking := [name for name, values in model.named_parameters() if values.is_meta]:
        raise ValueError(f"it has no {lacking[0]}")


def _on_avx2(packed: PackedWeights | None, tensors: Tensors) -> Any:
    if packed:
        return int4_avx2.Avx2Int4Linear(packed, tensors.get("bias"))
    if tensors["weight"].shape[1] % int4_avx2.BLOCK:
        return _plain(tensors)
    return int4_avx2.Avx2Int8Linear(tensors["weight"], tensors.get("bias"))


def _on_onnx(packed: PackedWeights | None, tensors: Tensors) -> Any:
    if packed:
        return OnnxInt4Linear(packed, tensors.get("bias"))
    if tensors["weight"].shape[1] % BLOCK:
        return _plain(tensors)
    return Int8Linear(layer_graph(tensors["weight"]), tensors.get("bias"))


def _on_cuda(dtype: torch.dtype, packed: PackedWeights | None, tensors: Tensors) -> Any:
    return CudaInt4Linear(packed, tensors.get("bias"), dtype) if packed else _plain(tensors)


def _plain(tensors: Tensors) -> Any:
    outputs, inputs = tensors["weight"].shape
    layer = torch.nn.Linear(inputs, outputs, "bias" in tensors, device="meta")
    layer.load_state_dict(tensors, assign=True)
    return layer
