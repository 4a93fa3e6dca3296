"""Episodes from a file of ours, from Sotopia's `EpisodeLog`, or from a dialogue run's folder."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from solution.errors import InputError
from solution.files.records import Record, read_records
from solution.runs.folder import RunFolder
from solution.social.episodes import AgentProfile, Move, RatedEpisode

LIST_FOR_RUN = {
    "persona": "persona",
    "emotion": "emotion",
    "reply": "coherence, fluency, engagement",
}
_ENVIRONMENT = "Environment"
_ACTION = re.compile(
    r"\s*(?:said: ?(?P<said>.*)|\[(?P<type>action|non-verbal communication)\] ?(?P<did>.*))", re.S
)
_SILENT_ACTIONS = {"did nothing": "none", "left the conversation": "leave"}
_BRIEFING_HEADING = re.compile(
    r"^\s*(Scenario|Participants|[^\n:]+'s (?:background|goal)|Conversation Starts):", re.M
)


class _EpisodeLog(BaseModel):
    messages: list[list[tuple[str, str, str]]] = Field(min_length=1)


def read_episodes(path: Path) -> list[RatedEpisode]:
    if path.is_dir():
        return _from_run(RunFolder(path))
    return [_from_log(record).parse(RatedEpisode) for record in read_records(path)]


def default_dimensions(path: Path) -> str:
    return (
        LIST_FOR_RUN.get(RunFolder(path).manifest()["task"], "sotopia")
        if path.is_dir()
        else "sotopia"
    )


def _from_run(folder: RunFolder) -> list[RatedEpisode]:
    """Each reply is an episode of one agent, with what it answers as the scenario."""
    task = folder.manifest()["task"]
    if task not in LIST_FOR_RUN:
        raise InputError(
            f"{folder.path}: is a {task} run; give a run of {', '.join(LIST_FOR_RUN)}, or a file"
        )
    replies = folder.journal.read()
    return [
        RatedEpisode(
            id=str(scored.id),
            scenario=scored.prompt,
            agents=[AgentProfile(name="B")],
            turns=[Move(speaker="B", argument=replies[scored.id].output)],
        )
        for scored in folder.scores()
        if scored.id in replies
    ]


def _from_log(record: Record) -> Record:
    if not isinstance(record.value, dict) or "messages" not in record.value:
        return record
    turns = record.parse(_EpisodeLog).messages
    briefings: dict[str, dict[str, str]] = {}
    for sender, receiver, text in turns[0]:
        if sender == _ENVIRONMENT:
            briefings.setdefault(receiver, _sections(text))
    if not briefings:
        raise record.error(
            "field 'messages': the first turn should open with each agent's briefing"
        )
    episode = {
        "id": record.value.get("pk"),
        "scenario": next(iter(briefings.values())).get("Scenario", ""),
        "agents": [_agent(name, briefing) for name, briefing in briefings.items()],
        "turns": [
            {"speaker": sender, "turn": number, **_action(text)}
            for number, turn in enumerate(turns)
            for sender, _, text in turn
            if sender != _ENVIRONMENT
        ],
    }
    return replace(record, value={**record.value, **episode})


def _sections(briefing: str) -> dict[str, str]:
    parts = _BRIEFING_HEADING.split(briefing)
    sections = {
        heading.strip(): text.strip()
        for heading, text in zip(parts[1::2], parts[2::2], strict=True)
    }
    return sections or {"Scenario": briefing.strip()}


def _agent(name: str, briefing: dict[str, str]) -> dict[str, str]:
    background, *secret = re.split(
        r"\S+'s secrets?:", briefing.get(f"{name}'s background", ""), maxsplit=1
    )
    goal = briefing.get(f"{name}'s goal", "")
    return {
        "name": name,
        "background": background.strip(),
        "secret": "".join(secret).strip(),
        "goal": goal,
    }


def _action(text: str) -> dict[str, Any]:
    if text.strip() in _SILENT_ACTIONS:
        return {"action_type": _SILENT_ACTIONS[text.strip()]}
    found = _ACTION.match(text)
    if found and found["type"]:
        return {"action_type": found["type"], "argument": found["did"]}
    return {
        "argument": found["said"].strip().removeprefix('"').removesuffix('"') if found else text
    }
