"""A live conversation, as the terminal and the service hand it to whatever replies."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

from solution.engine.contract import Message
from solution.errors import InputError
from solution.methods.model import StreamCallback


@dataclass(frozen=True, slots=True)
class Talk:
    messages: tuple[Message, ...]  # the user's and ours, ending with the user's
    persona: tuple[str, ...] = ()
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    stop: tuple[str, ...] = ()

    @classmethod
    def of(cls, messages: Sequence[Message], persona: Sequence[str], **options: Any) -> Self:
        """System messages add to the persona."""
        told = [m.content for m in messages if m.role in ("system", "developer")]
        said = tuple(m for m in messages if m.role in ("user", "assistant"))
        if len(told) + len(said) < len(messages):
            raise InputError("a message's role should be system, user or assistant")
        if not said or said[-1].role != "user" or not said[-1].content.strip():
            raise InputError("the last message should be the user's, and hold some text")
        return cls(said, (*persona, *told), **options)

    def latest(self, characters: int) -> tuple[Message, ...]:
        """The last message, and as many before it as fit.

        They go eight at a time, so that most turns still find the prefix in the KV cache.
        """
        sizes = accumulate(len(message.content) for message in reversed(self.messages))
        dropped = sum(size > characters for size in sizes)
        return self.messages[min(-(-dropped // 8) * 8, len(self.messages) - 1) :]


class Speech:
    """Gives a stream callback each part of a growing reply once."""

    def __init__(self, on_text: StreamCallback) -> None:
        self._on_text, self.said = on_text, ""

    def add(self, piece: str) -> bool:
        self.said += piece
        return self._on_text(piece)

    def reach(self, text: str) -> bool:
        return self.add(rest_of(text, self.said))


def rest_of(text: str, said: str) -> str:
    """What `text` adds. One that starts otherwise, as a fallback does, comes whole after a break."""
    return text[len(said) :] if text.startswith(said) else f"\n{text}"
