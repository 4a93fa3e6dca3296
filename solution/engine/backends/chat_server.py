"""One chat server, spoken to in its own dialect."""

import re
from dataclasses import dataclass, field
from typing import Any

from solution.engine.backends.chat_replies import Chunks, ServerReply
from solution.engine.backends.http_client import JsonClient, RefusedError
from solution.engine.contract import Deadline, EngineError, Listener, Message, Prompt
from solution.engine.prompting.chat_format import escape_special, without_system_message
from solution.engine.prompting.shortening import shorten_to_fit

# The server's tokeniser is out of sight, so these are the usual shapes of special tokens.
_SPECIAL = re.compile(
    r"<[|｜][^<>\s]{1,40}[|｜]>|</?s>|\[/?(?:INST|SYS)\]|<(?:start|end)_of_turn>|</?think>|<[be]os>"
)
_SWITCHES = re.compile("/think|/system_override")
_TOO_LONG = re.compile(r"context|too long|too many tokens", re.I)
# Fields that a request can do without, and the word by which a refusal names each.
_DISPENSABLE = {
    **{name: name for name in ("seed", "stop", "top_p", "temperature", "max_tokens", "stream")},
    "chat_template_kwargs": "chat_template",
}
_BYTES_A_TOKEN = 3
_SHORTENINGS = 4


@dataclass
class ChatServer:
    """The fields after `context_length` are what has been learnt about the server."""

    client: JsonClient
    model: str
    software: str  # vllm or llamacpp, which take a prefill and constraints; else empty
    context_length: int
    takes_system: bool = True
    reasoning_fields: dict[str, Any] = field(default_factory=dict)
    thought_tokens: int = 0  # room for a thought, where it cannot be turned off
    refused_fields: set[str] = field(default_factory=set)

    async def complete(
        self,
        prompt: Prompt,
        fields: dict[str, Any],
        deadline: Deadline,
        listener: Listener | None = None,
    ) -> ServerReply:
        fields = fields | {"stream": True} if listener else fields
        half = self.context_length // 2
        if self.thought_tokens:
            # A stop string would end the thought instead of the answer.
            fields = {name: value for name, value in fields.items() if name != "stop"}
            fields["max_tokens"] = min(fields["max_tokens"] + self.thought_tokens, half)
        room = (self.context_length - min(fields["max_tokens"], half)) * _BYTES_A_TOKEN
        for _ in range(_SHORTENINGS + len(_DISPENSABLE)):
            sent = _within(prompt, room)
            body = self._body(sent, fields)
            chunks = Chunks(prompt.prefill, listener) if listener else None
            try:
                answer = await self.client.request("chat/completions", body, deadline, chunks)
                return ServerReply.read(answer, prompt.prefill, shortened=sent is not prompt)
            except (AttributeError, KeyError, IndexError, TypeError, ValueError):
                raise EngineError(
                    "the server's answer is not a chat completion; check --base-url"
                ) from None
            except RefusedError as error:
                named = {n for n, word in _DISPENSABLE.items() if n in body and word in str(error)}
                if not error.is_about_the_request:
                    raise
                if _TOO_LONG.search(str(error)):
                    room = _size(sent) * 2 // 3
                elif named:
                    self.refused_fields |= named
                else:
                    raise
        raise EngineError("the server refused the prompt at every length; lower --context-length")

    def _body(self, prompt: Prompt, fields: dict[str, Any]) -> dict[str, Any]:
        wanted = fields | self.reasoning_fields
        if self.software:
            wanted["chat_template_kwargs"] = {"enable_thinking": False}
        if self.software == "vllm" and prompt.prefill and prompt.is_chat:
            wanted |= {"continue_final_message": True, "add_generation_prompt": False}
        body = {name: value for name, value in wanted.items() if name not in self.refused_fields}
        if "max_tokens" in self.refused_fields:
            body["max_completion_tokens"] = fields["max_tokens"]
        messages = [{"role": turn.role, "content": _escaped(turn)} for turn in self._turns(prompt)]
        return {"model": self.model, "messages": messages, **body}

    def _turns(self, prompt: Prompt) -> list[Message]:
        if not prompt.is_chat:
            return [Message("user", prompt.as_text())]
        *earlier, last = (
            prompt.messages if self.takes_system else without_system_message(prompt.messages)
        )
        if not prompt.prefill:
            return [*earlier, last]
        if self.software:
            return [*earlier, last, Message("assistant", prompt.prefill)]
        return [*earlier, Message(last.role, f"{last.content}\n{prompt.prefill}")]


def _escaped(turn: Message) -> str:
    text = escape_special(turn.content, _SPECIAL)
    return escape_special(text, _SWITCHES) if turn.role == "system" else text


def _size(prompt: Prompt) -> int:
    return len(prompt.as_text().encode(errors="replace")) + 16 * len(prompt.messages)


def _within(prompt: Prompt, room: int) -> Prompt:
    return (
        prompt if _size(prompt) <= room else shorten_to_fit(prompt, lambda cut: _size(cut) <= room)
    )
