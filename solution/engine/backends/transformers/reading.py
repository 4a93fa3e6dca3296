"""Forward passes that score tokens: packed as a tree where the model allows it, else padded."""

import inspect
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch

from solution.engine.backends.transformers.int8_layers import Int8Linear
from solution.engine.backends.transformers.packing import TokenTree, batches_by_length
from solution.engine.backends.transformers.prefix_cache import Ids, PrefixCache
from solution.engine.contract import Deadline, EngineTimeoutError
from solution.engine.prompting.tokenising import common_prefix_length

Branches = tuple[Ids, Sequence[Ids]]  # a prompt, and its continuations

_OVERRUN_SECONDS = 1.0


class TorchReader:
    """Reads in steps of a few tokens' work, so that it can stop at a deadline."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._is_int8 = any(isinstance(module, Int8Linear) for module in model.modules())
        self.step_tokens = (128 if self._is_int8 else 256) if model.device.type == "cpu" else 2048
        self._fastest_seconds_a_token = 0.0
        self._prefixes = PrefixCache()
        # transformers renamed this argument, and vLLM's environment pins a release from before.
        renamed = "cache" in inspect.signature(model.forward).parameters
        self.cache_argument = "cache" if renamed else "past_key_values"
        self.packs_up_to = self._longest_packable()

    def cache_of(self, ids: Ids, shared: int, deadline: Deadline) -> Any:
        """A new cache that has read `ids`, whose first `shared` tokens many prompts open with."""
        cache = self._prefixes.start_of(ids)
        try:
            for start in range(cache.get_seq_length(), len(ids), self.step_tokens):
                step = ids[start : start + self.step_tokens]
                self._forward([step], deadline, cache, logits_to_keep=1)
        finally:
            # After a time-out too, or a long opening would be begun anew for every sample.
            self._prefixes.keep(ids, shared, cache)
        return cache

    def score_packed(
        self, shared: int, requests: Sequence[Branches], deadline: Deadline
    ) -> list[list[float]]:
        """Summed log-probabilities for prompts whose first `shared` tokens agree, in one pass."""
        first = requests[0][0]
        trunk = first[: min(common_prefix_length(first, ids[:-1]) for ids, _ in requests)]
        cache = self._prefixes.start_of(trunk)
        if len(trunk) - cache.get_seq_length() > self.step_tokens:
            cache = self.cache_of(trunk, shared, deadline)
        cached = cache.get_seq_length()
        tree = TokenTree()
        edges: list[list[list[tuple[int, int]]]] = []
        for prompt, continuations in requests:
            last = tree.add(prompt[cached:])[-1]
            paths = [[last, *tree.add(ids[:-1], last)] for ids in continuations]
            edges.append(
                [
                    list(zip(p, ids, strict=False))
                    for p, ids in zip(paths, continuations, strict=True)
                ]
            )
        wanted = defaultdict(set)
        for node, token in (edge for request in edges for path in request for edge in path):
            wanted[node].add(token)
        logprobs = self._read_tree(tree, cache, wanted, deadline)
        # The first prompt's nodes come first in the tree, and in their order.
        self._prefixes.keep(first, shared, cache)
        return [[sum(logprobs[edge] for edge in path) for path in request] for request in edges]

    def score_padded(
        self, prompt: Ids, continuations: Sequence[Ids], deadline: Deadline
    ) -> list[float]:
        """The slow way, for models that take no block mask: a row for each distinct context."""
        stems = list(dict.fromkeys(ids[:-1] for ids in continuations))
        rows = [prompt + stem for stem in stems]
        scores = [0.0] * len(continuations)
        for batch in batches_by_length([len(row) for row in rows], self.step_tokens):
            width = len(rows[batch[-1]])
            # Padding on the right is after every token that is read, so it needs no mask.
            padded = [rows[index] + (0,) * (width - len(rows[index])) for index in batch]
            keep = width - len(prompt) + 1
            logits = self._forward(padded, deadline, logits_to_keep=keep, use_cache=False)
            for index, row in zip(batch, logits[:, -keep:].float().log_softmax(-1), strict=True):
                for at, ids in enumerate(continuations):
                    if ids[:-1] == stems[index]:
                        scores[at] = sum(row[step, token].item() for step, token in enumerate(ids))
        return scores

    def next_tokens(self, ids: Sequence[int], cache: Any) -> list[int]:
        """The likeliest token after each of `ids`, which are added to the cache."""
        logits = self._forward([ids], Deadline.after(float("inf")), cache)
        return list(logits[0].float().argmax(-1).tolist())

    def _read_tree(
        self, tree: TokenTree, cache: Any, wanted: dict[int, set[int]], deadline: Deadline
    ) -> dict[tuple[int, int], float]:
        device, dtype = self._model.device, torch.float32 if self._is_int8 else self._model.dtype
        cached = cache.get_seq_length()
        hidden = ~torch.from_numpy(tree.visibility())
        logprobs = {}
        for start in range(0, len(tree), self.step_tokens):
            end = min(start + self.step_tokens, len(tree))
            mask = torch.zeros(end - start, cached + end, dtype=dtype)
            mask[:, cached:].masked_fill_(hidden[start:end, :end], torch.finfo(dtype).min)
            nodes = [node for node in range(start, end) if node in wanted]
            logits = self._forward(
                [tree.tokens[start:end]],
                deadline,
                cache,
                attention_mask=mask[None, None].to(device),
                position_ids=torch.tensor([tree.depths[start:end]], device=device) + cached,
                logits_to_keep=torch.tensor(nodes or [start], device=device) - start,
            )
            for node, row in zip(nodes, logits[0], strict=False):
                tokens = list(wanted[node])
                values = row.float().log_softmax(-1)[tokens].tolist()
                logprobs.update({(node, t): value for t, value in zip(tokens, values, strict=True)})
        return logprobs

    def _forward(
        self, rows: Sequence[Sequence[int]], deadline: Deadline, cache: Any = None, **options: Any
    ) -> Any:
        if cache is not None:
            options[self.cache_argument] = cache
        tokens = len(rows) * len(rows[0])
        if (
            deadline.passed
            or tokens * self._fastest_seconds_a_token > deadline.left + _OVERRUN_SECONDS
        ):
            raise EngineTimeoutError("the prompt could not be read by the deadline")
        started = time.monotonic()
        logits = self._model(torch.tensor(rows, device=self._model.device), **options).logits
        pace = (time.monotonic() - started) / tokens
        if tokens >= self.step_tokens // 2:
            self._fastest_seconds_a_token = min(self._fastest_seconds_a_token or pace, pace)
        return logits

    def _longest_packable(self) -> float:
        """Recurrent layers ignore a block mask, and a sliding window is lost under one. Try it."""
        config = self._model.config.get_text_config()
        layers = set(getattr(config, "layer_types", None) or ())
        if layers - {"full_attention", "sliding_attention"}:
            return 0
        prompt, continuations = (11, 12, 13, 14), [(21, 22, 23), (31, 32), (41, 42, 43)]
        forever = Deadline.after(float("inf"))
        expected = self.score_padded(prompt, continuations, forever)
        try:
            [packed] = self.score_packed(2, [(prompt, continuations)], forever)
        except Exception:
            return 0
        tolerance = 1e-3 if self._model.dtype == torch.float32 and not self._is_int8 else 0.6
        if not all(abs(a - b) < tolerance for a, b in zip(packed, expected, strict=True)):
            return 0
        slides = "sliding_attention" in layers or not layers
        return (slides and getattr(config, "sliding_window", None)) or float("inf")
