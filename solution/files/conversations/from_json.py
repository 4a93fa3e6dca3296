"""Conversations in JSON: LCCC's lists, ShareGPT, chat `messages`, and Hugging Face's PersonaChat."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator

from solution.files.conversations.conversation import Conversation
from solution.files.records import Record
from solution.notices import say_once

_TURNS_KEYS = ("messages", "conversations", "conversation", "dialog", "dialogue")
_SYSTEM = "system"
_SPEAKERS = dict.fromkeys(("user", "human"), "A") | dict.fromkeys(
    ("assistant", "gpt", "chatgpt", "bing", "bard", "bot", "model"), "B"
)
_TOOLS = ("tool", "function", "function_call", "observation")


class _Shape(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Message(_Shape):
    role: str = Field(validation_alias=AliasChoices("role", "from"))
    content: str = Field(validation_alias=AliasChoices("content", "value", "text"))

    @field_validator("role")
    @classmethod
    def _known(cls, role: str) -> str:
        role = role.strip().lower().replace("developer", _SYSTEM)
        if role not in (*_SPEAKERS, _SYSTEM, *_TOOLS):
            raise ValueError("should be user, assistant or system")
        return role

    @field_validator("content", mode="before")
    @classmethod
    def _text_of_parts(cls, content: Any) -> Any:
        if isinstance(content, list):
            parts = (part.get("text") if isinstance(part, dict) else part for part in content)
            return " ".join(part for part in parts if isinstance(part, str))
        return "" if content is None else content


class _PersonaTurn(_Shape):
    history: list[str]
    candidates: list[str] = Field(min_length=1)  # the true reply is the last


class _PersonaChat(_Shape):
    personality: list[str]
    utterances: list[_PersonaTurn] = Field(min_length=1)


def is_conversation(value: Any) -> bool:
    keys = (*_TURNS_KEYS, "personality")
    return isinstance(value, list) or (
        isinstance(value, dict) and any(key in value for key in keys)
    )


def as_conversation(record: Record) -> Conversation:
    turns = record.value
    if isinstance(turns, dict):
        if "personality" in turns:
            return _persona_chat(record)
        turns = next((turns[key] for key in _TURNS_KEYS if key in turns), None)
    if isinstance(turns, list) and all(isinstance(turn, str) for turn in turns):
        return Conversation.alternating([turn.strip() for turn in turns if turn.strip()])
    if isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns):
        return _chat(record, [replace(record, value=turn).parse(_Message) for turn in turns])
    raise record.error(
        "a conversation should be a list of texts, or an object with 'messages', 'conversations' "
        f"or 'personality', but is {repr(record.value)[:60]}"
    )


def _chat(record: Record, messages: list[_Message]) -> Conversation:
    """The system message is the persona, and a speaker's successive messages are one text."""
    if any(message.role in _TOOLS for message in messages):
        say_once(f"{record.path} holds tools' messages, which are left out")
    said = [
        message for message in messages if message.role in _SPEAKERS and message.content.strip()
    ]
    turns = [
        (speaker, " ".join(message.content.strip() for message in group))
        for speaker, group in groupby(said, lambda message: _SPEAKERS[message.role])
    ]
    system = "\n".join(message.content for message in messages if message.role == _SYSTEM)
    return Conversation(
        [text for _, text in turns],
        "".join(speaker for speaker, _ in turns),
        [line.strip() for line in system.splitlines() if line.strip()],
    )


def _persona_chat(record: Record) -> Conversation:
    """A record is a whole dialogue, or on the hub one turn with its history."""
    is_one_turn = "history" in record.value
    whole = record.value | {"utterances": [record.value]} if is_one_turn else record.value
    chat = replace(record, value=whole).parse(_PersonaChat)
    last = chat.utterances[-1]
    turns = Conversation.alternating([*last.history, last.candidates[-1]], last_only=True)
    conversation = Conversation.spoken(
        zip(turns.speakers, turns.texts, strict=True), chat.personality
    )
    if not is_one_turn:
        return conversation
    return replace(conversation, history=max(0, len(conversation.texts) - 1))
