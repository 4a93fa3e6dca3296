"""Turns to reply to, from the challenge's JSON or from any conversation."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from solution.errors import InputError
from solution.files.conversations.conversation import Conversation
from solution.files.conversations.from_json import as_conversation
from solution.files.conversations.reader import read_conversations, read_corpus, read_json_records
from solution.files.records import Record
from solution.files.text import looks_like_json
from solution.methods.corpus import Pair

_TURN_KEY = re.compile(r"turn_(\d{1,9})")
# Each turn is stored with its history, which grows as the square of the length.
_MOST_UTTERANCES = 1000


class Utterance(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    persona_id: Literal["A", "B"]
    text: str

    @field_validator("persona_id", mode="before")
    @classmethod
    def _letter_alone(cls, name: Any) -> Any:
        return (
            name.strip().upper().removeprefix("PERSONA").strip() if isinstance(name, str) else name
        )


class PersonaTurn(BaseModel):
    """All that a reply may be made from. We speak as B."""

    model_config = ConfigDict(
        populate_by_name=True, serialize_by_alias=True, coerce_numbers_to_str=True
    )

    partner: list[str] = Field([], alias="persona A")
    persona: list[str] = Field(alias="persona B")
    dialogue: list[Utterance]

    @field_validator("partner", "persona", mode="before")
    @classmethod
    def _statements(cls, value: Any) -> Any:
        return value.splitlines() if isinstance(value, str) else [] if value is None else value

    def said_by(self, speaker: str) -> list[str]:
        return [utterance.text for utterance in self.dialogue if utterance.persona_id == speaker]

    @property
    def last_heard(self) -> str:
        return next(reversed(self.said_by("A")), "")


class PersonaSample(PersonaTurn):
    dialog_id: str | None = None
    gold_reference: str | None = None

    def turn(self) -> PersonaTurn:
        return PersonaTurn.model_construct(
            partner=self.partner, persona=self.persona, dialogue=self.dialogue
        )


def read_turns(path: Path, encoding: str | None = None) -> Iterator[PersonaSample]:
    """By conversation, then turn."""
    if not looks_like_json(path, encoding):
        for number, record in enumerate(read_conversations(path, encoding)):
            yield from _turns(record, record.value, number)
        return
    for number, record in enumerate(read_json_records(path, encoding)):
        if is_challenge(record.value):
            yield from _challenge_turns(record)
        else:
            yield from _turns(record, as_conversation(record), number)


def read_pairs(path: Path, encoding: str | None = None) -> Iterator[Pair]:
    """Each reply with what it answers, from both speakers."""
    for conversation in read_corpus(path, encoding, _conversations_of):
        yield from itertools.starmap(Pair, itertools.pairwise(conversation.texts))


def read_dialogues(path: Path, encoding: str | None = None) -> Iterator[Conversation]:
    """With their speakers and personas."""
    return read_corpus(path, encoding, _dialogues_of)


def _dialogues_of(record: Record) -> Iterator[Conversation]:
    if not is_challenge(record.value):
        yield as_conversation(record)
        return
    for sample in _challenge_turns(record):
        if sample.gold_reference:
            texts = [*(utterance.text for utterance in sample.dialogue), sample.gold_reference]
            speakers = "".join(utterance.persona_id for utterance in sample.dialogue) + "B"
            yield Conversation(texts, speakers, sample.persona, sample.partner, len(texts) - 1)


def _conversations_of(record: Record) -> Iterator[Conversation]:
    """A record of one turn repeats the history that earlier records gave, which is cut off."""
    if not is_challenge(record.value):
        whole = as_conversation(record)
        yield Conversation.alternating(whole.texts[max(0, whole.history - 2) :])
        return
    for sample in _challenge_turns(record):
        texts = [utterance.text for utterance in sample.dialogue[-2:]]
        texts += [sample.gold_reference] if sample.gold_reference else []
        yield Conversation.alternating(texts)


def is_challenge(value: Any) -> bool:
    return isinstance(value, dict) and any(
        key in ("persona A", "persona B", "persona") or _TURN_KEY.fullmatch(key) for key in value
    )


def _challenge_turns(record: Record) -> Iterator[PersonaSample]:
    conversation = record.value
    keys = sorted(
        (int(found[1]), key) for key in conversation if (found := _TURN_KEY.fullmatch(key))
    )
    if not keys:
        yield record.parse(PersonaSample)
    for _, key in keys:
        try:
            sample = Record(conversation[key], record.path, record.line).parse(PersonaSample)
        except InputError as error:
            raise InputError(f"{error} (in {key})") from None
        dialog_id = conversation.get("dialog_id")
        yield sample.model_copy(update={"dialog_id": None if dialog_id is None else str(dialog_id)})


def _turns(record: Record, conversation: Conversation, number: int) -> Iterator[PersonaSample]:
    """One for each of B's replies, and for each of A's messages that has none."""
    texts, speakers = conversation.texts, conversation.speakers
    if not texts:
        raise record.error("the conversation has no text; add some or remove it")
    if len(texts) > _MOST_UTTERANCES:
        raise record.error(
            f"the conversation has over {_MOST_UTTERANCES:,} utterances; split it into several"
        )
    said = [
        Utterance(persona_id="A" if speaker == "A" else "B", text=text)
        for speaker, text in zip(speakers, texts, strict=True)
    ]
    for at in range(conversation.history, len(texts)):
        is_reply = speakers[at] == "B"
        if is_reply or speakers[at + 1 : at + 2] != "B":
            yield PersonaSample.model_construct(
                partner=list(conversation.partner),
                persona=list(conversation.persona),
                dialogue=said[: at if is_reply else at + 1],
                dialog_id=str(number),
                gold_reference=texts[at] if is_reply else None,
            )
