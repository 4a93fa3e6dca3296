"""Frozen 8-bit layers inside a bfloat16 model, for CPUs that have instructions for both.

There PyTorch's integer product is as quick as ONNX Runtime's, and it shares its threads with
attention and the adapters, which would otherwise have one core and take half of the time.
"""

from functools import cached_property, partial
from typing import Any

import torch

from solution.engine.backends.transformers.int8_layers import BLOCK, ROTATION
from solution.training.lora.int8_backward import FrozenProduct

_LARGEST = 126  # a scale that is rounded to bfloat16 may leave 127
_ROTATION = torch.from_numpy(ROTATION).bfloat16()  # every entry is ±1/8, so this is exact


def multiply_in_8_bits(model: Any) -> None:
    """The head stays as it is: rival tokens have nearly the same weights in it."""
    for layer in model.modules():
        if not isinstance(layer, torch.nn.Linear) or layer is model.get_output_embeddings():
            continue
        if not (layer.in_features % BLOCK or layer.out_features % BLOCK):
            weight = layer.weight.data
            products = _Product(weight, layer.bias), _Product(weight.T, None)
            layer.forward = partial(FrozenProduct.apply, *products)


class _Product:
    """Converted at its first use, which never comes for a gradient below the lowest adapter."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        self._weight, self._bias = weight, bias

    def __call__(self, inputs: torch.Tensor) -> torch.Tensor:
        weights, weight_scales = self._quantised
        integers, scales = _rotated_to_8_bits(inputs.reshape(-1, inputs.shape[-1]))
        product = torch._int_mm(integers, weights.T).bfloat16()
        outputs = product.mul_(scales).mul_(weight_scales.T).view(*inputs.shape[:-1], -1)
        return outputs if self._bias is None else outputs.add_(self._bias)

    @cached_property
    def _quantised(self) -> tuple[torch.Tensor, torch.Tensor]:
        return _rotated_to_8_bits(self._weight)


def _rotated_to_8_bits(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    rotated = (rows.reshape(-1, BLOCK) @ _ROTATION).view(rows.shape)
    largest = torch.maximum(rotated.amax(1, keepdim=True), -rotated.amin(1, keepdim=True))
    scales = largest.clamp_min(1e-12) / _LARGEST
    return rotated.div_(scales).round_().to(torch.int8), scales
