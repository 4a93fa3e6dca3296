"""Linear layers that ONNX Runtime computes, inside a model whose other parts stay in PyTorch."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch


class OnnxLinear(torch.nn.Linear):
    """A `Linear` to PEFT, and to models that ask for its weight's dtype. That weight is empty."""

    def __init__(self, graph: Path | bytes, bias: torch.Tensor | None) -> None:
        torch.nn.Module.__init__(self)
        self._session = session_of(graph)
        self.in_features = self._session.get_inputs()[0].shape[1]
        self.out_features = self._session.get_outputs()[0].shape[1]
        self.weight = torch.nn.Parameter(torch.empty(0), requires_grad=False)
        self.bias = None if bias is None else torch.nn.Parameter(bias.float(), requires_grad=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1]).numpy()
        [product] = self._session.run(None, {"inputs": rows})
        outputs = torch.from_numpy(product).view(*inputs.shape[:-1], -1)
        return outputs if self.bias is None else outputs + self.bias


def linear_graph(
    nodes: Sequence[Any], constants: Mapping[str, Any], inputs: int, outputs: int
) -> bytes:
    """The ONNX model of `nodes`, which lead from "inputs" to "outputs", a row for each token."""
    shapes = {"inputs": ["tokens", inputs], "outputs": ["tokens", outputs]}
    return graph_of(nodes, constants, shapes)


def graph_of(
    nodes: Sequence[Any],
    constants: Mapping[str, Any],
    shapes: Mapping[str, Any],
    name: str = "linear",
) -> bytes:
    """`shapes` has each input, and last the output."""
    from onnx import TensorProto, helper, numpy_helper

    *inputs, output = (
        helper.make_tensor_value_info(key, TensorProto.FLOAT, shape)
        for key, shape in shapes.items()
    )
    tensors = [numpy_helper.from_array(value, key) for key, value in constants.items()]
    graph = helper.make_graph(nodes, name, inputs, [output], tensors)
    operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return bytes(
        helper.make_model(graph, ir_version=8, opset_imports=operators).SerializeToString()
    )


def session_of(graph: Path | bytes) -> Any:
    runtime = _runtime()
    options = runtime.SessionOptions()
    options.use_per_session_threads = False
    options.enable_cpu_mem_arena = False  # or each layer would keep its largest buffers
    options.enable_mem_pattern = False
    session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    session._model_bytes = None  # a second copy of the weights, kept for other providers
    return session


def widen_the_rest(model: Any) -> None:
    """All that PyTorch still computes goes to float32, an adapter's own layers too."""
    embedding = model.get_input_embeddings()
    table = embedding.weight.data
    embedding.weight.data = table[:0]
    model.float()
    # Few of the table's rows are ever read, so it stays in the checkpoint.
    embedding.weight.data = table
    embedding.register_forward_hook(lambda _module, _inputs, rows: rows.float())


def release_freed_memory() -> None:
    """glibc keeps the buffers that loading frees, which come to two thirds of the model again."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


@cache
def _runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # its wheels report usage otherwise
    import onnxruntime

    onnxruntime.set_default_logger_severity(3)
    onnxruntime.set_global_thread_pool_sizes(torch.get_num_threads(), 1)
    # Two pools of spinning threads would fight for the cores, and little work is left to PyTorch.
    torch.set_num_threads(1)
    return onnxruntime
