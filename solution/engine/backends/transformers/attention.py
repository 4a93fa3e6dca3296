"""Attention for a step that holds chunks of many sequences, one after another in a single row.

As in transformers' own continuous batching, it is registered as an attention implementation, and
the rest of the model is untouched. That one masks the whole step against every sequence's keys,
which on a CPU costs more than the linear layers. Here a chunk meets only its own keys.
"""

from collections import abc, defaultdict
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

from solution.engine.backends.transformers.kv_cache import KVPool
from solution.engine.backends.transformers.sequence import Chunk

Fused = abc.Callable[..., torch.Tensor]  # as `scaled_dot_product_attention`

IMPLEMENTATION = "shoptalk_step"
_FUSED_FROM = 24  # queries; the fused kernels are slow for a few
_UNSUPPORTED = ("s_aux", "position_bias")


class _Group:
    """Chunks of like size that share a prefix, padded. The prefix's keys are read once for all."""

    def __init__(self, members: abc.Sequence[tuple[int, Chunk]], shared: int, fused: Fused) -> None:
        self._count, self._shared, self._fused = len(members), shared, fused
        self._width = max(len(chunk.tokens) for _, chunk in members)
        length = max(chunk.end for _, chunk in members)
        rows, slots = [], []
        self._visible = np.zeros((self._count, self._width, length), np.bool_)
        self._distances = np.zeros(self._visible.shape, np.int32)
        for at, (offset, chunk) in enumerate(members):
            # Padding repeats a chunk's own last token, so that no other's NaN can reach it.
            queries = np.minimum(np.arange(self._width), len(chunk.tokens) - 1)
            rows.append(offset + queries)
            slots.append(chunk.sequence.cache[np.minimum(np.arange(shared, length), chunk.end - 1)])
            visible = chunk.sequence.visibility(chunk.start, chunk.end)
            self._visible[at, :, : chunk.end] = visible[queries]
            positions = chunk.sequence.positions(chunk.end)
            self._distances[at, :, : chunk.end] = positions[chunk.start + queries, None] - positions
        self._indices = np.hstack(rows), np.hstack(slots), members[0][1].sequence.cache[:shared]
        self._placed: dict[object, list[torch.Tensor]] = {}

    def attend(
        self,
        queries: torch.Tensor,
        stored: list[torch.Tensor],
        outputs: torch.Tensor,
        options: dict[str, Any],
    ) -> None:
        """`queries` and `outputs` are by key head, token, query head within it, and width."""
        heads, _, repeats, width = queries.shape
        scale, softcap = options.get("scaling") or width**-0.5, options.get("softcap")
        rows, slots, prefix, mask = self._on(queries, options.get("sliding_window"))
        mine = queries.index_select(1, rows)
        keys, values = (tensor.index_select(1, slots).to(mine.dtype) for tensor in stored)
        if self._width >= _FUSED_FROM and not softcap:
            mine = mine.view(1, heads, -1, width)
            attended = self._fused(mine, keys[None], values[None], mask, scale=scale)
        else:
            # In float32, since Qwen's attention logits overflow float16.
            mine = (mine.float() * scale).view(heads, self._count, -1, width)
            keys, values = (
                t.float().view(heads, self._count, -1, t.shape[2]) for t in (keys, values)
            )
            scores = mine @ keys.mT
            if self._shared:
                keys, prefix_values = (t.index_select(1, prefix).float() for t in stored)
                first = mine.view(heads, -1, width) @ keys.mT
                scores = torch.cat([first.view(*scores.shape[:3], -1), scores], dim=-1)
            if softcap:
                scores = (scores / softcap).tanh() * softcap
            weights = scores.add_(mask).softmax(-1)
            attended = weights[..., self._shared :] @ values
            if self._shared:
                first = weights.flatten(1, 2)[..., : self._shared] @ prefix_values
                attended += first.view(attended.shape)
        outputs.index_copy_(
            1, rows, attended.reshape(heads, len(rows), repeats, -1).to(outputs.dtype)
        )

    def _on(self, queries: torch.Tensor, window: int | None) -> list[torch.Tensor]:
        """The indices and the mask, made once for each device and kind of layer."""
        key = queries.device, window
        if key not in self._placed:
            visible = self._visible & (self._distances < window) if window else self._visible
            mask = torch.from_numpy(np.where(visible, np.float32(0), np.float32("-inf")))
            mask = mask.to(queries).repeat_interleave(queries.shape[2], dim=1)
            indices = [torch.from_numpy(index).to(queries.device) for index in self._indices]
            self._placed[key] = [*indices, mask[None]]
        return self._placed[key]


class StepAttention:
    def __init__(self, chunks: abc.Sequence[Chunk], pool: KVPool, fused: Fused) -> None:
        self._pool = pool
        self._slots = torch.from_numpy(np.hstack([c.sequence.cache[c.start :] for c in chunks]))
        self.layers = 0  # that have attended so far
        alike: dict[tuple[int, ...], list[tuple[int, Chunk]]] = defaultdict(list)
        offset = 0
        for chunk in chunks:
            alike[_group_key(chunk, offset)].append((offset, chunk))
            offset += len(chunk.tokens)
        self._groups = [
            _Group(members, key[0] if len(members) > 1 else 0, fused)
            for key, members in alike.items()
        ]

    def attend(
        self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, options: dict[str, Any]
    ) -> torch.Tensor:
        self._slots = self._slots.to(
            key.device
        )  # once, since a copy from the host waits for the GPU
        stored = self._pool.store(self.layers, self._slots, key[0], value[0])
        self.layers += 1
        queries = query[0].unflatten(0, (key.shape[1], -1)).transpose(1, 2).contiguous()
        outputs = queries.new_empty(*queries.shape[:3], value.shape[-1])
        for group in self._groups:
            group.attend(queries, stored, outputs, options)
        return outputs.transpose(0, 1).flatten(1, 2)[None].contiguous()


def _group_key(chunk: Chunk, offset: int) -> tuple[int, ...]:
    """Starts with the length of the prefix, whose last slot stands for all of it."""
    if len(chunk.tokens) >= _FUSED_FROM:
        return 0, offset
    shared = min(chunk.sequence.shared, chunk.start)
    prefix = int(chunk.sequence.cache[shared - 1]) if shared else -1
    sizes = (len(chunk.tokens) - 1).bit_length(), ((chunk.end - shared) // 64).bit_length()
    return shared, prefix, *sizes


current_step: ContextVar[StepAttention] = ContextVar("current_step")


def _attention(
    module: Any, query: Any, key: Any, value: Any, attention_mask: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    if any(options.get(name) is not None for name in _UNSUPPORTED):
        raise NotImplementedError("attention with sinks or a position bias")
    return current_step.get().attend(query, key, value, options), None


AttentionInterface.register(IMPLEMENTATION, _attention)
