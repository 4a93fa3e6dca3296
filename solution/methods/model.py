"""The language model as one sample sees it: one clock, one seed, and a record of what befell it."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from solution.engine.contract import (
    Capabilities,
    Deadline,
    Engine,
    EngineError,
    EngineTimeoutError,
    GenerateRequest,
    Prompt,
    ScoreRequest,
    Scores,
)

SHORTENED = "shortened"
PARTIAL = "partial"


@dataclass(frozen=True)
class Model:
    engine: Engine
    deadline: Deadline
    seed: int = 0
    hurried: bool = False  # the run's budget is short, so optional work should be skipped
    marks: set[str] = field(default_factory=set)
    answered_calls: list[str] = field(default_factory=list)

    @property
    def capabilities(self) -> Capabilities:
        return self.engine.capabilities

    def within(self, seconds: float) -> "Model":
        """The same model on a shorter clock, for one part of a sample."""
        return replace(self, deadline=Deadline.after(min(seconds, self.deadline.left)))

    def score(self, requests: Sequence[ScoreRequest]) -> list[Scores]:
        results = self.engine.score(requests, self.deadline)
        if any(math.isnan(value) for scores in results for value in scores.logprobs):
            raise EngineError(
                "the model's scores are NaN; try an AWQ build, or if unquantised --dtype float32"
            )
        self.answered_calls.append("score")
        if any(scores.shortened for scores in results):
            self.marks.add(SHORTENED)
        return results

    def draft(self, prompt: Prompt, max_tokens: int, **options: Any) -> tuple[str, ...]:
        """The texts for one prompt. `options` are the other fields of `GenerateRequest`."""
        # Seeded by the prompt, so that a text does not depend on the sample's place in a run.
        seed = zlib.crc32(f"{self.seed} {prompt.as_text()}".encode(errors="replace")) >> 1
        request = GenerateRequest(prompt, max_tokens, seed=seed, **options)
        [generation] = self.engine.generate([request], self.deadline)
        if generation.timed_out and not any(generation.texts):
            raise EngineTimeoutError("the model wrote nothing by the deadline")
        self.answered_calls.append("generate")
        if generation.shortened:
            self.marks.add(SHORTENED)
        if generation.timed_out:
            self.marks.add(PARTIAL)
        return generation.texts

    def write(self, prompt: Prompt, max_tokens: int, **options: Any) -> str:
        return self.draft(prompt, max_tokens, **options)[0]
