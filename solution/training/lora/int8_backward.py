"""Training through frozen 8-bit layers, on the integer kernels that answering uses.

A frozen layer's backward pass is one product with its transposed weight, which is just another
8-bit layer. Gradients have outliers as activations do, and get the same cure: a Hadamard rotation,
and a scale for each token. The forward pass's rounding counts as having a slope of one.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import torch

from solution.engine.backends.transformers.int8_layers import BLOCK, Int8Linear, layer_graph
from solution.engine.backends.transformers.onnx_layers import release_freed_memory

_Product = Callable[[torch.Tensor], Any]

_ROWS_WIDENED = 1024


def add_backward(model: Any, original: Any) -> None:
    """`model` is in 8 bits, and `original` is its checkpoint, mapped."""
    for name, layer in model.named_modules():
        if isinstance(layer, Int8Linear):
            weight = original.get_submodule(name).weight.data
            # Rival tokens have nearly the same weights in the head, and 8 bits blur the difference.
            is_exact = layer is model.get_output_embeddings() or len(weight) % BLOCK
            transposed = partial(_float32_product, weight) if is_exact else _Transposed(weight)
            layer.forward = partial(FrozenProduct.apply, layer.forward, transposed)  # type: ignore[method-assign]


class _Transposed:
    """Converted at its first use, which never comes for a layer below the lowest adapter."""

    def __init__(self, weight: torch.Tensor) -> None:
        self._weight = weight

    def __call__(self, gradient: torch.Tensor) -> Any:
        return self._layer(gradient)

    @cached_property
    def _layer(self) -> Int8Linear:
        layer = Int8Linear(layer_graph(self._weight.T), None)
        release_freed_memory()
        return layer


class FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, layer: _Product, transposed: _Product, inputs: torch.Tensor) -> Any:
        context.transposed = transposed
        return layer(inputs).detach()  # as a view, it could not be changed in place

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        return None, None, context.transposed(*gradients)


def _float32_product(weight: torch.Tensor, gradient: torch.Tensor) -> Any:
    parts = zip(gradient.split(_ROWS_WIDENED, -1), weight.split(_ROWS_WIDENED), strict=True)
    return sum(columns @ rows.float() for columns, rows in parts)
