"""A linear layer with 8-bit weights and inputs, on ONNX Runtime's integer kernels.

A few channels of a language model's activations dwarf the rest, and would take all of the 8 bits.
So blocks of channels are first mixed by a Hadamard rotation, which the stored weights undo. That
needs no calibration data. Each token has its own scale, so its result does not depend on its batch.
"""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.linalg import hadamard

BLOCK = 64
# Without VNNI, x86 adds two products in 16 bits, and 2 x 255 x 64 is the most that fits.
_LARGEST_WEIGHT = 64
_LARGEST_INPUT = 127
_ROWS_AT_ONCE = 2048
_ROTATION = (hadamard(BLOCK) / BLOCK**0.5).astype(np.float32)


class Int8Linear(torch.nn.Module):
    def __init__(self, graph: Path, bias: torch.Tensor | None) -> None:
        super().__init__()
        runtime = _runtime()
        options = runtime.SessionOptions()
        options.use_per_session_threads = False
        options.enable_cpu_mem_arena = False  # or each layer would keep its largest buffers
        options.enable_mem_pattern = False
        self._session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.bias = bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1]).numpy()
        [product] = self._session.run(None, {"inputs": rows})
        outputs = torch.from_numpy(product).view(*inputs.shape[:-1], -1)
        return outputs if self.bias is None else outputs + self.bias


def layer_graph(weight: torch.Tensor) -> bytes:
    """The ONNX model that multiplies by `weight`, which has a row for each output."""
    from onnx import TensorProto, helper, numpy_helper

    integers, scales = zip(*map(_quantised, weight.split(_ROWS_AT_ONCE)), strict=True)
    constants = {
        "weights": torch.cat([part.T for part in integers], dim=1).numpy(),
        "weight_scales": torch.cat(scales).numpy(),
        "rotation": _ROTATION,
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
    graph = helper.make_graph(
        nodes,
        "linear",
        [helper.make_tensor_value_info("inputs", TensorProto.FLOAT, ["tokens", weight.shape[1]])],
        [helper.make_tensor_value_info("outputs", TensorProto.FLOAT, ["tokens", weight.shape[0]])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return bytes(
        helper.make_model(graph, ir_version=8, opset_imports=operators).SerializeToString()
    )


def _quantised(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    rotated = (rows.float().reshape(-1, BLOCK) @ torch.from_numpy(_ROTATION)).view(rows.shape)
    scales = rotated.abs().amax(dim=1).clamp_min(1e-12) / _LARGEST_WEIGHT
    return rotated.div_(scales[:, None]).round_().to(torch.int8), scales


@cache
def _runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # its wheels report usage otherwise
    import onnxruntime

    onnxruntime.set_default_logger_severity(3)
    onnxruntime.set_global_thread_pool_sizes(torch.get_num_threads(), 1)
    # Two pools of spinning threads would fight for the cores, and little work is left to PyTorch.
    torch.set_num_threads(1)
    return onnxruntime
