"""Quantising a model's layers in turn, from wherever the last run stopped."""

import time
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import Any

import torch

from solution.engine.backends.transformers.float16_range import PeakTracker
from solution.engine.contract import Deadline
from solution.errors import InputError, ShoptalkError
from solution.notices import log
from solution.training.quantize.checkpoint import Checkpoint
from solution.training.quantize.layer_stream import LayerStream
from solution.training.quantize.plan import QuantizationPlan
from solution.training.quantize.rounding import Hessian, round_by_gptq, round_to_nearest


def quantize_layers(plan: QuantizationPlan, stream: LayerStream, due: Deadline | None) -> None:
    checkpoint, tracker = Checkpoint(plan, len(stream.names)), PeakTracker()
    first = 0
    if progress := checkpoint.read_progress():
        first, stream.states, tracker.peak = progress
        log.info("resuming after layer %d of %d", first, len(stream.names))
    started = time.monotonic()
    for at, name in list(enumerate(stream.names))[first:]:
        checkpoint.write_layer(at, _quantize_layer(stream, at, name, plan, tracker))
        checkpoint.write_progress(at + 1, stream.states, tracker.peak)
        seconds, left = (time.monotonic() - started) / (at + 1 - first), len(stream.names) - at - 1
        time_left = timedelta(seconds=round(seconds * left))
        log.info("layer %d of %d is quantised; %s left", at + 1, len(stream.names), time_left)
        if left and due and due.left < seconds:
            raise ShoptalkError(
                f"--budget ran out after layer {at + 1} of {len(stream.names)}; "
                "run the same command to resume"
            )
    checkpoint.finish(stream.outer_tensors(), stream.outer_linears, tracker.peak)


def _quantize_layer(
    stream: LayerStream, at: int, name: str, plan: QuantizationPlan, tracker: PeakTracker
) -> dict[str, torch.Tensor]:
    """The next layer gets this one's exact outputs, which saves running it a second time."""
    layer = stream.layer(at)
    linears = {key: part for key, part in layer.named_modules() if type(part) is torch.nn.Linear}
    _refuse_odd_weights(linears, name, plan)
    tracker.watch(layer, name)
    inputs = _LinearInputs(linears if plan.is_calibrated else {})
    stream.run(at, layer)
    tensors = {
        key: values.to(stream.dtype)
        for key, values in layer.state_dict().items()
        if key.removesuffix(".weight") not in linears
    }
    for keys, hessian in inputs.groups(list(linears)):
        weight = torch.cat([linears[key].weight for key in keys])
        if hessian:
            packed = round_by_gptq(weight, plan.group_size, stream.dtype, hessian)
        else:
            packed = round_to_nearest(weight, plan.group_size, stream.dtype)
        parts = packed.split([linears[key].out_features for key in keys])
        for key, part in zip(keys, parts, strict=True):
            tensors |= {f"{key}.{kind}": t for kind, t in part.as_compressed_tensors().items()}
    return {f"{name}.{key}": values.cpu() for key, values in tensors.items()}


def _refuse_odd_weights(linears: dict[str, Any], name: str, plan: QuantizationPlan) -> None:
    for key, linear in linears.items():
        if linear.in_features % plan.group_size:
            raise InputError(
                f"{plan.model}: {name}.{key} has width {linear.in_features}, which groups of "
                f"{plan.group_size} do not divide; choose another model"
            )
        if not linear.weight.sum().isfinite():
            raise InputError(f"{plan.model}: {name}.{key} has NaN weights; merge or fetch it again")


class _LinearInputs:
    """Layers that are given the same tensor, such as query, key and value, share one Hessian."""

    def __init__(self, linears: dict[str, Any]) -> None:
        self._hessians: dict[str, Hessian] = {}
        self._leaders: dict[str, str] = {}
        self._latest: tuple[torch.Tensor | None, str] = None, ""
        for key, linear in linears.items():
            linear.register_forward_pre_hook(partial(self._record, key))

    def groups(self, keys: Sequence[str]) -> list[tuple[list[str], Hessian | None]]:
        shared: list[tuple[list[str], Hessian | None]] = [
            ([key for key in keys if self._leaders.get(key) == leader], hessian)
            for leader, hessian in self._hessians.items()
        ]
        return shared + [([key], None) for key in keys if key not in self._leaders]

    def _record(self, key: str, _linear: Any, arguments: tuple[torch.Tensor]) -> None:
        [inputs], (latest, leader) = arguments, self._latest
        if self._leaders.setdefault(key, leader if inputs is latest else key) != key:
            return
        if key not in self._hessians:
            self._hessians[key] = Hessian(inputs.shape[-1], inputs.device)
        self._hessians[key].add(inputs)
        self._latest = inputs, key
