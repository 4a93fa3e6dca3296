"""Freed activations stay in the heap for the next pack, up to the memory that was planned."""

import ctypes
from typing import Any

import psutil
from transformers import TrainerCallback

from solution.engine.backends.transformers.onnx_layers import release_freed_memory

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h
_KEPT_SHARE = 0.8  # the next pack may add to it


class KeptHeap(TrainerCallback):
    """glibc would give them back, and each pack would fault them in again.

    Packs differ in size, so a heap that is never trimmed fragments until memory runs out.
    """

    def __init__(self, planned_bytes: float) -> None:
        self._most = _KEPT_SHARE * planned_bytes

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_MMAP_MAX, 0)
            mallopt(_M_TRIM_THRESHOLD, -1)

    def on_substep_end(self, *_: Any, **__: Any) -> None:
        used = psutil.Process().memory_info()
        if used.rss - getattr(used, "shared", 0) > self._most:  # mapped weights can be dropped
            release_freed_memory()

    on_step_end = on_substep_end
