"""Constrained decoding through llguidance."""

from collections.abc import Sequence
from typing import Any

import llguidance
import llguidance.hf
import numpy as np
import torch

from solution.engine.contract import EngineError
from solution.errors import first_line

# Ten times the usual, which a text that repeats one word hundreds of times needs.
_LIMITS = llguidance.LLParserLimits(initial_lexer_fuel=10_000_000, step_lexer_fuel=2_000_000)


class Constraint:
    """Where one sequence stands in its grammar."""

    def __init__(self, matcher: llguidance.LLMatcher) -> None:
        self._matcher = matcher
        self._check()

    @property
    def is_complete(self) -> bool:
        """Nothing but the end can follow."""
        return self._matcher.is_stopped()

    def copy(self) -> "Constraint":
        return Constraint(self._matcher.deep_copy())

    def mask(self, logits: torch.Tensor) -> torch.Tensor:
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        self._check()
        allowed = np.unpackbits(bits, count=len(logits), bitorder="little").view(np.bool_)
        return torch.from_numpy(np.where(allowed, logits.numpy(), np.float32("-inf")))

    def consume(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def consume_forced(self) -> list[int]:
        """The tokens that must come next, which need no logits."""
        forced = [] if self.is_complete else self._matcher.compute_ff_tokens()
        for token in forced:
            self.consume(token)
        return forced

    def _check(self) -> None:
        if self._matcher.is_error():
            cause = self._matcher.get_error().partition("\n")[0]
            raise EngineError(f"the grammar cannot be followed: {cause}")


class GrammarCompiler:
    def __init__(self, tokenizer: Any, ends: Sequence[int]) -> None:
        """Raises ValueError for a tokenizer that llguidance cannot read."""
        self._vocabulary = llguidance.hf.from_tokenizer(tokenizer, eos_token=list(ends))

    def compile(self, gbnf: str) -> Constraint:
        try:
            grammar = llguidance.grammar_from("gbnf", gbnf)
        except ValueError as error:
            raise EngineError(f"the grammar cannot be read: {first_line(error)}") from error
        return Constraint(
            llguidance.LLMatcher(self._vocabulary, grammar, log_level=0, limits=_LIMITS)
        )
