"""vLLM, for quantised models on CUDA cards."""

import asyncio
import itertools
import json
import os
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any

from solution.engine.backends.async_calls import BackgroundLoop, together
from solution.engine.contract import (
    Capabilities,
    Deadline,
    EngineError,
    EngineLostError,
    EngineSpec,
    EngineTimeoutError,
    GenerateRequest,
    Generation,
    ScoreRequest,
    Scores,
    Scoring,
)
from solution.engine.hardware.cards import find_cards
from solution.engine.hardware.planning import MEMORY_SHARE, ModelShape, Plan, plan_for
from solution.engine.prompting.tokenising import PromptTokeniser
from solution.errors import first_line, import_extra

Ids = tuple[int, ...]

_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_LOGGING_LEVEL": "WARNING",
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",
}
_CONCURRENCY = 32
_MOST_LABEL_IDS = 128
_SHORT_CONTINUATION = 3
_HUNG_SECONDS = 60.0
_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)


def engine_arguments(spec: EngineSpec, plan: Plan, *, on_cards: bool) -> dict[str, Any]:
    arguments: dict[str, Any] = {
        "model": spec.model,
        "dtype": plan.dtype,
        "max_model_len": plan.context_length,
        "max_num_batched_tokens": plan.step_tokens,
        "max_num_seqs": 2 * _CONCURRENCY,
        "max_logprobs": _MOST_LABEL_IDS,
        "tensor_parallel_size": plan.tensor_parallel,
        "enable_prefix_caching": True,
        "generation_config": "vllm",
        "disable_log_stats": True,
        # Compiling takes minutes, and needs a compiler and a cache that an evaluator may lack.
        "enforce_eager": True,
    }
    if on_cards:
        arguments["gpu_memory_utilization"] = MEMORY_SHARE
    if spec.adapter:
        rank = json.loads((spec.adapter / "adapter_config.json").read_bytes())["r"]
        arguments.update(
            enable_lora=True, max_lora_rank=next((r for r in _LORA_RANKS if r >= rank), rank)
        )
    return arguments


