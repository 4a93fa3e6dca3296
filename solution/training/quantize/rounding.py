"""From a matrix of floats to 4-bit weights: to the nearest level, or by GPTQ (Frantar et al. 2022).

llm-compressor's GPTQ cannot resume, and its pins conflict with both of our environments.
"""

import torch

from solution.engine.backends.transformers.int4_weights import (
    PackedWeights,
    full_range_scales,
    nearest_levels,
)

# Clipping a group's largest weights gives finer steps to the rest.
_RANGE_SHARES = (1.0, 0.94, 0.88, 0.82, 0.76)
_CPU_WEIGHTS_AT_ONCE = 1 << 18  # so that they stay in the cache from one share to the next
_DAMPING = 0.01
_DIAGONAL_DAMPING = 0.2
_TOKENS_AT_ONCE = 1024
_HESSIAN_BLOCK = 1024


class Hessian:
    """The sum of each input's outer product with itself."""

    def __init__(self, width: int, device: torch.device) -> None:
        self._sum = torch.zeros(width, width, device=device)
        self._waiting: list[torch.Tensor] = []
        self.tokens = 0

    def add(self, inputs: torch.Tensor) -> None:
        self._waiting.append(inputs.reshape(-1, len(self._sum)))
        self.tokens += len(self._waiting[-1])
        if sum(map(len, self._waiting)) >= _TOKENS_AT_ONCE:
            self._add_waiting()

    def take(self) -> torch.Tensor:
        """It is the caller's to change, and nothing can be added afterwards."""
        self._add_waiting()
        total, self._sum = self._sum, self._sum.new_empty(0)
        for start in range(_HESSIAN_BLOCK, len(total), _HESSIAN_BLOCK):
            block = slice(start, start + _HESSIAN_BLOCK)
            total[:start, block] = total[block, :start].T
        return total

    def _add_waiting(self) -> None:
        """To the blocks on and below the diagonal alone, which is half the work."""
        if not self._waiting:
            return
        inputs, self._waiting = torch.cat(self._waiting), []
        for start in range(0, len(self._sum), _HESSIAN_BLOCK):
            end = start + _HESSIAN_BLOCK
            self._sum[start:end, :end].addmm_(inputs[:, start:end].T, inputs[:, :end])


def round_to_nearest(weight: torch.Tensor, group_size: int, stored: torch.dtype) -> PackedWeights:
    """Nothing is clipped: with no data to say which weights matter, that did more harm than good."""
    groups = weight.unflatten(1, (-1, group_size))
    scales = full_range_scales(groups).to(stored)
    return PackedWeights.from_levels(
        nearest_levels(groups, scales[..., None].float()).flatten(1), scales
    )


def round_by_gptq(
    weight: torch.Tensor, group_size: int, stored: torch.dtype, hessian: Hessian
) -> PackedWeights:
    """Each column is rounded so as to make up for the errors of those before it.

    This is the form that needs one Cholesky factor and no inverse (Chee et al. 2023). The columns
    with the largest inputs go first, but keep their own groups, so vLLM needs no `desc_act` index.
    """
    matrix = hessian.take()
    sizes = matrix.diagonal().clone()
    damping = _DAMPING * sizes.median().clamp_min(1e-12)
    scales = _best_scales(weight, group_size, stored, sizes + damping)
    order = sizes.argsort(stable=True)
    matrix = matrix[order[:, None], order]
    # Few tokens show correlations that are not there, so the fewer, the less they are trusted.
    matrix.diagonal().mul_(1 + _DIAGONAL_DAMPING * len(sizes) / hessian.tokens + _DAMPING)
    matrix.diagonal().add_(damping)
    feedback = torch.linalg.cholesky(
        matrix.T, out=matrix.T
    )  # LAPACK's order, so that it is in place
    feedback /= feedback.diagonal().clone()
    errors, by_group = weight.T[order].contiguous(), scales.T.contiguous()
    levels, steps = errors.clone(), [by_group[group] for group in (order // group_size).tolist()]
    _round_last_to_first(levels, errors, steps, feedback)
    in_order = levels.to(torch.int8)[order.argsort()].T.contiguous()
    return PackedWeights.from_levels(in_order, scales.to(stored))


def _round_last_to_first(
    targets: torch.Tensor, weights: torch.Tensor, steps: list[torch.Tensor], feedback: torch.Tensor
) -> None:
    """Each has a row for an input. Leaves the levels in `targets`, and their errors in `weights`."""
    if len(steps) == 1:
        targets[0] = nearest_levels(targets[0], steps[0])
        weights.addcmul_(targets, steps[0], value=-1)
        return
    first, last = slice(None, len(steps) // 2), slice(len(steps) // 2, None)
    _round_last_to_first(targets[last], weights[last], steps[last], feedback[last, last])
    targets[first].addmm_(feedback[last, first].T, weights[last])
    _round_last_to_first(targets[first], weights[first], steps[first], feedback[first, first])


def _best_scales(
    weight: torch.Tensor, group_size: int, stored: torch.dtype, importance: torch.Tensor
) -> torch.Tensor:
    """For each group, the one with the least weighted squared error, as `stored` can hold it."""
    rows = max(1, _CPU_WEIGHTS_AT_ONCE // weight.shape[1]) if weight.is_cpu else 4096
    best = []
    for groups in weight.unflatten(1, (-1, group_size)).split(rows):
        full = full_range_scales(groups)
        tried = torch.stack([(full * share).to(stored).float() for share in _RANGE_SHARES])
        losses = []
        for scales in tried[..., None]:
            squares = nearest_levels(groups, scales).mul_(scales).sub_(groups).square_()
            losses.append(squares.mul_(importance.view(-1, group_size)).sum(-1))
        best.append(tried.gather(0, torch.stack(losses).argmin(0, keepdim=True))[0])
    return torch.cat(best)
