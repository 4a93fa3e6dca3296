"""Whether a LoRA adapter was made for the model that it is given with."""

import re
from pathlib import Path, PurePath

from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import adapters_base
from solution.errors import InputError, first_line
from solution.notices import say_once

# These read a layer's input, so their last dimension is the model's width.
_READS_THE_WIDTH = re.compile(r"\.(\d+)\..*\b(?:q|k|v|qkv|gate|up|gate_up)_proj\.lora_A\b")


def check_adapter(adapter: Path, model: str) -> None:
    """Shapes decide, since a copy or a 4-bit build of the right model has another name."""
    base, shape, widths = adapters_base(adapter), ModelShape.of(model), _widths_by_layer(adapter)
    layers = [layer for layer, width in widths if width == shape.width]
    if shape.width and widths and (not layers or max(layers) >= shape.layers):
        deepest, width = max(widths)
        raise InputError(
            f"--adapter {adapter} was made for a model with {deepest + 1} layers of width {width}, "
            f"and {model} has {shape.layers} of width {shape.width}: "
            f"give {f'--model {base}' if base else 'its own --model'}, or train it again for this one"
        )
    if base and PurePath(base).name.lower() not in model.lower():
        say_once(
            f"the adapter was trained on {base}; unless {model} is a copy or a quantised build "
            f"of that, give --model {base}"
        )


def _widths_by_layer(adapter: Path) -> list[tuple[int, int]]:
    from safetensors import SafetensorError, safe_open

    weights = adapter / "adapter_model.safetensors"
    if not weights.is_file():
        return []
    try:
        with safe_open(weights, framework="numpy") as tensors:
            return [
                (int(found[1]), tensors.get_slice(found.string).get_shape()[-1])
                for found in map(_READS_THE_WIDTH.search, tensors.keys())
                if found
            ]
    except SafetensorError as error:
        raise InputError(
            f"{weights} cannot be read ({first_line(error)}); copy it again, or run `git lfs pull`"
        ) from None
