"""Any OpenAI-compatible chat server: `vllm serve`, llama.cpp's, or a hosted API."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from solution.engine.backends.async_calls import BackgroundLoop, together
from solution.engine.backends.http_client import JsonClient, RefusedError
from solution.engine.contract import (
    Capabilities,
    Deadline,
    EngineError,
    EngineSpec,
    GenerateRequest,
    Generation,
    Prompt,
    ScoreRequest,
    Scores,
    Scoring,
)
from solution.engine.launch import SERVERS_OWN_MODEL
from solution.engine.prompting.chat_format import defuse
from solution.engine.prompting.shortening import shorten_to_fit
from solution.engine.prompting.tokenising import cut_at_stop
from solution.engine.supervision.startup_check import counting_prompt
from solution.errors import InputError, ShoptalkError

# The server's tokeniser is out of sight, so these are the usual shapes of special tokens.
_SPECIAL = re.compile(
    r"<[|｜][^<>\s]{1,40}[|｜]>|</?s>|\[/?(?:INST|SYS)\]|<(?:start|end)_of_turn>|</?think>|<[be]os>"
)
_TOO_LONG = re.compile(r"context|too long|too many tokens", re.I)
_OPTIONAL_FIELDS = ("seed", "stop", "top_p", "temperature")
_DEFAULT_CONTEXT = 4096
_BYTES_A_TOKEN = 3
_CONCURRENCY = 8
_PROBE_SECONDS = 60.0
_SHORTENINGS = 4


class OpenAIEngine:
    def __init__(self, spec: EngineSpec) -> None:
        self._loop, self._client = BackgroundLoop(), JsonClient(spec.base_url or "")
        self._model, self._server = spec.model, ""
        self._refused_fields: set[str] = set()
        self._top_logprobs = 0
        try:
            self._loop.run(self._probe(spec, Deadline.after(_PROBE_SECONDS)))
        except RefusedError as error:
            mend = (
                "set OPENAI_API_KEY"
                if error.status in (401, 403)
                else "check --model and --base-url"
            )
            raise InputError(f"{error}; {mend}") from error
        except EngineError as error:
            raise ShoptalkError(str(error)) from error

    def generate(self, requests: Sequence[GenerateRequest], deadline: Deadline) -> list[Generation]:
        return self._loop.run(together(self._generate(request, deadline) for request in requests))

    def score(self, requests: Sequence[ScoreRequest], deadline: Deadline) -> list[Scores]:
        if self.capabilities.scoring is Scoring.NONE:
            raise EngineError("this server gives no log-probabilities")
        return self._loop.run(together(self._score(request, deadline) for request in requests))

    async def _probe(self, spec: EngineSpec, deadline: Deadline) -> None:
        listed: dict[str, Any] = {}
        with suppress(EngineError, KeyError, TypeError):
            served = (await self._client.request("models", None, deadline))["data"]
            listed = next(
                (entry for entry in served if entry["id"] == spec.model),
                served[0] if len(served) == 1 else {},
            )
        if spec.model == SERVERS_OWN_MODEL:
            self._model = listed.get("id", spec.model)
        self._server = (
            listed.get("owned_by", "") if listed.get("owned_by") in ("vllm", "llamacpp") else ""
        )
        context = spec.context_length or listed.get("max_model_len") or _DEFAULT_CONTEXT
        self.capabilities = Capabilities(
            Scoring.NONE, context, _CONCURRENCY, bool(self._server), continues_text=False
        )
        for self._top_logprobs in (20, 5):
            with suppress(RefusedError):
                if (await self._likeliest_tokens(counting_prompt(), deadline))[0]:
                    self.capabilities = replace(self.capabilities, scoring=Scoring.LABELS)
                return
        await self._complete(counting_prompt(), {"max_tokens": 1}, deadline)

    async def _generate(self, request: GenerateRequest, deadline: Deadline) -> Generation:
        fields: dict[str, Any] = {
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            "top_p": request.top_p,
        }
        if request.stop:
            fields["stop"] = list(request.stop[:4])
        if request.choices and self._server == "vllm":
            fields["structured_outputs"] = {"choice": list(request.choices)}
        if request.choices and self._server == "llamacpp":
            fields["grammar"] = "root ::= " + " | ".join(
                json.dumps(c, ensure_ascii=False) for c in request.choices
            )
        # Separate requests, because many servers ignore `n`.
        copies = request.count if request.temperature else 1
        seeded = ({**fields, "seed": request.seed + copy} for copy in range(copies))
        replies = await together(self._complete(request.prompt, body, deadline) for body in seeded)
        texts = (_text_of(choice, request.prompt.prefill) for choice, _ in replies)
        stopped = tuple(cut_at_stop(text, request.stop) for text in texts)
        return Generation(stopped * (request.count // copies), replies[0][1])

    async def _score(self, request: ScoreRequest, deadline: Deadline) -> Scores:
        """A label that is not among the likeliest tokens gets minus infinity."""
        tokens, shortened = await self._likeliest_tokens(request.prompt, deadline)
        shares = [
            sum(math.exp(p) for token, p in tokens if token.strip() == text.strip())
            for text in request.continuations
        ]
        return Scores(
            tuple(math.log(s) if s else -math.inf for s in shares), (1,) * len(shares), shortened
        )

    async def _likeliest_tokens(
        self, prompt: Prompt, deadline: Deadline
    ) -> tuple[list[tuple[str, float]], bool]:
        fields = {
            "max_tokens": 1,
            "temperature": 0,
            "logprobs": True,
            "top_logprobs": self._top_logprobs,
        }
        choice, shortened = await self._complete(prompt, fields, deadline)
        try:
            first = choice["logprobs"]["content"][0]
            return [
                (top["token"], float(top["logprob"])) for top in first["top_logprobs"]
            ], shortened
        except (KeyError, IndexError, TypeError):
            return [], shortened

    async def _complete(
        self, prompt: Prompt, fields: dict[str, Any], deadline: Deadline
    ) -> tuple[dict[str, Any], bool]:
        """The first choice, and whether the prompt was shortened. Learns which fields the server refuses."""
        context = self.capabilities.context_length
        room = (context - min(fields["max_tokens"], context // 2)) * _BYTES_A_TOKEN
        for _ in range(_SHORTENINGS + len(_OPTIONAL_FIELDS)):
            sent = _within(prompt, room)
            body = self._body(sent, fields)
            try:
                reply = await self._client.request("chat/completions", body, deadline)
                return dict(reply["choices"][0]), sent is not prompt
            except (KeyError, IndexError, TypeError, ValueError):
                raise EngineError(
                    "the server's answer is not a chat completion; check --base-url"
                ) from None
            except RefusedError as error:
                named = {
                    name
                    for name in (*_OPTIONAL_FIELDS, "max_tokens")
                    if name in body and name in str(error)
                }
                if error.status not in (400, 413, 422):
                    raise
                if _TOO_LONG.search(str(error)):
                    room = _size(sent) * 2 // 3
                elif named:
                    self._refused_fields |= named
                else:
                    raise
        raise EngineError("the server refused the prompt at every length; lower --context-length")

    def _body(self, prompt: Prompt, fields: dict[str, Any]) -> dict[str, Any]:
        turns = (
            [(m.role, m.content) for m in prompt.messages]
            if prompt.is_chat
            else [("user", prompt.as_text())]
        )
        body = {name: value for name, value in fields.items() if name not in self._refused_fields}
        if "max_tokens" in self._refused_fields:
            body["max_completion_tokens"] = fields["max_tokens"]
        if self._server:
            body["chat_template_kwargs"] = {"enable_thinking": False}
        if prompt.prefill and prompt.is_chat and self._server:
            turns.append(("assistant", prompt.prefill))
            body |= (
                {"continue_final_message": True, "add_generation_prompt": False}
                if self._server == "vllm"
                else {}
            )
        elif prompt.prefill and prompt.is_chat:
            turns[-1] = (turns[-1][0], f"{turns[-1][1]}\n{prompt.prefill}")
        messages = [{"role": role, "content": defuse(content, _SPECIAL)} for role, content in turns]
        return {"model": self._model, "messages": messages, **body}


def _size(prompt: Prompt) -> int:
    return len(prompt.as_text().encode(errors="replace")) + 16 * len(prompt.messages)


def _within(prompt: Prompt, room: int) -> Prompt:
    return (
        prompt if _size(prompt) <= room else shorten_to_fit(prompt, lambda cut: _size(cut) <= room)
    )


def _text_of(choice: dict[str, Any], prefill: str) -> str:
    """Some servers send the prefill back with what follows it."""
    return str((choice.get("message") or {}).get("content") or "").removeprefix(prefill)
