"""Prepacked weights, with which bfloat16 models decode several times faster on a CPU."""

from typing import Any

import torch


def speed_up(model: Any) -> None:
    for module in list(model.modules()):
        for name, child in list(module.named_children()):
            if type(child) is torch.nn.Linear and child.weight.dtype == torch.bfloat16:
                setattr(module, name, _PrepackedLinear(child))
    # Until the last tensor is copied out of it, the checkpoint stays mapped beside the new weights.
    for parameter in model.parameters():
        parameter.data = parameter.data.clone()


class _PrepackedLinear(torch.nn.Module):
    """Weights laid out once for oneDNN, which otherwise rearranges them on every call."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.data, 64)
        self.bias = layer.bias

    def forward(self, inputs: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")
