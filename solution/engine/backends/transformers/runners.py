"""Running a step through the model: batched where its layers allow that, else a sequence at a time."""

import inspect
from collections import abc
from typing import Any, Protocol
from weakref import WeakSet

import numpy as np
import torch

from solution.engine.backends.transformers.attention import (
    IMPLEMENTATION,
    StepAttention,
    current_step,
)
from solution.engine.backends.transformers.int4_avx2 import Avx2Int4Linear
from solution.engine.backends.transformers.int4_onnx import OnnxInt4Linear
from solution.engine.backends.transformers.kv_cache import NO_SLOTS, KVPool
from solution.engine.backends.transformers.onnx_attention import onnx_attention
from solution.engine.backends.transformers.onnx_layers import OnnxLinear
from solution.engine.backends.transformers.prefix_cache import SHARED_TOKENS, PrefixCache
from solution.engine.backends.transformers.scoring import ScoredSequence
from solution.engine.backends.transformers.sequence import Chunk, Sequence
from solution.engine.contract import Deadline
from solution.errors import first_line
from solution.notices import say_once

_CACHE_BYTES = 1 << 30
_FEWEST_CACHED, _MOST_CACHED = SHARED_TOKENS + 1024, 16384
# transformers has renamed this argument, and vLLM's environment pins a release from before.
_CACHE_ARGUMENTS = ("cache", "past_key_values", "cache_params")


class Runner(Protocol):
    batches: bool
    step_tokens: int

    def start(self, sequence: Sequence, running: abc.Sequence[Sequence]) -> bool:
        """Take a sequence on, unless there is no room for it beside the running ones."""

    def skip_cached(self, sequence: Sequence) -> None: ...

    def reserve(self, chunk: Chunk) -> None: ...

    def forward(self, chunks: abc.Sequence[Chunk]) -> list[torch.Tensor]:
        """Each chunk's wanted logits."""

    def release(self, sequence: Sequence) -> None: ...


