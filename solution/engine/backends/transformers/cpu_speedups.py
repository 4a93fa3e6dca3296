"""Two changes that make bfloat16 models decode several times faster on a processor."""

from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_ATTENTION = "sdpa_with_quick_decoding"
_FEW_QUERIES = 8


def speed_up(model: Any) -> None:
    if model.config._attn_implementation == "sdpa":
        AttentionInterface.register(_ATTENTION, _attention)
        AttentionMaskInterface.register(_ATTENTION, sdpa_mask)
        model.set_attn_implementation(_ATTENTION)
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


def _attention(
    module: Any, query: Any, key: Any, value: Any, attention_mask: Any, **options: Any
) -> Any:
    """PyTorch's fused kernel is slow for a few queries, where two matrix products do the same."""
    rows, heads, queries, width = query.shape
    is_ordinary = options.get("position_bias") is None and options.get("softcap") is None
    is_masked = attention_mask is not None and attention_mask.dtype == torch.bool
    is_simple = is_masked or (attention_mask is None and queries == 1)
    if queries > _FEW_QUERIES or not is_simple or not is_ordinary:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    grouped = query.reshape(rows, key.shape[1], -1, width) * (options.get("scaling") or width**-0.5)
    weights = (grouped @ key.transpose(2, 3)).view(rows, heads, queries, -1)
    if is_masked:
        weights = weights.masked_fill(~attention_mask, torch.finfo(weights.dtype).min)
    output = weights.softmax(-1).view(*grouped.shape[:3], -1) @ value
    return output.view(rows, heads, queries, -1).transpose(1, 2).contiguous(), None
