"""Attention for a long chunk on ONNX Runtime, which has the threads when it runs the linear layers."""

from functools import cache
from typing import Any

import numpy as np
import torch

from solution.engine.backends.transformers.onnx_layers import graph_of, session_of

_CACHED_SCORES = 1 << 18  # worked on at a time, so that they stay in the L2 cache


def onnx_attention(
    queries: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    mask: torch.Tensor,
    scale: float,
) -> torch.Tensor:
    """Takes what `scaled_dot_product_attention` does, for one row and a mask that heads share."""
    scaled, rows = (queries[0] * scale).numpy(), mask[0, 0].numpy()
    outputs = np.empty((*scaled.shape[:2], values.shape[-1]), np.float32)
    count = max(128, _CACHED_SCORES // rows.shape[1])
    for part in (slice(at, at + count) for at in range(0, len(rows), count)):
        # The keys that come after all of these queries are left out.
        seen = int(np.flatnonzero(rows[part][-1] == 0)[-1]) + 1
        inputs = {"mask": np.ascontiguousarray(rows[part, :seen])}
        for head in range(len(scaled)):
            inputs["queries"] = scaled[head, part]
            inputs["keys"], inputs["values"] = (t[0, head, :seen].numpy() for t in (keys, values))
            [outputs[head, part]] = _session().run(None, inputs)
    return torch.from_numpy(outputs)


@cache
def _session() -> Any:
    from onnx.helper import make_node

    nodes = [
        make_node("Gemm", ["queries", "keys", "mask"], ["scores"], transB=1),
        make_node("Softmax", ["scores"], ["weights"]),
        make_node("MatMul", ["weights", "values"], ["outputs"]),
    ]
    shapes = dict.fromkeys(["queries", "keys", "values", "mask", "outputs"], (None, None))
    return session_of(graph_of(nodes, {}, shapes, "attention"))
