"""Any OpenAI-compatible chat server: `vllm serve`, llama.cpp's, or a hosted API."""

import math
from collections.abc import Sequence
from typing import Any

from solution.engine.backends.async_calls import BackgroundLoop, together
from solution.engine.backends.chat_replies import ServerReply
from solution.engine.backends.http_client import RefusedError
from solution.engine.backends.server_probe import meet_server
from solution.engine.contract import (
    Capabilities,
    Deadline,
    EngineError,
    EngineSpec,
    EngineTimeoutError,
    GenerateRequest,
    Generation,
    Listener,
    Prompt,
    ScoreRequest,
    Scores,
    Scoring,
    Usage,
)
from solution.engine.grammar import grammar_of
from solution.engine.prompting.tokenising import cut_at_stop
from solution.engine.supervision.startup_check import announced_wait, stalled
from solution.errors import InputError, ShoptalkError

_CONCURRENCY = 8
_TOKENS_PAST_A_BLANK = 3


class OpenAIEngine:
    def __init__(self, spec: EngineSpec) -> None:
        self._loop = BackgroundLoop()
        try:
            with announced_wait(spec):
                self._server, self._rivals = self._loop.run(meet_server(spec))
        except RefusedError as error:
            fix = (
                "set OPENAI_API_KEY"
                if error.status in (401, 403)
                else "check --model and --base-url"
            )
            raise InputError(f"{error}; {fix}") from error
        except EngineTimeoutError as error:
            raise stalled(spec, error) from error
        except EngineError as error:
            raise ShoptalkError(str(error)) from error
        self._label_tokens = 1
        constrains = bool(self._server.software) and not self._server.thought_tokens
        self.capabilities = Capabilities(
            Scoring.LABELS if self._rivals else Scoring.NONE,
            self._server.context_length,
            _CONCURRENCY,
            constrains=constrains,
            continues_text=False,
            streams=not self._server.thought_tokens,
            about={"served_as": self._server.model},
            takes_grammars=constrains,
        )

    def generate(self, requests: Sequence[GenerateRequest], deadline: Deadline) -> list[Generation]:
        return self._loop.run(together(self._generate(request, deadline) for request in requests))

    def stream(
        self, request: GenerateRequest, deadline: Deadline, listener: Listener
    ) -> Generation:
        return self._loop.run(self._generate(request, deadline, listener))

    def score(self, requests: Sequence[ScoreRequest], deadline: Deadline) -> list[Scores]:
        if self.capabilities.scoring is Scoring.NONE:
            raise EngineError("this server gives no log-probabilities")
        return self._loop.run(together(self._score(request, deadline) for request in requests))

    async def _generate(
        self, request: GenerateRequest, deadline: Deadline, listener: Listener | None = None
    ) -> Generation:
        fields: dict[str, Any] = {
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            "top_p": request.top_p,
        }
        if request.stop:
            fields["stop"] = list(request.stop[:4])
        if (grammar := grammar_of(request)) and self._server.software == "vllm":
            choices = list(request.choices)
            fields["structured_outputs"] = {"choice": choices} if choices else {"grammar": grammar}
        elif grammar and self._server.software == "llamacpp":
            fields["grammar"] = grammar
        # Separate requests, because many servers ignore `n`.
        copies = request.count if request.temperature else 1
        seeded = ({**fields, "seed": request.seed + copy} for copy in range(copies))
        replies = await together(
            self._answer(request.prompt, body, deadline, listener) for body in seeded
        )
        stopped = tuple(cut_at_stop(reply.text, request.stop) for reply in replies)
        counted = [reply.usage for reply in replies if reply.usage]
        generated = sum(usage.generated_tokens for usage in counted)
        usage = Usage(counted[0].prompt_tokens, generated) if counted else None
        return Generation(stopped * (request.count // copies), replies[0].shortened, usage=usage)

    async def _score(self, request: ScoreRequest, deadline: Deadline) -> Scores:
        """A label that is not among the likeliest tokens gets minus infinity."""
        fields = {
            "max_tokens": self._label_tokens,
            "temperature": 0,
            "logprobs": True,
            "top_logprobs": self._rivals,
        }
        reply = await self._answer(request.prompt, fields, deadline)
        if reply.opens_with_a_blank and fields["max_tokens"] == 1:
            # The template trimmed the space from "Answer: ", and the model has only put it back.
            self._label_tokens = _TOKENS_PAST_A_BLANK
            return await self._score(request, deadline)
        likeliest = reply.likeliest_first_word.items()
        shares = [
            sum(math.exp(p) for token, p in likeliest if token.strip() == text.strip())
            for text in request.continuations
        ]
        logprobs = tuple(math.log(share) if share else -math.inf for share in shares)
        return Scores(logprobs, (1,) * len(shares), reply.shortened, reply.usage)

    async def _answer(
        self,
        prompt: Prompt,
        fields: dict[str, Any],
        deadline: Deadline,
        listener: Listener | None = None,
    ) -> ServerReply:
        reply = await self._server.complete(prompt, fields, deadline, listener)
        if reply.thought and not reply.text.strip():
            raise EngineError(
                "the model spent its tokens on reasoning; turn that off on the server"
            )
        return reply
