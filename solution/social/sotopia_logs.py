"""Sotopia's `EpisodeLog` and its exports, as episodes of ours."""

import re
from dataclasses import replace
from typing import Any

from pydantic import AliasChoices, BaseModel, Field

from solution.files.records import Record

_ENVIRONMENT = "Environment"
_ACTION = re.compile(
    r"\s*(?:said: ?(?P<said>.*)|\[(?P<type>action|non-verbal communication)\] ?(?P<did>.*))", re.S
)
_PRIVATE = re.compile(r"^\s*+\[private to (?:\[[^\]]*+\]|[^\]]*+)\]\s*+")
_MOVE_OPENING = r"said:|\[(?:action|non-verbal|private to)|did nothing|left the conversation"
_SILENT_ACTIONS = {"did nothing": "none", "left the conversation": "leave"}
_BRIEFING_HEADING = re.compile(
    r"^[ \t]*+(Scenario|Participants|[^\n:]+'s (?:background|goal)|Conversation Starts):", re.M
)


class _EpisodeLog(BaseModel):
    messages: list[list[tuple[str, str, str]]] = Field(
        min_length=1, validation_alias=AliasChoices("messages", "raw_messages")
    )


class _OlderExport(BaseModel):
    scenario: str
    agents_background: dict[str, str] = Field(min_length=1)
    social_goals: dict[str, str]
    social_interactions: str


def from_sotopia(record: Record) -> Record:
    """Any other record is returned as it is."""
    given = record.value
    if not isinstance(given, dict):
        return record
    if "messages" in given or given.get("raw_messages"):
        episode = _from_messages(record)
    elif "social_interactions" in given:
        episode = _from_transcript(record)
    else:
        return record
    return replace(record, value=given | episode | {"id": given.get("pk", given.get("episode_id"))})


def _from_transcript(record: Record) -> dict[str, Any]:
    export = record.parse(_OlderExport)
    names = "|".join(map(re.escape, export.agents_background))
    before, *parts = re.split(
        rf"^({names}):? (?={_MOVE_OPENING})", export.social_interactions, flags=re.M
    )
    if before.strip() or not parts:
        raise record.error(
            """field 'social_interactions': should open with a move, such as NAME said: "Hi\""""
        )
    return {
        "scenario": export.scenario,
        "agents": [
            _agent(name, background, export.social_goals.get(name, ""))
            for name, background in export.agents_background.items()
        ],
        "turns": [
            {"speaker": name, "turn": number, **_action(text.strip())}
            for number, (name, text) in enumerate(zip(parts[::2], parts[1::2], strict=True))
        ],
    }


def _from_messages(record: Record) -> dict[str, Any]:
    turns = record.parse(_EpisodeLog).messages
    briefings: dict[str, dict[str, str]] = {}
    for sender, receiver, text in turns[0]:
        if sender == _ENVIRONMENT:
            briefings.setdefault(receiver, _sections(text))
    if not briefings:
        raise record.error(
            "field 'messages': the first turn should open with each agent's briefing"
        )
    return {
        "scenario": next(iter(briefings.values())).get("Scenario", ""),
        "agents": [
            _agent(
                name, briefing.get(f"{name}'s background", ""), briefing.get(f"{name}'s goal", "")
            )
            for name, briefing in briefings.items()
        ],
        "turns": [
            {"speaker": sender, "turn": number, **_action(text)}
            for number, turn in enumerate(turns)
            for sender, _, text in turn
            if sender != _ENVIRONMENT
        ],
    }


def _sections(briefing: str) -> dict[str, str]:
    parts = _BRIEFING_HEADING.split(briefing)
    sections = {
        heading.strip(): text.strip()
        for heading, text in zip(parts[1::2], parts[2::2], strict=True)
    }
    return sections or {"Scenario": briefing.strip()}


def _agent(name: str, about: str, goal: str) -> dict[str, str]:
    background, *secret = re.split(r"(?<!\S)\S+'s secrets?:", about, maxsplit=1)
    return {
        "name": name,
        "background": background.strip(),
        "secret": "".join(secret).strip(),
        "goal": goal,
    }


def _action(text: str) -> dict[str, Any]:
    text = _PRIVATE.sub("", text)
    if text.strip() in _SILENT_ACTIONS:
        return {"action_type": _SILENT_ACTIONS[text.strip()]}
    found = _ACTION.match(text)
    if found and found["type"]:
        return {"action_type": found["type"], "argument": found["did"]}
    return {
        "argument": found["said"].strip().removeprefix('"').removesuffix('"') if found else text
    }
