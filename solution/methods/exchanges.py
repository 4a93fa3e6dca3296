"""What one sample sent to the model and got back, kept for the report."""

import heapq
import math
import sys
import threading
from collections.abc import Sequence
from typing import Any

from solution.engine.contract import GenerateRequest, Generation, Prompt, ScoreRequest, Scores
from solution.engine.prompting.shortening import cut_middle

_FIRST_KEPT, _LAST_KEPT = 2, 2
_MESSAGE_CHARACTERS = 8000
_LIKELIEST_KEPT = 5


class Exchanges:
    """Keeps the first and last few. Calls that differ only in how far the reply has got are one."""

    def __init__(self) -> None:
        self.count = 0
        self._kept: list[tuple[Prompt, dict[str, Any]]] = []
        self._lock = threading.Lock()

    def add_generation(self, request: GenerateRequest, generation: Generation) -> None:
        self._add([(request.prompt, {"wrote": list(generation.texts)})])

    def add_scores(self, requests: Sequence[ScoreRequest], results: Sequence[Scores]) -> None:
        self._add(
            [
                (request.prompt, {"likeliest": _likeliest(request, scores)})
                for request, scores in zip(requests, results, strict=True)
            ]
        )

    def as_rows(self) -> list[dict[str, Any]]:
        return [{"sent": _turns(prompt), **result} for prompt, result in self._kept]

    def _add(self, exchanges: Sequence[tuple[Prompt, dict[str, Any]]]) -> None:
        with self._lock:
            self.count += 1
            for prompt, result in exchanges:
                if self._kept and _goes_on(self._kept[-1][0], prompt):
                    _, before = self._kept.pop()
                    if "likeliest" in before and "likeliest" in result:
                        result["earlier"] = [*before.get("earlier", ()), before["likeliest"]]
                self._kept.append((prompt, result))
            del self._kept[_FIRST_KEPT:-_LAST_KEPT]


def _goes_on(earlier: Prompt, later: Prompt) -> bool:
    return earlier.messages == later.messages and len(later.prefill) > len(earlier.prefill)


def _likeliest(request: ScoreRequest, scores: Scores) -> dict[str, float]:
    """Continuations and their log-probabilities."""
    pairs = zip(request.continuations, scores.logprobs, strict=True)
    best = heapq.nlargest(_LIKELIEST_KEPT, pairs, key=lambda pair: pair[1])
    return {text: round(logprob, 2) for text, logprob in best if math.isfinite(logprob)}


def _turns(prompt: Prompt) -> list[list[str]]:
    turns = [(m.role, m.content) for m in prompt.messages]
    turns += [("prefill", prompt.prefill)] if prompt.prefill else []
    # Interned, since a run's samples share their instructions and few-shot examples.
    return [[role, sys.intern(cut_middle(text, _MESSAGE_CHARACTERS))] for role, text in turns]
