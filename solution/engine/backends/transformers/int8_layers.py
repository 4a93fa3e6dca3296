"""A linear layer with 8-bit weights and inputs, on ONNX Runtime's integer kernels.

A few channels of a language model's activations dwarf the rest, and would take all of the 8 bits.
So blocks of channels are first mixed by a Hadamard rotation, which the stored weights undo. That
needs no calibration data. Each token has its own scale, so its result does not depend on its batch.

ONNX Runtime was the fastest at prefill, ahead of oneDNN, FBGEMM, OpenVINO and torchao.
"""

import numpy as np
import torch
from scipy.linalg import hadamard

from solution.engine.backends.transformers.onnx_layers import OnnxLinear, linear_graph

BLOCK = 64
# Without VNNI, x86 adds two products in 16 bits, and 2 x 255 x 64 is the most that fits.
_LARGEST_WEIGHT = 64
_LARGEST_INPUT = 127
_ROWS_AT_ONCE = 2048
ROTATION = (hadamard(BLOCK) / BLOCK**0.5).astype(np.float32)


class Int8Linear(OnnxLinear):
    """Runs a `layer_graph`."""


def layer_graph(weight: torch.Tensor) -> bytes:
    """The ONNX model that multiplies by `weight`, which has a row for each output."""
    from onnx import helper

    integers, scales = zip(*map(_quantised, weight.split(_ROWS_AT_ONCE)), strict=True)
    constants = {
        "weights": torch.cat([part.T for part in integers], dim=1).numpy(),
        "weight_scales": torch.cat(scales).numpy(),
        "rotation": ROTATION,
        "in_blocks": np.array([-1, BLOCK]),
        "in_rows": np.array([-1, weight.shape[1]]),
        "tiny": np.array(1e-12, np.float32),
        "step": np.array(1 / _LARGEST_INPUT, np.float32),
        "zero": np.array(128, np.uint8),
    }
    node = helper.make_node
    nodes = [
        node("Reshape", ["inputs", "in_blocks"], ["blocks"]),
        node("MatMul", ["blocks", "rotation"], ["rotated_blocks"]),
        node("Reshape", ["rotated_blocks", "in_rows"], ["rotated"]),
        node("Abs", ["rotated"], ["sizes"]),
        node("ReduceMax", ["sizes"], ["largest"], axes=[1]),
        node("Add", ["largest", "tiny"], ["token_scales"]),
        node("Div", ["rotated", "token_scales"], ["scaled"]),
        node("QuantizeLinear", ["scaled", "step", "zero"], ["integers"]),
        node(
            "MatMulIntegerToFloat",
            ["integers", "weights", "step", "weight_scales", "zero"],
            ["product"],
            domain="com.microsoft",
        ),
        node("Mul", ["product", "token_scales"], ["outputs"]),
    ]
    return linear_graph(nodes, constants, weight.shape[1], weight.shape[0])


def _quantised(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    rotated = (rows.float().reshape(-1, BLOCK) @ torch.from_numpy(ROTATION)).view(rows.shape)
    scales = rotated.abs().amax(dim=1).clamp_min(1e-12) / _LARGEST_WEIGHT
    return rotated.div_(scales[:, None]).round_().to(torch.int8), scales
