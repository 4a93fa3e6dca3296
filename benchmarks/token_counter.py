"""An engine that counts what its requests cost, whether they are computed or served from a store."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

from solution.engine.contract import (
    Deadline,
    GenerateRequest,
    Generation,
    ScoreRequest,
    Scores,
    SupervisedEngine,
)
from solution.engine.prompting.tokenising import PromptTokeniser


class TokenCounter:
    """A prefix is counted once, as with a KV cache that evicts nothing, and so is a request."""

    def __init__(self, engine: SupervisedEngine, prompts: PromptTokeniser) -> None:
        self._engine, self._prompts = engine, prompts
        self.capabilities = engine.capabilities
        self.wait_ready, self.close = engine.wait_ready, engine.close
        self.tokens: Counter[str] = Counter()  # prefill, decode, and the decode's steps
        self._trie: dict[int, Any] = {}
        self._seen: set[GenerateRequest | ScoreRequest] = set()
        self._lock = threading.Lock()

    def generate(self, requests: Sequence[GenerateRequest], deadline: Deadline) -> list[Generation]:
        results = self._engine.generate(requests, deadline)
        with self._lock:
            for request, result in zip(requests, results, strict=True):
                if request not in self._seen:
                    self._add(request, self._prompts.encode(request.prompt, request.max_tokens).ids)
                    written = self._prompts.continuation_ids("\n", result.texts)
                    lengths = [min(len(ids) + 1, request.max_tokens) for ids in written]
                    self.tokens.update(decode=sum(lengths), steps=max(lengths))
        return results

    def score(self, requests: Sequence[ScoreRequest], deadline: Deadline) -> list[Scores]:
        with self._lock:
            for request in requests:
                if request not in self._seen:
                    prompt, endings = self._prompts.encode_with_continuations(
                        request.prompt, request.continuations
                    )
                    self._add(request, prompt.ids)
                    stems = {ids[:end] for ids in endings for end in range(1, len(ids))}
                    self.tokens.update(prefill=len(stems))
        return self._engine.score(requests, deadline)

    def _add(self, request: GenerateRequest | ScoreRequest, ids: Sequence[int]) -> None:
        self._seen.add(request)
        node = self._trie
        for token in ids:
            self.tokens["prefill"] += token not in node
            node = node.setdefault(token, {})
