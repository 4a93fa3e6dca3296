"""What a training needs of memory and disk, worked out from the model's config."""

from dataclasses import replace

from solution.engine.hardware.gpus import GIB
from solution.engine.hardware.planning import ModelShape
from solution.training.lora.job import DeviceLayout
from solution.training.lora.settings import DEFAULT_LENGTH, LoraSettings

_FLOAT32 = 4
_LIBRARIES = 0.75 * GIB
_FRAGMENTATION = 1.5  # what the heap takes for activations, whose sizes change with every pack
# An adapter's weights, their gradients and Adam's two moments. A checkpoint has no gradients.
_COPIES_IN_MEMORY, _COPIES_IN_A_CHECKPOINT = 4, 3
_CHECKPOINTS_ON_DISK = 3  # two are kept, and the older goes once a third is whole


def cpu_bytes(shape: ModelShape, layout: DeviceLayout, settings: LoraSettings) -> float:
    """For all the processes, on packs as long as the context."""
    tokens = settings.context_length or DEFAULT_LENGTH
    adapted, recomputed = settings.adapted_layers(shape.layers), layout.checkpointed_layers
    weights = replace(shape, quantisation={}).weight_bytes(layout.dtype)
    if layout.dtype == "int8":  # the backward pass has transposed layers, and the head as stored
        weights += shape.layer_parameters * adapted / shape.layers
        weights += 2 * shape.vocabulary * shape.width
    if layout.widens_by_layer:
        weights -= 2 * shape.layer_parameters * (1 - 2 / shape.layers)
    # What a layer keeps of each token for the backward pass, and two more layers' worth in use.
    layer = 10 * shape.width + 4 * shape.inner_width
    activations = (
        _FLOAT32 * tokens * ((adapted - recomputed + 2) * layer + recomputed * shape.width)
    )
    # Logits, their softmax and its gradient, for answers that are half of a pack.
    logits = 3 * _FLOAT32 * shape.vocabulary * tokens / 2
    adapter = _COPIES_IN_MEMORY * _adapter_bytes(shape, settings)
    return layout.processes * (
        _LIBRARIES + weights + _FRAGMENTATION * activations + logits + adapter
    )


def disk_bytes(shape: ModelShape, settings: LoraSettings) -> float:
    return (_CHECKPOINTS_ON_DISK * _COPIES_IN_A_CHECKPOINT + 1) * _adapter_bytes(shape, settings)


def _adapter_bytes(shape: ModelShape, settings: LoraSettings) -> int:
    """A linear layer gets `rank` numbers for each of its inputs and outputs."""
    attention = 4 * shape.width + 2 * shape.head_width * (shape.heads + shape.key_heads)
    layer = settings.rank * (attention + 3 * (shape.width + shape.inner_width))
    return _FLOAT32 * settings.adapted_layers(shape.layers) * layer
