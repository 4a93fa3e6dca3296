"""A prompt that grows by the tokens chosen for it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import torch

from solution.engine.backends.transformers.constraints import Constraint
from solution.engine.backends.transformers.sampling import Sampler
from solution.engine.backends.transformers.sequence import Chunk, Ids, Sequence
from solution.engine.backends.transformers.speculation import guess_next
from solution.engine.contract import (
    OVERFLOW_CAUSE,
    Deadline,
    EngineError,
    GenerateRequest,
    Listener,
)
from solution.engine.prompting.tokenising import common_prefix_length


@dataclass(frozen=True, slots=True)
class Vocabulary:
    decode: Callable[[list[int]], str]
    ends: Collection[int]


class GeneratedSequence(Sequence):
    def __init__(
        self,
        prompt: Ids,
        shared: int,
        request: GenerateRequest,
        deadline: Deadline,
        vocabulary: Vocabulary,
        *,
        copy: int = 0,
        constraint: Constraint | None = None,
        listener: Listener | None = None,
    ) -> None:
        super().__init__(prompt, shared, deadline)
        self._request, self._vocabulary = request, vocabulary
        self._sample, self._constraint = Sampler(request, copy), constraint
        self._listener = listener
        self._longest = len(prompt) + request.max_tokens
        self.text = ""
        if self._ends_after([]):
            self.finished.set()

    @property
    def generated(self) -> int:
        return len(self.tokens) - self.prompt_length

    @property
    def is_decoding(self) -> bool:
        return self.computed >= self.prompt_length

    @property
    def expected_length(self) -> int:
        return (len(self.tokens) + self._longest) // 2

    def next_chunk(self, most: int, guesses: int) -> Chunk:
        tokens = self.tokens[self.computed : self.computed + most]
        if len(tokens) < self.pending:
            return Chunk(self, self.computed, tokens, ())
        room = (
            0 if self._request.temperature else min(guesses, self._longest - len(self.tokens) - 1)
        )
        guessed = guess_next(self.tokens)[:room] if room > 0 else ()
        wanted = range(len(tokens) - 1, len(tokens) + len(guessed))
        return Chunk(self, self.computed, [*tokens, *guessed], wanted)

    def advance(self, chunk: Chunk, logits: torch.Tensor) -> bool:
        is_done = False
        while True:
            right = common_prefix_length(chunk.tokens, self.tokens[chunk.start :])
            self.computed = chunk.start + right
            if is_done or self.pending:
                return is_done
            # The last token was in the chunk, as a pending one or as a right guess.
            row = logits[right - 1 - chunk.wanted[0]].float().cpu()
            if row.max().isnan():  # or the first token allowed would pass for the model's choice
                raise EngineError(f"the model's logits are NaN; {OVERFLOW_CAUSE}")
            token = self._sample(self._constraint.mask(row) if self._constraint else row)
            is_done = token in self._vocabulary.ends or self._ends_after([token])

    def _ends_after(self, chosen: list[int]) -> bool:
        """Add these tokens, and those that the constraint then forces."""
        self.tokens += chosen
        if self._constraint:
            for token in chosen:
                self._constraint.consume(token)
            self.tokens += self._constraint.consume_forced()
        del self.tokens[self._longest :]
        self.text = self._vocabulary.decode(self.tokens[self.prompt_length :])
        if len(self.tokens) == self._longest or any(s in self.text for s in self._request.stop):
            return True
        if self._constraint and self._constraint.is_complete:
            return True
        if self.is_cancelled or not chosen or self._listener is None:
            return False
        return not self._listener(self.text)
