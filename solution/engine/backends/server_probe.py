"""Finding out at start-up what a server can do, so that no sample pays to find out."""

import re
from contextlib import suppress
from typing import Any

from solution.engine.backends.chat_replies import ServerReply
from solution.engine.backends.chat_server import ChatServer
from solution.engine.backends.http_client import JsonClient, RefusedError
from solution.engine.contract import Deadline, EngineError, EngineSpec, EngineTimeoutError
from solution.engine.default_model import SERVERS_OWN_MODEL
from solution.engine.hardware.planning import DEFAULT_CONTEXT
from solution.engine.supervision.startup_check import counting_prompt, seconds_to_answer
from solution.notices import say_once

_THOUGHT_TOKENS = 2048
_SHORT_THOUGHT_TOKENS = 400
_WAYS_TO_STOP_REASONING: tuple[dict[str, Any], ...] = (
    {},
    {"reasoning_effort": "none"},
    {"reasoning_effort": "minimal"},
    {"chat_template_kwargs": {"enable_thinking": False}},
)


async def meet_server(spec: EngineSpec) -> tuple[ChatServer, int]:
    """The server, and how many of a token's rivals it will show: 0 if it cannot score."""
    probe = _Probe(spec, await _as_listed(spec))
    answers_at_once = await probe.turn_reasoning_off()
    if not answers_at_once:
        await probe.make_room_for_thought()
    await probe.try_a_system_message()
    return probe.server, await probe.most_rivals() if answers_at_once else 0


async def _as_listed(spec: EngineSpec) -> ChatServer:
    client = JsonClient(spec.base_url or "")
    listed: dict[str, Any] = {}
    try:
        listing = await client.request("models", None, Deadline.after(seconds_to_answer(spec)))
        served = listing["data"]
        listed = next(
            (entry for entry in served if entry["id"] == spec.model),
            served[0] if len(served) == 1 else {},
        )
    except EngineTimeoutError:
        raise
    except (EngineError, KeyError, TypeError):
        pass  # many servers list no models
    return ChatServer(
        client,
        listed.get("id", spec.model) if spec.model == SERVERS_OWN_MODEL else spec.model,
        listed["owned_by"] if listed.get("owned_by") in ("vllm", "llamacpp") else "",
        spec.context_length or listed.get("max_model_len") or DEFAULT_CONTEXT,
    )


class _Probe:
    def __init__(self, spec: EngineSpec, server: ChatServer) -> None:
        self.server, self._seconds = server, seconds_to_answer(spec)

    async def turn_reasoning_off(self) -> bool:
        for self.server.reasoning_fields in _WAYS_TO_STOP_REASONING:
            if await self._answers_at_once():
                return True
        return False

    async def make_room_for_thought(self) -> None:
        self.server.thought_tokens = _THOUGHT_TOKENS
        self.server.reasoning_fields = {"reasoning_effort": "low"}
        reply = await self._ask_if_allowed()
        if reply is None:
            self.server.reasoning_fields = {}
            reply = await self._ask()
        if not reply.text.strip():
            doing = "spends all its tokens on reasoning" if reply.thought else "writes nothing"
            raise EngineError(
                f"{self.server.model} {doing}, even with reasoning_effort set: "
                "turn its reasoning off on the server, or serve another model"
            )
        say_once(
            f"{self.server.model} cannot be made to answer at once, so it gets {_THOUGHT_TOKENS} "
            "more tokens to reason in, which may need a longer --deadline"
        )

    async def try_a_system_message(self) -> None:
        try:
            await self._ask(with_system=True)
        except EngineTimeoutError:
            raise
        except EngineError:  # a template's refusal comes as a 400 or as a 500
            self.server.takes_system = False

    async def most_rivals(self) -> int:
        for count in (20, 5):
            with suppress(RefusedError):
                reply = await self._ask(logprobs=True, top_logprobs=count)
                return count if any(rivals for _, rivals in reply.tokens) else 0
        return 0

    async def _answers_at_once(self) -> bool:
        first = await self._ask_if_allowed()
        if first is None or first.thought or not first.text:
            return False
        if re.match(r"\s*\d", first.text):
            return True
        # A word may be chatter, or the start of a thought that the server's template opened.
        tokens = min(_SHORT_THOUGHT_TOKENS, self.server.context_length // 2)
        try:
            return not (await self._ask(max_tokens=tokens)).thought
        except EngineTimeoutError:
            return True

    async def _ask_if_allowed(self) -> ServerReply | None:
        try:
            return await self._ask()
        except RefusedError as error:
            if not error.is_about_the_request:
                raise
            return None

    async def _ask(self, *, with_system: bool = False, **fields: Any) -> ServerReply:
        return await self.server.complete(
            counting_prompt(with_system=with_system),
            {"max_tokens": 1, "temperature": 0} | fields,
            Deadline.after(self._seconds),
        )
