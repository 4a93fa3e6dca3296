"""Prompts as token ids, through the model's own chat template."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from solution.engine.contract import EngineError, Message, Prompt
from solution.engine.prompting.chat_format import ChatFormat, escape_special
from solution.engine.prompting.shortening import shorten_to_fit

_JOIN_CHARACTERS = 48
_MOST_CHARACTERS_A_TOKEN = 32


@dataclass(frozen=True, slots=True)
class TokenisedPrompt:
    ids: tuple[int, ...]
    shared: int  # how many of them come before the last message
    shortened: bool


def cut_at_stop(text: str, stops: Iterable[str]) -> str:
    return text[: min((text.index(stop) for stop in stops if stop in text), default=len(text))]


def common_prefix_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))


class PromptTokeniser:
    def __init__(self, tokenizer: Any, context_length: int) -> None:
        self._tokenizer = tokenizer
        self._context_length = context_length
        added = {*tokenizer.all_special_tokens, *tokenizer.get_added_vocab()}
        # Some vocabularies add plain words and runs of spaces, which are no danger.
        markers = [token for token in added if len(token) > 1 and re.search(r"[<\[]", token)]
        self._special = re.compile("|".join(map(re.escape, sorted(markers))) or r"(?!)")
        self._chat = ChatFormat(tokenizer)

    def end_tokens(self) -> list[int]:
        """EOS, and the special token with which the chat template ends a turn, which may be another."""
        ending = self._special.match(self._chat.after_reply.lstrip())
        end_of_turn = ending and self._tokenizer.convert_tokens_to_ids(ending[0])
        return [token for token in (self._tokenizer.eos_token_id, end_of_turn) if token is not None]

    def encode(self, prompt: Prompt, reserve: int) -> TokenisedPrompt:
        """Tokenise, shortening the prompt if it leaves fewer than `reserve` tokens free."""
        room = self._context_length - min(reserve, self._context_length // 2)
        text = self.render(prompt)
        ids = self._ids_within(text, prompt, room)
        shortened = ids is None
        if ids is None:
            prompt = shorten_to_fit(
                prompt, lambda cut: self._ids_within(self.render(cut), cut, room) is not None
            )
            text = self.render(prompt)
            ids = self._ids(text, prompt)
        if not ids:
            raise EngineError("the prompt is empty")
        shared = min(self._shared_length(prompt, ids), len(ids) - 1)
        return TokenisedPrompt(ids, shared, shortened)

    def encode_with_continuations(
        self, prompt: Prompt, continuations: Sequence[str]
    ) -> tuple[TokenisedPrompt, list[tuple[int, ...]]]:
        """A prompt that leaves room for its longest continuation, and the continuations' ids."""
        if self._is_templated(prompt) and not prompt.prefill:
            prompt = replace(prompt, prefill=self._chat.before_reply)
        if prompt.prefill.endswith(" ") and continuations and self._joins_space(continuations[0]):
            prompt = replace(prompt, prefill=prompt.prefill[:-1])
            continuations = [f" {text}" for text in continuations]
        ending = self.render(prompt)[-_JOIN_CHARACTERS:]
        longest = self._context_length // 2
        endings = [ids[:longest] for ids in self.continuation_ids(ending, continuations)]
        return self.encode(prompt, max(map(len, endings), default=0)), endings

    def continuation_ids(self, ending: str, continuations: Sequence[str]) -> list[tuple[int, ...]]:
        """Tokenised after `ending`, because SentencePiece puts a space before text on its own."""
        texts = [escape_special(text, self._special) for text in continuations]
        joined = [ending, *(ending + text for text in texts)]
        before, *together = self._tokenizer(joined, add_special_tokens=False)["input_ids"]
        return [
            tuple(ids[len(before) :])
            if ids[: len(before)] == before
            else tuple(self._tokenizer.encode(text, add_special_tokens=False))
            for text, ids in zip(texts, together, strict=True)
        ]

    def render(self, prompt: Prompt) -> str:
        if not self._is_templated(prompt):
            return escape_special(
                prompt.as_text() + ("\n" if prompt.is_chat and not prompt.prefill else ""),
                self._special,
            )
        messages = [
            Message(m.role, escape_special(m.content, self._special)) for m in prompt.messages
        ]
        lead = self._chat.before_reply if prompt.prefill[:1].strip() else ""
        return self._chat.render(messages) + lead + escape_special(prompt.prefill, self._special)

    def _joins_space(self, text: str) -> bool:
        """Most vocabularies have one token for " A", but a space and then a digit for " 1"."""
        bare, spaced = (self.continuation_ids(":", [lead + text])[0] for lead in ("", " "))
        return len(spaced) <= len(bare)

    def _is_templated(self, prompt: Prompt) -> bool:
        return prompt.is_chat and self._chat.exists

    def _ids(self, text: str, prompt: Prompt) -> tuple[int, ...]:
        # A chat template writes its own start-of-text token.
        add_start = not self._is_templated(prompt)
        return tuple(self._tokenizer.encode(text, add_special_tokens=add_start, verbose=False))

    def _ids_within(self, text: str, prompt: Prompt, room: int) -> tuple[int, ...] | None:
        if len(text) > room * _MOST_CHARACTERS_A_TOKEN:
            return None
        ids = self._ids(text, prompt)
        return ids if len(ids) <= room else None

    def _shared_length(self, prompt: Prompt, ids: tuple[int, ...]) -> int:
        *earlier, last = prompt.messages
        prefix = replace(prompt, messages=(*earlier, Message(last.role, "§")), prefill="")
        text = self.render(prefix).rpartition("§")[0]
        return common_prefix_length(self._ids(text, prompt), ids)
