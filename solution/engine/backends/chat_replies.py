"""Reading a chat completion, in the several shapes that servers give it."""

import re
from dataclasses import dataclass
from typing import Any, Self

from solution.engine.contract import EngineError, Listener, Usage

Likeliest = dict[str, float]  # tokens and their log-probabilities, at one place in a reply

_OPENS_THOUGHT = re.compile(r"\s*(?:<think(?:ing)?>|\[THINK\]|<think$)")
_CLOSES_THOUGHT = re.compile(r"</think(?:ing)?>|\[/THINK\]")


@dataclass(frozen=True, slots=True)
class ServerReply:
    text: str  # without the prefill or any thought
    thought: bool
    tokens: tuple[tuple[str, Likeliest], ...]  # each written token, and its rivals
    shortened: bool
    usage: Usage | None

    @classmethod
    def read(cls, completion: dict[str, Any], prefill: str, *, shortened: bool) -> Self:
        choice = completion["choices"][0]
        message = choice.get("message") or {}
        parts = _parts_of(message)
        written = _text_of(parts)
        # The prompt may have opened the thought, so that only its end is seen.
        *thoughts, text = _CLOSES_THOUGHT.split(written)
        is_unfinished = bool(_OPENS_THOUGHT.match(text))
        text = "" if is_unfinished else text.lstrip() if thoughts else text
        thought_apart = (
            message.get("reasoning_content")
            or message.get("reasoning")
            or any(part.get("type") in ("thinking", "reasoning") for part in parts)
        )
        thought = bool(is_unfinished or thought_apart or any(map(_has_words, thoughts)))
        return cls(_after(prefill, text), thought, _tokens(choice), shortened, _usage(completion))

    @property
    def likeliest_first_word(self) -> Likeliest:
        places = [place for place in self.tokens if place[0].strip()] or self.tokens
        return places[0][1] if places else {}

    @property
    def opens_with_a_blank(self) -> bool:
        return bool(self.tokens) and self.tokens[0][0].isspace()


class Chunks:
    """Gathers a streamed completion, and passes its answer on as it grows."""

    def __init__(self, prefill: str, listener: Listener) -> None:
        self._prefill, self._listener, self._written = prefill, listener, ""

    @property
    def completion(self) -> dict[str, Any]:
        return {"choices": [{"message": {"content": self._written}}]}

    def add(self, chunk: dict[str, Any]) -> bool:
        if error := chunk.get("error"):
            raise EngineError(f"the server broke off its answer: {str(error)[:200]}")
        for choice in chunk.get("choices") or []:
            self._written += _text_of(_parts_of(choice.get("delta") or {}))
        if self._prefill.startswith(self._written):
            return True
        reply = ServerReply.read(self.completion, self._prefill, shortened=False)
        return self._listener(reply.text)


def _parts_of(message: dict[str, Any]) -> list[dict[str, Any]]:
    parts = message.get("content") or ""
    parts = parts if isinstance(parts, list) else [str(parts)]
    return [part if isinstance(part, dict) else {"text": part} for part in parts]


def _text_of(parts: list[dict[str, Any]]) -> str:
    return "".join(part["text"] for part in parts if part.get("type", "text") == "text")


def _has_words(thought: str) -> bool:
    return bool(_OPENS_THOUGHT.sub("", thought, count=1).strip())


def _after(prefill: str, text: str) -> str:
    """Some servers send the prefill back, and some templates trim its last space."""
    text = text.removeprefix(prefill.rstrip())
    return text.removeprefix(prefill[len(prefill.rstrip()) :])


def _usage(completion: dict[str, Any]) -> Usage | None:
    counts = completion.get("usage") or {}
    prompt, generated = counts.get("prompt_tokens"), counts.get("completion_tokens")
    return Usage(prompt, generated or 0) if prompt else None


def _tokens(choice: dict[str, Any]) -> tuple[tuple[str, Likeliest], ...]:
    try:
        return tuple(
            (place.get("token", "?"), _likeliest(place)) for place in choice["logprobs"]["content"]
        )
    except (KeyError, TypeError):
        return ()


def _likeliest(place: dict[str, Any]) -> Likeliest:
    """Some servers leave the chosen token out of its own list."""
    rivals = place.get("top_logprobs")
    return {
        entry["token"]: float(entry["logprob"])
        for entry in ([place, *rivals] if rivals else [])
        if entry.get("logprob") is not None
    }
