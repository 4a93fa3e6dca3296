"""vLLM, for quantised models on CUDA GPUs."""

import asyncio
import itertools
import math
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any

from solution.engine.backends.async_calls import BackgroundLoop, together
from solution.engine.backends.vllm_adapter import refuse_unsupported
from solution.engine.backends.vllm_start import (
    MOST_LABEL_IDS,
    MOST_SEQUENCES,
    Setup,
    prepare_environment,
    start_with_remedies,
)
from solution.engine.backends.vllm_warm_up import warm_up
from solution.engine.contract import (
    OVERFLOW_CAUSE,
    Capabilities,
    Deadline,
    EngineError,
    EngineLostError,
    EngineSpec,
    EngineTimeoutError,
    GenerateRequest,
    Generation,
    Listener,
    ScoreRequest,
    Scores,
    Scoring,
    Usage,
)
from solution.engine.grammar import grammar_of
from solution.engine.hardware.gpus import find_gpus
from solution.engine.hardware.planning import ModelShape, plan_for
from solution.engine.prompting.tokenising import PromptTokeniser
from solution.engine.supervision.startup_check import check_engine, counting_prompt
from solution.errors import first_line, import_extra

Ids = tuple[int, ...]

_CONCURRENCY = MOST_SEQUENCES // 2
_SHORT_CONTINUATION = 3
_HUNG_SECONDS = 60.0
_BATCH_SIZES = tuple(2**power for power in range(MOST_SEQUENCES.bit_length()))


