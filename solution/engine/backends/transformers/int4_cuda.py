"""4-bit linear layers on GPUs without vLLM.

The libraries that transformers would use need a CUDA compiler or unpack the whole model, which is
more than a T4 holds. Here the weights stay packed.
"""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from accelerate import dispatch_model, infer_auto_device_map
from accelerate.utils import compute_module_sizes, get_balanced_memory

from solution.engine.backends.transformers.int4_weights import ZERO_POINT, PackedWeights
from solution.engine.hardware.gpus import GIB
from solution.errors import ShoptalkError, first_line
from solution.notices import say_once

_WORKING_MEMORY = 2 * GIB  # for the KV cache, a step's activations and one unpacked layer
_ROUNDING = 0.03  # relative, with room for bfloat16


class CudaInt4Linear(torch.nn.Linear):
    """A `Linear` to PEFT, and to models that ask for its weight's dtype. That weight is empty."""

    def __init__(
        self, weights: PackedWeights, bias: torch.Tensor | None, dtype: torch.dtype
    ) -> None:
        torch.nn.Module.__init__(self)
        self.out_features, self.in_features = weights.shape
        self.kernel = "unpacking"
        self.linear: Callable[..., torch.Tensor] = _unpacking_linear
        self.weight = torch.nn.Parameter(torch.empty(0, dtype=dtype), requires_grad=False)
        self.bias = None if bias is None else torch.nn.Parameter(bias.to(dtype), False)
        scales = weights.scales.to(dtype).contiguous()
        zeros = ZERO_POINT if weights.zeros is None else weights.zeros
        # A last group may be short, and is padded here and in the inputs.
        self._padding = scales.shape[1] * weights.group_size - self.in_features
        pairs = torch.nn.functional.pad(weights.pairs, (0, self._padding // 2))
        self.register_buffer("pairs", pairs.unflatten(1, (scales.shape[1], -1)).contiguous())
        self.register_buffer("scales", scales[..., None])
        self.register_buffer("offsets", (-scales * zeros).contiguous()[..., None])
        self.register_buffer("order", weights.order)

    def forward(self, inputs: torch.Tensor) -> Any:
        ordered = inputs if self.order is None else inputs[..., self.order]
        if self._padding:
            ordered = torch.nn.functional.pad(ordered, (0, self._padding))
        outputs = self.linear(ordered.contiguous(), self.pairs, self.scales, self.offsets)
        return outputs if self.bias is None else outputs.add_(self.bias)


def _unpacking_linear(
    inputs: torch.Tensor, pairs: torch.Tensor, scales: torch.Tensor, offsets: torch.Tensor
) -> torch.Tensor:
    # Reordering the inputs to match the halves of each byte is cheaper than interleaving those.
    evens_first = inputs.unflatten(-1, (pairs.shape[1], -1, 2)).mT.flatten(-3)
    levels = torch.cat([pairs & 15, pairs >> 4], dim=-1)
    weight = torch.addcmul(offsets, levels, scales).flatten(1)
    return torch.nn.functional.linear(evens_first, weight)


def move_to_gpus(model: Any, name: str) -> Any:
    free = {gpu: torch.cuda.mem_get_info(gpu)[0] for gpu in range(torch.cuda.device_count())}
    model = dispatch_model(model, device_map(model, name, free))
    use_triton([layer for layer in model.modules() if isinstance(layer, CudaInt4Linear)])
    return model


def use_triton(layers: list[CudaInt4Linear]) -> None:
    """Compiles every kernel now, so that none is compiled within a sample's deadline."""
    try:
        from solution.engine.backends.transformers import int4_triton

        for layer in {(each.pairs.device, each.pairs.shape[1:]): each for each in layers}.values():
            for tokens in int4_triton.VARIANTS:
                _check_kernel(int4_triton.linear, layer, tokens)
    except Exception as error:  # of Triton, its assembler, or the C compiler that it calls
        say_once(
            "4-bit layers are unpacked by PyTorch at every step, which is slower, as their Triton "
            f"kernel cannot run ({first_line(error)}); Triton needs a C compiler and Python.h"
        )
        return
    for layer in layers:
        layer.kernel, layer.linear = "triton", int4_triton.linear


def _check_kernel(linear: Callable[..., torch.Tensor], layer: CudaInt4Linear, tokens: int) -> None:
    """Triton compiles for a T4, but promises nothing below compute capability 8."""
    inputs = layer.scales.new_empty(tokens, 2 * layer.pairs[0].numel()).normal_()
    arguments = inputs, layer.pairs, layer.scales, layer.offsets
    found, expected = linear(*arguments).float(), _unpacking_linear(*arguments).float()
    if not (found - expected).norm() <= _ROUNDING * expected.norm():
        raise ArithmeticError("its results differ from PyTorch's")


def device_map(model: Any, name: str, free: Mapping[int, int]) -> dict[str, Any]:
    """One GPU if the model fits it, and else whole layers shared among them all."""
    room = {gpu: max(0, size - _WORKING_MEMORY) for gpu, size in free.items()}
    size, roomiest = compute_module_sizes(model)[""], max(room, key=room.__getitem__)
    if size <= room[roomiest]:
        return {"": roomiest}
    whole = {"no_split_module_classes": list(model._no_split_modules or ())}
    places = dict(infer_auto_device_map(model, get_balanced_memory(model, room, **whole), **whole))
    if not set(places.values()) <= room.keys():
        raise ShoptalkError(
            f"{name} takes {size / GIB:.1f} GiB, and the GPUs have room for "
            f"{sum(room.values()) / GIB:.1f} GiB beside their KV caches; "
            "stop other programs on them, or choose a smaller model"
        )
    return places
