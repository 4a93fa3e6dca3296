"""Live conversations, saved as episodes for `judge`."""

from collections.abc import Sequence
from pathlib import Path

import orjson

from solution.engine.contract import Message
from solution.engine.surrogates import without_surrogates
from solution.errors import InputError
from solution.files.records import read_records
from solution.files.stored import write_atomically
from solution.social.episodes import AgentProfile, Episode, Move

_SPEAKERS = {"user": "User", "assistant": "Speaker"}


class Transcripts:
    """A line for each conversation, after those that the file already has. Saved at every turn."""

    def __init__(self, path: Path, persona: Sequence[str]) -> None:
        self._path, self._persona = path, " ".join(persona)
        if not path.parent.is_dir():
            raise InputError(f"--save {path}: its folder does not exist")
        records = list(read_records(path)) if path.exists() and path.stat().st_size else []
        for record in records:
            record.parse(Episode)
        self._episodes = [record.value for record in records]

    def keep(self, messages: Sequence[Message]) -> None:
        episode = Episode(
            scenario="A chat.",
            agents=[
                AgentProfile(name="User"),
                AgentProfile(name="Speaker", background=self._persona),
            ],
            turns=[Move(speaker=_SPEAKERS[m.role], argument=m.content) for m in messages],
        )
        if len(messages) > 2:
            self._episodes.pop()  # the same conversation, a turn ago
        self._episodes.append(without_surrogates(episode.model_dump()))
        write_atomically(self._path, b"".join(orjson.dumps(e) + b"\n" for e in self._episodes))
