"""Hooks for transformers' `generate`: which tokens may be drawn, and when to stop."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import LogitsProcessor, StoppingCriteria

from solution.engine.contract import (
    Deadline,
    GenerateRequest,
    Listener,
)

_NUCLEUS_TOKENS = 256


class Nucleus(LogitsProcessor):
    """Top-p among the likeliest tokens: sorting a whole vocabulary costs as much as a small model's step."""

    def __init__(self, request: GenerateRequest) -> None:
        self._temperature, self._top_p = request.temperature, request.top_p

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> Any:
        best, tokens = (scores / self._temperature).topk(min(_NUCLEUS_TOKENS, scores.shape[-1]))
        probabilities = best.softmax(-1)
        outside = probabilities.cumsum(-1) - probabilities >= self._top_p
        return torch.full_like(scores, -torch.inf).scatter(
            -1, tokens, best.masked_fill(outside, -torch.inf)
        )


class StopsAndDeadline(StoppingCriteria):
    def __init__(
        self,
        tokenizer: Any,
        width: int,
        stops: Sequence[str],
        deadline: Deadline,
        listener: Listener,
    ) -> None:
        self._tokenizer, self._width, self._stops = tokenizer, width, stops
        self._deadline, self._listener = deadline, listener
        self.timed_out = False

    def decode(self, rows: torch.Tensor) -> list[str]:
        texts: list[str] = self._tokenizer.batch_decode(
            rows[:, self._width :], skip_special_tokens=True
        )
        return texts

    def __call__(self, input_ids: torch.Tensor, scores: Any, **_: Any) -> Any:
        done = [
            any(stop in text for stop in self._stops) or not self._listener(text)
            for text in self.decode(input_ids)
        ]
        self.timed_out = self._deadline.passed and not all(done)
        return torch.tensor(done, device=input_ids.device) | self.timed_out