class VllmEngine:
    def __init__(self, spec: EngineSpec) -> None:
        gpus, shape = find_gpus(), ModelShape.of(spec.model)
        plan = plan_for(spec, shape, gpus)
        prepare_environment(gpus)
        if spec.adapter:
            refuse_unsupported(spec.adapter, spec.model)
        self._vllm = import_extra("vllm", "vllm")
        from vllm.lora.request import LoRARequest

        self._loop = BackgroundLoop()
        self._llm: Any = None
        self._adapter = LoRARequest("adapter", 1, str(spec.adapter)) if spec.adapter else None
        self._numbers = itertools.count()
        about = {"dtype": plan.dtype}
        if method := shape.quantisation.get("quant_method"):
            about["quantisation"] = f"{method}, {shape.quantisation.get('bits')} bits"
        self.capabilities = Capabilities(
            Scoring.REREAD,
            plan.context_length,
            _CONCURRENCY,
            constrains=True,
            streams=True,
            about=about,
            takes_grammars=True,
        )
        setup = Setup.first(spec, plan, on_gpus=bool(gpus), quantised=bool(shape.quantisation))
        start_with_remedies(setup, self._start, self._stop)

    def generate(self, requests: Sequence[GenerateRequest], deadline: Deadline) -> list[Generation]:
        return self._loop.run(together(self._generate(request, deadline) for request in requests))

    def stream(
        self, request: GenerateRequest, deadline: Deadline, listener: Listener
    ) -> Generation:
        return self._loop.run(self._generate(request, deadline, listener))

    def score(self, requests: Sequence[ScoreRequest], deadline: Deadline) -> list[Scores]:
        try:
            return self._loop.run(
                asyncio.wait_for(together(map(self._score, requests)), deadline.left)
            )
        except TimeoutError:
            self._refuse_if_hung()
            raise EngineTimeoutError("the prompt could not be read by the deadline") from None

    def _start(self, setup: Setup) -> None:
        from vllm.v1.engine.async_llm import AsyncLLM

        async def start() -> Any:
            return AsyncLLM.from_engine_args(self._vllm.AsyncEngineArgs(**setup.arguments()))

        self._llm = self._loop.run(start())
        # One token is kept free, because even scoring has to generate one.
        self._prompts = PromptTokeniser(self._llm.get_tokenizer(), setup.plan.context_length - 1)
        self._silent_since: float | None = None
        check_engine(self, setup.spec)
        warm_up(self, _BATCH_SIZES if setup.on_gpus else _BATCH_SIZES[:1], self._read_labels)

    def _read_labels(self, count: int, deadline: Deadline) -> None:
        reading = self._read((0,), logprob_token_ids=list(range(count)))
        self._loop.run(asyncio.wait_for(reading, deadline.left))

    def _stop(self) -> None:
        if self._llm is not None:
            self._llm.shutdown()
            self._llm = None

    def _refuse_if_hung(self) -> None:
        """vLLM computes in a process of its own, so this one keeps its deadlines when that hangs."""
        if self._silent_since and time.monotonic() - self._silent_since > _HUNG_SECONDS:
            raise EngineLostError("vLLM stopped answering")

    async def _generate(
        self, request: GenerateRequest, deadline: Deadline, listener: Listener | None = None
    ) -> Generation:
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
            stop_token_ids=self._prompts.end_tokens(),
            structured_outputs=_structured_outputs(request),
            logprobs=0,  # the sampled token's alone: NaN logits show nowhere else
        )
        texts, lengths, timed_out, is_nan = [""] * copies, [0] * copies, False, False
        try:
            async with asyncio.timeout(deadline.left), aclosing(outputs):
                async for output in outputs:
                    for completion in output.outputs:
                        texts[completion.index] = completion.text
                        lengths[completion.index] = len(completion.token_ids)
                    is_nan = any(math.isnan(part.cumulative_logprob) for part in output.outputs)
                    if is_nan or (listener and not listener(texts[0])):
                        break
        except TimeoutError:
            self._refuse_if_hung()
            timed_out = True
        if is_nan:
            raise await self._overflow_error()
        repeated = tuple(texts) * (request.count // copies)
        return Generation(
            repeated, prompt.shortened, timed_out, Usage(len(prompt.ids), sum(lengths))
        )

    async def _score(self, request: ScoreRequest) -> Scores:
        prompt, endings = self._prompts.encode_with_continuations(
            request.prompt, request.continuations
        )
        if max(map(len, endings), default=0) <= _SHORT_CONTINUATION:
            logprobs = await self._score_token_by_token(prompt.ids, endings)
        else:
            logprobs = await together(self._score_whole(prompt.ids, ending) for ending in endings)
        if any(map(math.isnan, logprobs)):
            raise await self._overflow_error()
        counts = tuple(map(len, endings))
        return Scores(tuple(logprobs), counts, prompt.shortened, Usage(len(prompt.ids)))

    async def _overflow_error(self) -> EngineError:
        """Freed KV blocks keep their NaN. If a sound prompt now meets it, only a restart helps."""
        probe = await self._read(self._prompts.encode(counting_prompt(), 1).ids, logprobs=0)
        kind = EngineLostError if math.isnan(probe.outputs[0].cumulative_logprob) else EngineError
        return kind(f"the model's logits are NaN; {OVERFLOW_CAUSE}")

    async def _score_token_by_token(self, prompt: Ids, endings: Sequence[Ids]) -> list[float]:
        """One request for all one-token labels. Any others find the prompt in the prefix cache."""
        following: dict[Ids, set[int]] = defaultdict(set)
        for ending in endings:
            for at, token in enumerate(ending):
                following[ending[:at]].add(token)
        logprobs: dict[Ids, float] = {}

        async def read(stem: Ids) -> None:
            tokens = sorted(following[stem])
            for at in range(0, len(tokens), MOST_LABEL_IDS):
                wanted = tokens[at : at + MOST_LABEL_IDS]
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
                    # A grammar that fails raises nothing: its request just ends, for this reason.
                    if any(part.finish_reason == "error" for part in output.outputs):
                        raise EngineError("vLLM ended a request in an error; its log has the cause")
                    yield output
        except Exception as error:
            if self._llm.errored or isinstance(error, EngineError):
                raise
            raise EngineError(
                f"vLLM refused a request: {first_line(error.__cause__ or error)}"
            ) from error


def _structured_outputs(request: GenerateRequest) -> Any:
    from vllm.sampling_params import StructuredOutputsParams

    if request.choices:
        return StructuredOutputsParams(choice=list(request.choices))
    return StructuredOutputsParams(grammar=grammar_of(request)) if request.grammar else None
