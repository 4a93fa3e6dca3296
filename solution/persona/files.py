"""The challenge's JSON and ParlAI's ConvAI2 text."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from solution.errors import InputError
from solution.files.records import Record, read_records
from solution.files.text import looks_like_json, numbered_lines
from solution.methods.corpus import Pair

_TURN_KEY = re.compile(r"turn_(\d+)")
_PARLAI_LINE = re.compile(r"\s*(\d+)\s(.*)")
_PARLAI_PERSONA = re.compile(r"(your|partner's)\spersona:(.*)")
_SILENCE = "__SILENCE__"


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


class Turn(BaseModel):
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


class PersonaSample(Turn):
    dialog_id: str | None = None
    gold_reference: str | None = None

    def turn(self) -> Turn:
        return Turn.model_construct(
            partner=self.partner, persona=self.persona, dialogue=self.dialogue
        )


def read_turns(path: Path) -> Iterator[PersonaSample]:
    """By conversation, then turn."""
    return _read_challenge(path) if looks_like_json(path) else _read_parlai(path)


def read_pairs(path: Path) -> Iterator[Pair]:
    """Each reply with what it answers, from both speakers."""
    for sample in read_turns(path):
        said = [utterance.text for utterance in sample.dialogue[-2:]]
        said += [sample.gold_reference] if sample.gold_reference else []
        yield from (Pair(prompt, reply) for prompt, reply in itertools.pairwise(said))


def _read_challenge(path: Path) -> Iterator[PersonaSample]:
    for record in read_records(path):
        conversation = record.value if isinstance(record.value, dict) else {}
        keys = sorted(
            (int(found[1]), key) for key in conversation if (found := _TURN_KEY.fullmatch(key))
        )
        if not keys and "dialogue" in conversation:
            yield record.parse(PersonaSample)
        elif not keys:
            raise record.error("a conversation should be an object with turn_0, turn_1 and so on")
        for _, key in keys:
            try:
                sample = Record(conversation[key], path, record.line).parse(PersonaSample)
            except InputError as error:
                raise InputError(f"{error} (in {key})") from None
            dialog_id = conversation.get("dialog_id")
            yield sample.model_copy(
                update={"dialog_id": None if dialog_id is None else str(dialog_id)}
            )


def _read_parlai(path: Path) -> Iterator[PersonaSample]:
    conversations = turns = last_step = 0
    personas: dict[str, list[str]] = {}
    history: list[Utterance] = []
    for number, line in numbered_lines(path):
        if not line.strip():
            continue
        found = _PARLAI_LINE.match(line)
        if found is None:
            raise InputError(
                f"{path}, line {number}: should be JSON, or ParlAI text that starts with a number"
            )
        if int(found[1]) <= last_step or not conversations:
            conversations, personas, history = conversations + 1, {"your": [], "partner's": []}, []
        last_step = int(found[1])
        if statement := _PARLAI_PERSONA.match(found[2]):
            personas[statement[1]].append(statement[2].strip())
            continue
        heard, reply, *_ = (*map(str.strip, found[2].split("\t")), "")
        history += [Utterance(persona_id="A", text=heard)] if heard != _SILENCE else []
        turns += 1
        yield PersonaSample.model_construct(
            partner=list(personas["partner's"]),
            persona=list(personas["your"]),
            dialogue=list(history),
            dialog_id=str(conversations - 1),
            gold_reference=reply or None,
        )
        history += [Utterance(persona_id="B", text=reply)] if reply else []
    if not turns:
        raise InputError(f"{path}: holds no turns; add lines of message TAB reply")
