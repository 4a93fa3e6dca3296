"""Keys and values, a slot for each token. A sequence's KV cache is a list of slots.

Sequences that start alike hold the same slots, so a cached prefix is never copied.
"""

import numpy as np
import torch
from numpy.typing import NDArray

Slots = NDArray[np.int64]
NO_SLOTS: Slots = np.empty(0, np.int64)

_GROWTH = 512


class KVPool:
    def __init__(self) -> None:
        self._holders = np.zeros(0, np.int32)
        self._layers: list[list[torch.Tensor]] = []  # keys and values: heads, slots, width

    @property
    def used(self) -> int:
        return int(np.count_nonzero(self._holders))

    @property
    def bytes_a_token(self) -> int:
        return sum(tensor[:, 0].nbytes for layer in self._layers for tensor in layer)

    def store_as(self, dtype: torch.dtype) -> None:
        """Call once every layer has stored something."""
        self._layers = [[tensor.to(dtype) for tensor in layer] for layer in self._layers]

    def make_room(self, slots: int) -> None:
        """Growing copies every layer, so it is done once. A CPU pays only for the slots in use."""
        self._holders = np.pad(self._holders, (0, max(0, slots - len(self._holders))))

    def allocate(self, count: int) -> Slots:
        if self.used + count > len(self._holders):
            self.make_room(self.used + count + _GROWTH)
        return self.hold(np.flatnonzero(self._holders == 0)[:count])

    def hold(self, slots: Slots) -> Slots:
        self._holders[slots] += 1
        return slots

    def release(self, slots: Slots) -> None:
        self._holders[slots] -= 1

    def store(
        self, layer: int, slots: torch.Tensor, keys: torch.Tensor, values: torch.Tensor
    ) -> list[torch.Tensor]:
        """Write new tokens into a layer, and give all of its keys and values."""
        if layer == len(self._layers):
            self._layers.append([keys[:, :0], values[:, :0]])
        stored = self._layers[layer]
        for at, new in enumerate((keys, values)):
            if (size := stored[at].shape[1]) < len(self._holders):
                grown = stored[at].new_empty(len(new), len(self._holders), new.shape[2])
                grown[:, :size] = stored[at]
                stored[at] = grown
            stored[at].index_copy_(1, slots, new.to(stored[at].dtype))
        return stored
