"""Turning a model's linear layers into 8-bit ones, through a cache on disk.

A layer's file is named for its content. A listing names the files of one checkpoint as it stands on
disk, so weights that change in any way are converted again, and unchanged ones are not even read.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson
import torch
from filelock import FileLock

from solution.engine.backends.transformers.int8_layers import BLOCK, Int8Linear, layer_graph
from solution.engine.backends.transformers.onnx_layers import release_freed_memory, widen_the_rest
from solution.errors import ShoptalkError
from solution.files.stored import write_atomically
from solution.notices import log
from solution.resources import cache_folder

FORMAT = 1
_MAPPED_BYTES = 1 << 30


def convert_layers(
    name: str, load: Callable[[], Any], checkpoint: Path | None = None
) -> dict[str, Path]:
    """The file of each layer, made if it is missing. `load` maps the checkpoint and reads nothing."""
    folder = cache_folder() / f"int8-{FORMAT}" / Path(name).name
    listing = checkpoint and folder / f"{_fingerprint(checkpoint)}.json"
    layers = _linear_layers(load())
    if (files := _listed_files(listing)).keys() >= layers.keys():
        return files
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            files, mapped = _listed_files(listing), 0  # another replica may have held the lock
            if missing := [key for key in layers if key not in files]:
                log.warning("converting %s to 8 bits, once, into %s", name, folder)
            for key in missing:
                files[key] = _stored(layers[key].weight.data, folder)
                mapped += layers[key].weight.nbytes
                if mapped > _MAPPED_BYTES:
                    # Pages that were read count as our memory until their mapping is dropped.
                    layers, mapped = _linear_layers(load()), 0
            if listing:
                sizes = {key: (file.name, file.stat().st_size) for key, file in files.items()}
                write_atomically(listing, orjson.dumps(sizes))
    except OSError as error:
        raise ShoptalkError(
            f"cannot write the 8-bit model to {folder}: {error.strerror}; "
            "set SHOPTALK_CACHE to another folder, or give --dtype float32"
        ) from error
    return files


def use_int8(model: Any, files: dict[str, Path]) -> None:
    # The largest first: a layer is in memory three times over while it loads.
    for key, file in sorted(files.items(), key=lambda item: -item[1].stat().st_size):
        if hasattr(model.get_submodule(key), "base_layer"):
            key += ".base_layer"
        model.set_submodule(key, Int8Linear(file, model.get_submodule(key).bias))
        release_freed_memory()
    widen_the_rest(model)


def _linear_layers(model: Any) -> dict[str, Any]:
    return {
        key: module
        for key, module in model.named_modules()
        if type(module) is torch.nn.Linear and module.in_features % BLOCK == 0
    }


def _fingerprint(checkpoint: Path) -> str:
    """The time of a file's last change is one that no tool can set back."""
    weights = sorted(p for p in checkpoint.iterdir() if p.suffix in (".safetensors", ".bin"))
    states = [(str(p.resolve()), p.stat().st_size, p.stat().st_ctime_ns) for p in weights]
    return _digest(repr(states).encode())


def _listed_files(listing: Path | None) -> dict[str, Path]:
    """Those that are still there, and whole."""
    if listing is None:
        return {}
    try:
        sizes = orjson.loads(listing.read_bytes())
    except (OSError, ValueError):
        return {}
    files = {key: (listing.with_name(name), size) for key, (name, size) in sizes.items()}
    return {key: file for key, (file, size) in files.items() if _size_of(file) == size}


def _stored(weight: torch.Tensor, folder: Path) -> Path:
    graph = layer_graph(weight)
    file = folder / f"{_digest(graph)}.onnx"
    if _size_of(file) != len(graph) or file.read_bytes() != graph:
        write_atomically(file, graph)
    return file


def _size_of(file: Path) -> int | None:
    return file.stat().st_size if file.exists() else None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
