"""Turning a model's linear layers into 8-bit ones, through a cache on disk."""

import ctypes
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from solution.engine.backends.transformers.int8_layers import BLOCK, Int8Linear, layer_graph
from solution.errors import ShoptalkError
from solution.files.stored import write_atomically
from solution.notices import log
from solution.resources import cache_folder

FORMAT = 1
_MAPPED_BYTES = 1 << 30
_ROWS_DIGESTED = 4


def convert_layers(name: str, load: Callable[[], Any]) -> dict[str, Path]:
    """The file of each layer, made if it is missing. `load` maps the checkpoint and reads nothing."""
    folder = cache_folder() / f"int8-{FORMAT}" / Path(name).name
    layers = _linear_layers(load())
    files = {key: folder / f"{_digest(layer.weight)}.onnx" for key, layer in layers.items()}
    if all(file.exists() for file in files.values()):
        return files
    log.warning("converting %s to 8 bits, once, into %s", name, folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            mapped = 0
            for key in (key for key, file in files.items() if not file.exists()):
                write_atomically(files[key], layer_graph(layers[key].weight.data))
                mapped += layers[key].weight.nbytes
                if mapped > _MAPPED_BYTES:
                    # Pages that were read count as our memory until their mapping is dropped.
                    layers, mapped = _linear_layers(load()), 0
    except OSError as error:
        raise ShoptalkError(
            f"cannot write the 8-bit model to {folder}: {error.strerror}; "
            "set SHOPTALK_CACHE to another folder, or give --dtype float32"
        ) from error
    return files


def use_int8(model: Any, files: dict[str, Path]) -> None:
    """Swap the layers in. All else is computed in float32, an adapter's own layers too."""
    # The largest first: a layer is in memory three times over while it loads.
    for key, file in sorted(files.items(), key=lambda item: -item[1].stat().st_size):
        if hasattr(model.get_submodule(key), "base_layer"):
            key += ".base_layer"
        model.set_submodule(key, Int8Linear(file, model.get_submodule(key).bias))
        _release_freed_memory()
    embedding = model.get_input_embeddings()
    table = embedding.weight.data
    embedding.weight.data = table[:0]
    model.float()
    # Few of the table's rows are ever read, so it stays in the checkpoint.
    embedding.weight.data = table
    embedding.register_forward_hook(lambda _module, _inputs, rows: rows.float())


def _release_freed_memory() -> None:
    """glibc keeps the buffers that loading frees, which come to two thirds of the model again."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _linear_layers(model: Any) -> dict[str, Any]:
    return {
        key: module
        for key, module in model.named_modules()
        if type(module) is torch.nn.Linear and module.in_features % BLOCK == 0
    }


def _digest(weight: torch.Tensor) -> str:
    """Training changes every row of a layer, so a few rows tell it from any other."""
    rows = weight.data[:: max(1, len(weight) // _ROWS_DIGESTED)].float().numpy()
    return hashlib.sha256(rows.tobytes() + repr(weight.shape).encode()).hexdigest()[:24]