class BatchedRunner:
    batches = True

    def __init__(self, model: Any) -> None:
        self._model = model
        self.step_tokens = 256 if model.device.type == "cpu" else 2048
        on_onnx = any(isinstance(module, OnnxLinear) for module in model.modules())
        self._fused = (
            onnx_attention if on_onnx else torch.nn.functional.scaled_dot_product_attention
        )
        self.pool = KVPool()
        self._prefixes = PrefixCache(self.pool)
        self._suspect: WeakSet[Sequence] = WeakSet()
        self.capacity = _FEWEST_CACHED  # tokens in the KV cache; a lone sequence may pass it

    def fit_capacity(self) -> None:
        """Call after a first step, which shows how large a token's keys and values are."""
        on_gpu = self._model.device.type == "cuda"
        if any(isinstance(part, Avx2Int4Linear | OnnxInt4Linear) for part in self._model.modules()):
            self.pool.store_as(torch.float16)  # as on a T4: such a model is chosen for its size
        room = torch.cuda.mem_get_info(self._model.device)[0] // 2 if on_gpu else _CACHE_BYTES
        self.capacity = min(max(room // self.pool.bytes_a_token, _FEWEST_CACHED), _MOST_CACHED)
        self.pool.make_room(self.capacity)

    def start(self, sequence: Sequence, running: abc.Sequence[Sequence]) -> bool:
        cached = self._prefixes.longest(sequence.tokens[: sequence.prompt_length - 1])
        held = [cached, *self._prefixes.shared_slots, *(other.cache for other in running)]
        coming = sum(other.expected_length - len(other.cache) for other in running)
        needed = len(np.unique(np.hstack(held))) + coming + sequence.expected_length - len(cached)
        if running and needed > self.capacity:
            return False
        sequence.cache = NO_SLOTS
        return True

    def skip_cached(self, sequence: Sequence) -> None:
        # The prompt's last token is always computed, for its logits.
        cached = self._prefixes.longest(sequence.tokens[: sequence.prompt_length - 1])
        if len(cached) > sequence.computed:
            self.pool.hold(cached)
            self.pool.release(sequence.cache)
            sequence.cache, sequence.computed = cached, len(cached)

    def reserve(self, chunk: Chunk) -> None:
        sequence = chunk.sequence
        self.pool.release(sequence.cache[chunk.start :])  # rejected speculative tokens
        self._prefixes.evict_down_to(self.capacity - len(chunk.tokens))
        new = self.pool.allocate(len(chunk.tokens))
        sequence.cache = np.hstack([sequence.cache[: chunk.start], new])
        if chunk.start < sequence.prompt_length:
            # A layer stores all keys before it attends, so this step's later chunks can use these.
            self._keep(sequence, min(chunk.end, sequence.prompt_length))

    def forward(self, chunks: abc.Sequence[Chunk]) -> list[torch.Tensor]:
        tokens: list[int] = []
        wanted: list[int] = []
        for chunk in chunks:
            wanted += [len(tokens) + at for at in chunk.wanted]
            tokens += chunk.tokens
        positions = np.hstack([c.sequence.positions(c.end)[c.start :] for c in chunks])
        device = self._model.device
        current_step.set(StepAttention(chunks, self.pool, self._fused))
        logits = self._model(
            torch.tensor([tokens], device=device),
            position_ids=torch.from_numpy(positions).to(device)[None],
            # A tensor would be moved to the first GPU, and a split model's states are on its last.
            logits_to_keep=wanted or [0],
            use_cache=False,
        ).logits[0]
        if logits[:, 0].isnan().any():
            # Through the mask's zeros a NaN reaches the earlier tokens of its chunk, a prefix's too.
            self._prefixes.clear()
            self._suspect.update(chunk.sequence for chunk in chunks)
        return list(logits[: len(wanted)].split([len(chunk.wanted) for chunk in chunks]))

    def release(self, sequence: Sequence) -> None:
        if (known := min(sequence.computed, sequence.causal_length)) > sequence.prompt_length:
            self._keep(sequence, known)  # a conversation's next prompt holds this reply
        self.pool.release(sequence.cache)

    def _keep(self, sequence: Sequence, length: int) -> None:
        if sequence not in self._suspect:
            self._prefixes.keep(sequence.tokens[:length], sequence.cache[:length], sequence.shared)


class SerialRunner:
    """For recurrent layers, whose state cannot be shared or cut, and attention that is not ours."""

    batches = False
    step_tokens = 1 << 30

    def __init__(self, model: Any) -> None:
        self._model = model
        parameters = inspect.signature(model.forward).parameters
        self._argument = next((n for n in _CACHE_ARGUMENTS if n in parameters), _CACHE_ARGUMENTS[0])

    def start(self, sequence: Sequence, running: abc.Sequence[Sequence]) -> bool:
        return not running

    def skip_cached(self, sequence: Sequence) -> None:
        pass

    def reserve(self, chunk: Chunk) -> None:
        pass

    def forward(self, chunks: abc.Sequence[Chunk]) -> list[torch.Tensor]:
        [chunk] = chunks
        sequence, keep = chunk.sequence, max(1, len(chunk.wanted))
        # Some recurrent layers take only one token at a time once they have a state.
        for tokens in [[token] for token in chunk.tokens] if chunk.start else [chunk.tokens]:
            outputs = self._model(
                torch.tensor([tokens], device=self._model.device),
                use_cache=True,
                logits_to_keep=keep,
                **{self._argument: sequence.cache},
            )
            sequence.cache = getattr(outputs, self._argument)
        return [outputs.logits[0, -keep:][: len(chunk.wanted)]]

    def release(self, sequence: Sequence) -> None:
        sequence.cache = None


def runner_for(model: Any, tolerance: float) -> Runner:
    """The batched one if it scores within `tolerance` of the model's own forward pass."""
    layers = set(getattr(model.config.get_text_config(), "layer_types", None) or ())
    serial, batched = SerialRunner(model), BatchedRunner(model)
    if layers - {"full_attention", "sliding_attention"}:
        return serial
    expected = [score for prompt in _PROBES for score in _probe(serial, [prompt])]
    own = model.config._attn_implementation
    try:
        model.set_attn_implementation(IMPLEMENTATION)
        if np.allclose(_probe(batched, _PROBES), expected, atol=tolerance, rtol=0, equal_nan=True):
            batched.fit_capacity()
            return batched
        cause = "its scores differ in a batch"
    except Exception as error:  # whatever a model does with an attention not written for it
        cause = first_line(error)
    say_once(f"this model takes one request at a time, since it cannot be batched: {cause}")
    model.set_attn_implementation(own)
    return serial


_PROBES = ((11, 12, 13, 14), (21, 22, 23))


def _probe(runner: Runner, prompts: abc.Sequence[tuple[int, ...]]) -> list[float]:
    forever = Deadline.after(float("inf"))
    sequences = [ScoredSequence(prompt, 0, [(31, 32)], forever) for prompt in prompts]
    chunks = [sequence.next_chunk(runner.step_tokens, 0) for sequence in sequences]
    for chunk in chunks:
        runner.start(chunk.sequence, [])
        runner.reserve(chunk)
    for chunk, logits in zip(chunks, runner.forward(chunks), strict=True):
        chunk.sequence.advance(chunk, logits)
        runner.release(chunk.sequence)
    return [score for sequence in sequences for score in sequence.logprobs().values()]
