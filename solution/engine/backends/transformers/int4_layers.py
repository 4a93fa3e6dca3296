"""A linear layer with a checkpoint's 4-bit weights, unchanged, on ONNX Runtime's `MatMulNBits`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from solution.engine.backends.transformers.onnx_layers import OnnxLinear, linear_graph

_BLOCK_SIZES = (128, 64, 32, 16)
_MIDDLE = 8  # the zero point of symmetric weights
_INT8_INPUTS = 4  # the accuracy level at which each block of inputs is rounded to 8 bits


class Int4Linear(OnnxLinear):
    """Runs the `graph` of `PackedWeights`."""


@dataclass(frozen=True, slots=True)
class PackedWeights:
    """Each has a row for an output."""

    pairs: torch.Tensor  # two weights a byte, the first in its low half
    scales: torch.Tensor  # a column for each group of inputs
    zeros: torch.Tensor | None
    groups: torch.Tensor | None  # of each input, where they are not in order

    @classmethod
    def from_gptq(cls, tensors: Mapping[str, torch.Tensor], settings: Mapping[str, Any]) -> Self:
        zeros = _halves(_bytes(tensors["qzeros"])).T
        if settings.get("checkpoint_format") != "gptq_v2":
            zeros = (zeros + 1) & 15  # the first format stores each less one
        return cls(_bytes(tensors["qweight"].T), tensors["scales"].T, zeros, tensors.get("g_idx"))

    @classmethod
    def from_compressed_tensors(cls, tensors: Mapping[str, torch.Tensor]) -> Self:
        scales, zeros = tensors["weight_scale"], tensors.get("weight_zero_point")
        if zeros is not None and zeros.dtype == torch.int32:
            zeros = _halves(_bytes(zeros.T)).T[: len(scales)]
        elif zeros is not None:
            zeros = (zeros + _MIDDLE).to(torch.uint8)
        return cls(_bytes(tensors["weight_packed"]), scales, zeros, tensors.get("weight_g_idx"))

    def graph(self, group_size: int | None) -> bytes:
        from onnx import helper

        pairs, outputs, inputs = self.pairs, len(self.pairs), 2 * self.pairs.shape[1]
        group = inputs if self.scales.shape[1] == 1 else group_size or inputs
        block = next((size for size in _BLOCK_SIZES if math.gcd(group, inputs) % size == 0), None)
        if block is None:
            raise ValueError(
                f"groups of {group} in a layer of width {inputs} are no multiple of 16"
            )
        constants: dict[str, Any] = {}
        nodes, source = [], "inputs"
        if self.groups is not None and bool((self.groups.diff() < 0).any()):
            # With `desc_act` a group's inputs are scattered, and the kernel wants them together.
            order = self.groups.argsort(stable=True)
            pairs, constants["order"], source = _paired(_halves(pairs)[:, order]), order, "ordered"
            nodes.append(helper.make_node("Gather", ["inputs", "order"], [source], axis=1))
        group_of_block = torch.arange(0, inputs, block) // group
        constants["weights"] = pairs.reshape(outputs, -1, block // 2)
        constants["scales"] = self.scales.float()[:, group_of_block]
        if self.zeros is not None and bool((self.zeros != _MIDDLE).any()):
            constants["zeros"] = _paired(self.zeros[:, group_of_block])
        operands = [source, *(name for name in constants if name != "order")]
        sizes = {"K": inputs, "N": outputs, "bits": 4, "block_size": block}
        nodes.append(
            helper.make_node(
                "MatMulNBits",
                operands,
                ["outputs"],
                domain="com.microsoft",
                accuracy_level=_INT8_INPUTS,
                **sizes,
            )
        )
        arrays = {name: np.ascontiguousarray(value.numpy()) for name, value in constants.items()}
        return linear_graph(nodes, arrays, inputs, outputs)


def _bytes(words: torch.Tensor) -> torch.Tensor:
    """Both formats put eight values in a little-endian int32, the first in its lowest bits."""
    return words.clone(memory_format=torch.contiguous_format).view(torch.uint8)


def _halves(pairs: torch.Tensor) -> torch.Tensor:
    return torch.stack([pairs & 15, pairs >> 4], dim=-1).flatten(1)


def _paired(values: torch.Tensor) -> torch.Tensor:
    even = torch.nn.functional.pad(values, (0, values.shape[1] % 2))
    return even[:, 0::2] | (even[:, 1::2] << 4)
