"""Choosing a token from its logits, with a random stream that belongs to one sequence."""

import numpy as np
import torch

from solution.engine.contract import GenerateRequest

# Sorting a whole vocabulary costs as much as a small model's step.
_NUCLEUS_TOKENS = 256


class Sampler:
    def __init__(self, request: GenerateRequest, copy: int) -> None:
        self._temperature, self._top_p = request.temperature, request.top_p
        self._random = np.random.default_rng([request.seed % 2**64, copy])

    def __call__(self, logits: torch.Tensor) -> int:
        if not self._temperature:
            return int(logits.numpy().argmax())
        best, tokens = logits.topk(min(_NUCLEUS_TOKENS, len(logits)))
        probabilities = (best.double() / self._temperature).softmax(-1)
        is_inside = probabilities.cumsum(-1) - probabilities < self._top_p
        is_inside[0] = True
        # In the vocabulary's order, so that rounding which swaps two near ties changes no draw.
        tokens, order = tokens[is_inside].sort()
        weights = probabilities[is_inside][order].numpy()
        return int(self._random.choice(tokens.numpy(), p=weights / weights.sum()))