class VllmEngine:
    def __init__(self, spec: EngineSpec) -> None:
        cards = find_cards()
        plan = plan_for(spec, ModelShape.of(spec.model), cards)
        # NCCL hangs between some PCIe peers, and a T4 has no faster link to lose.
        peers = {"NCCL_P2P_DISABLE": "1"} if any(card.capability < 8 for card in cards) else {}
        for name, value in (_ENVIRONMENT | peers).items():
            os.environ.setdefault(name, value)
        self._vllm = import_extra("vllm", "vllm")
        from vllm.lora.request import LoRARequest
        from vllm.v1.engine.async_llm import AsyncLLM

        async def start() -> Any:
            arguments = self._vllm.AsyncEngineArgs(
                **engine_arguments(spec, plan, on_cards=bool(cards))
            )
            return AsyncLLM.from_engine_args(arguments)

        self._loop = BackgroundLoop()
        self._llm = self._loop.run(start())
        self._adapter = LoRARequest("adapter", 1, str(spec.adapter)) if spec.adapter else None
        # One token is kept free, because even scoring has to generate one.
        self._prompts = PromptTokeniser(self._llm.get_tokenizer(), plan.context_length - 1)
        self._numbers = itertools.count()
        self._silent_since: float | None = None
        self.capabilities = Capabilities(
            Scoring.REREAD, plan.context_length, _CONCURRENCY, constrains=True
        )

    def generate(self, requests: Sequence[GenerateRequest], deadline: Deadline) -> list[Generation]:
        return self._loop.run(together(self._generate(request, deadline) for request in requests))

    def score(self, requests: Sequence[ScoreRequest], deadline: Deadline) -> list[Scores]:
        try:
            return self._loop.run(
                asyncio.wait_for(together(map(self._score, requests)), deadline.left)
            )
        except TimeoutError:
            self._refuse_if_hung()
            raise EngineTimeoutError("the prompt could not be read by the deadline") from None

    def _refuse_if_hung(self) -> None:
        """vLLM computes in a process of its own, so this one keeps its deadlines when that hangs."""
        if self._silent_since and time.monotonic() - self._silent_since > _HUNG_SECONDS:
            raise EngineLostError("vLLM stopped answering")

    async def _generate(self, request: GenerateRequest, deadline: Deadline) -> Generation:
        from vllm.sampling_params import StructuredOutputsParams

        prompt = self._prompts.encode(request.prompt, request.max_tokens)
        copies = request.count if request.temperature else 1
        outputs = self._submit(
            prompt.ids,
            n=copies,
            max_tokens=min(request.max_tokens, self.capabilities.context_length - len(prompt.ids)),
            temperature=request.temperature,
            top_p=request.top_p,
            seed=request.seed,
            stop=list(request.stop),
            structured_outputs=StructuredOutputsParams(choice=list(request.choices))
            if request.choices
            else None,
        )
        texts, timed_out = [""] * copies, False
        try:
            async with asyncio.timeout(deadline.left), aclosing(outputs):
                async for output in outputs:
                    for completion in output.outputs:
                        texts[completion.index] = completion.text
        except TimeoutError:
            self._refuse_if_hung()
            timed_out = True
        return Generation(tuple(texts) * (request.count // copies), prompt.shortened, timed_out)

    async def _score(self, request: ScoreRequest) -> Scores:
        prompt, endings = self._prompts.encode_with_continuations(
            request.prompt, request.continuations
        )
        if max(map(len, endings), default=0) <= _SHORT_CONTINUATION:
            logprobs = await self._score_token_by_token(prompt.ids, endings)
        else:
            logprobs = await together(self._score_whole(prompt.ids, ending) for ending in endings)
        return Scores(tuple(logprobs), tuple(map(len, endings)), prompt.shortened)

    async def _score_token_by_token(self, prompt: Ids, endings: Sequence[Ids]) -> list[float]:
        """One request for all one-token labels. Any others find the prompt in the prefix cache."""
        following: dict[Ids, set[int]] = defaultdict(set)
        for ending in endings:
            for at, token in enumerate(ending):
                following[ending[:at]].add(token)
        logprobs: dict[Ids, float] = {}

        async def read(stem: Ids) -> None:
            tokens = sorted(following[stem])
            for at in range(0, len(tokens), _MOST_LABEL_IDS):
                wanted = tokens[at : at + _MOST_LABEL_IDS]
                found = (
                    (await self._read(prompt + stem, logprob_token_ids=wanted))
                    .outputs[0]
                    .logprobs[0]
                )
                logprobs.update({(*stem, token): found[token].logprob for token in wanted})

        await read(())
        await together(read(stem) for stem in following if stem)
        return [sum(logprobs[ending[: at + 1]] for at in range(len(ending))) for ending in endings]

    async def _score_whole(self, prompt: Ids, ending: Ids) -> float:
        found = (await self._read(prompt + ending, prompt_logprobs=0)).prompt_logprobs[
            len(prompt) :
        ]
        return float(
            sum(position[token].logprob for position, token in zip(found, ending, strict=True))
        )

    async def _read(self, ids: Ids, **options: Any) -> Any:
        async with aclosing(
            self._submit(ids, max_tokens=1, temperature=0.0, detokenize=False, **options)
        ) as outputs:
            return [output async for output in outputs][-1]

    async def _submit(self, ids: Ids, **options: Any) -> AsyncGenerator[Any, None]:
        """Cancelling or closing this aborts the request inside vLLM."""
        try:
            sampling = self._vllm.SamplingParams(**options)
            prompt, name = (
                self._vllm.TokensPrompt(prompt_token_ids=list(ids)),
                str(next(self._numbers)),
            )
            self._silent_since = self._silent_since or time.monotonic()
            async with aclosing(
                self._llm.generate(prompt, sampling, name, lora_request=self._adapter)
            ) as outputs:
                async for output in outputs:
                    self._silent_since = None
                    yield output
        except Exception as error:
            if self._llm.errored:
                raise
            raise EngineError(
                f"vLLM refused a request: {first_line(error.__cause__ or error)}"
            ) from error
