"""What the step loop works on: a sequence of tokens, and the chunk of it that goes in one step."""

from abc import ABC, abstractmethod
from collections import abc
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from solution.engine.contract import Deadline

Ids = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Chunk:
    sequence: "Sequence"
    start: int  # how many of the sequence's tokens come before it
    tokens: list[int]
    wanted: abc.Sequence[int]  # the places in `tokens` after which logits are needed

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)


class Sequence(ABC):
    """Only the step loop changes one. Its caller may read it, and cancel it."""

    def __init__(self, prompt: Ids, shared: int, deadline: Deadline) -> None:
        self.tokens = list(prompt)
        self.prompt_length = len(prompt)
        self.shared = shared  # how many tokens many prompts start with
        self.deadline = deadline
        self.computed = 0  # how many tokens its KV cache holds
        self.cache: Any = None  # the runner's
        self.steps = self.computed_tokens = 0
        self.is_cancelled = False
        self.error: Exception | None = None
        self.finished = Event()

    @property
    def is_decoding(self) -> bool:
        return False

    @property
    def pending(self) -> int:
        return len(self.tokens) - self.computed

    @property
    def expected_length(self) -> int:
        return len(self.tokens)

    @property
    def causal_length(self) -> int:
        """How many of its first tokens are one plain text, whose KV cache others can use."""
        return len(self.tokens)

    def positions(self, end: int) -> NDArray[np.int64]:
        return np.arange(end)

    def visibility(self, start: int, end: int) -> NDArray[np.bool_]:
        """For each token from `start` to `end`, which of those before `end` it attends to."""
        return np.tri(end - start, end, start, dtype=np.bool_)

    @abstractmethod
    def next_chunk(self, most: int, guesses: int) -> Chunk:
        """Up to `most` pending tokens, and up to `guesses` speculated ones after the last."""

    @abstractmethod
    def advance(self, chunk: Chunk, logits: torch.Tensor) -> bool:
        """Take in a row of logits for each wanted place, and set `computed`. True when it is done."""
