"""The frozen model in its layout's number format, with a new adapter on it."""

from functools import partial
from typing import Any

import peft
import torch
import transformers
from torch.nn.utils import parametrize

from solution.engine.backends.transformers.loader import INT8, best_dtype, load_causal_model
from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import load_pretrained
from solution.errors import import_extra
from solution.training.lora.int8_backward import add_backward
from solution.training.lora.job import DeviceLayout
from solution.training.lora.settings import LoraSettings
from solution.training.lora.vnni_layers import multiply_in_8_bits


def adapted_model(name: str, layout: DeviceLayout, settings: LoraSettings) -> Any:
    model, rank = _frozen_model(name, layout), settings.rank
    count = model.config.get_text_config().num_hidden_layers
    adapted = range(count - settings.adapted_layers(count), count)
    where: dict[str, Any] = {"target_modules": "all-linear"}
    if adapted.start:  # PEFT takes no layer numbers beside "all-linear"
        where = {"target_modules": _linear_names(model), "layers_to_transform": list(adapted)}
    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, task_type="CAUSAL_LM", **where)
    with_adapter = peft.get_peft_model(model, config)
    if layout.dtype == INT8:
        for layer in with_adapter.modules():
            if isinstance(layer, peft.tuners.lora.Linear):
                layer.forward = partial(_add_in_place, layer)
    if layout.checkpointed_layers:
        _checkpoint_below(model, adapted.start + layout.checkpointed_layers)
    return with_adapter


def _frozen_model(name: str, layout: DeviceLayout) -> Any:
    load = partial(load_pretrained, transformers.AutoModelForCausalLM.from_pretrained, name)
    if layout.dtype == INT8:
        if _suits_vnni_layers(ModelShape.of(name)):
            multiply_in_8_bits(model := load(dtype=torch.bfloat16))
        else:
            add_backward(model := load_causal_model(name, INT8), load(dtype="auto"))
        return model
    if layout.widens_by_layer:
        return _widened_by_layer(load(dtype="auto"))
    dtype = getattr(torch, layout.dtype)
    if not layout.gpus:
        return load(dtype=dtype)
    import_extra("bitsandbytes", "qlora")
    model = load(
        dtype=dtype,
        quantization_config=transformers.BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
        ),
        device_map="auto" if layout.splits_model else {"": torch.cuda.current_device()},
    )
    return peft.prepare_model_for_kbit_training(model, False)


def _suits_vnni_layers(shape: ModelShape) -> bool:
    """Weights that are stored in another format would be copied whole, and not stay mapped."""
    is_plain = not (shape.quantisation or shape.expert_parameters)
    return is_plain and shape.stored_dtype == "bfloat16" and best_dtype("cpu") is torch.bfloat16


def _add_in_place(layer: Any, inputs: torch.Tensor) -> Any:
    """PEFT's own sum makes three copies of the output, which costs a CPU a tenth of its time."""
    [name] = layer.active_adapters
    down, up = (
        matrices[name].weight.T.to(inputs.dtype) for matrices in (layer.lora_A, layer.lora_B)
    )
    outputs = layer.base_layer(inputs)
    add = outputs.addmm_ if inputs.ndim == 2 else outputs.baddbmm_
    return add(inputs @ down, up.expand(*inputs.shape[:-2], -1, -1), alpha=layer.scaling[name])


def _linear_names(model: Any) -> list[str]:
    names = {
        name.rpartition(".")[2]
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Linear | transformers.Conv1D)
        and module is not model.get_output_embeddings()
    }
    return sorted(names)


def _checkpoint_below(model: Any, end: int) -> None:
    # transformers has renamed this, and vLLM's environment pins a release from before.
    getattr(model, "activation_checkpointing_enable", model.gradient_checkpointing_enable)()
    model.disable_input_require_grads()  # or the backward pass would go on below the adapters
    layers = [m for m in model.modules() if isinstance(m, transformers.GradientCheckpointingLayer)]
    kept = model.config.get_text_config().num_hidden_layers - end
    for layer in layers[len(layers) - kept :]:
        layer.gradient_checkpointing = False


class _Widened(torch.nn.Module):
    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        return weight.float()


def _widened_by_layer(model: Any) -> Any:
    """With activation checkpointing, a layer's float32 copy goes as soon as the layer is done."""
    ends = model.get_input_embeddings(), model.get_output_embeddings()
    for module in list(model.modules()):
        for name, parameter in list(module.named_parameters(recurse=False)):
            if parameter.ndim < 2 or module in ends:
                parameter.data = parameter.data.float()
            else:
                parametrize.register_parametrization(module, name, _Widened(), unsafe=True)
    return model
