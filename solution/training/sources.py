"""A file to train on, and the task that turns it into training examples."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from solution.api import TASKS
from solution.emotion.files import is_pairs_file
from solution.engine.contract import Message, Prompt
from solution.errors import InputError
from solution.files.conversations.from_json import as_conversation, is_conversation
from solution.files.conversations.parlai import is_parlai
from solution.files.conversations.reader import read_corpus, read_json_records
from solution.files.tables.delimited import find_table
from solution.files.text import leading_lines, looks_like_json
from solution.methods.chinese import has_chinese
from solution.persona.files import is_challenge
from solution.runs.training_rows import TrainingExample, TrainingRow
from solution.settings import Settings
from solution.training.download import Download

FileKind = Literal["shop", "persona", "emotion", "reply", "chat"]
TableKind = Literal["extract", "categorize", "rank", "translate", "answer"]

_INHERITED = ("templates", "encoding", "seed", "encoder", "multilingual_encoder")


class RecipeSource(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    download: Download | None = None
    file: Path = Field(default_factory=lambda given: given["download"].file)
    task: FileKind | TableKind | None = None
    cap: int | None = Field(None, gt=0)
    weight: float = Field(1.0, gt=0, le=100)
    settings: dict[str, Any] = {}  # the task's own flags

    @model_validator(mode="before")
    @classmethod
    def _file_or_download(cls, given: Any) -> Any:
        if isinstance(given, dict) and ("file" in given) == ("download" in given):
            raise ValueError("should have either `file` or `download`")
        return given

    def task_settings(self, task: str, shared: Settings) -> Settings:
        inherited = {name: getattr(shared, name) for name in _INHERITED}
        settings_type: type[Settings] = TASKS[task].settings_type
        return settings_type.load(**inherited | self.settings)

    def rows(self, shared: Settings) -> Iterator[TrainingRow]:
        task = self.task or task_of(self.file, shared.encoding)
        if task == "chat":
            return _chat_rows(self.file, shared.encoding)
        try:
            settings = self.task_settings(task, shared)
        except InputError as error:
            raise InputError(f"{self.file}: {error}") from None
        return TASKS[task].training_rows(self.file, settings)


def task_of(path: Path, encoding: str | None) -> FileKind:
    """For a file whose task is not named."""
    if path.is_dir() or path.suffix.lower() == ".csv":
        return "shop"
    if not looks_like_json(path, encoding):
        if find_table(path, ["input_field"], encoding):
            return "shop"
        return "persona" if is_parlai(leading_lines(path, encoding)) else "reply"
    if is_pairs_file(path, encoding):
        return "emotion"
    first = next(read_json_records(path, encoding))
    if is_challenge(first.value):
        return "persona"
    if not is_conversation(first.value):
        return "shop"
    return "reply" if any(map(has_chinese, as_conversation(first).texts)) else "persona"


def _chat_rows(path: Path, encoding: str | None) -> Iterator[TrainingRow]:
    """General conversations as they stand, so that the model does not forget them."""
    for conversation in read_corpus(path, encoding):
        last = conversation.speakers.rfind("B")
        if last > 0:
            roles = ("user" if letter == "A" else "assistant" for letter in conversation.speakers)
            *history, reply = map(Message, roles, conversation.texts[: last + 1])
            prompt = Prompt(tuple(history), bodies=tuple(conversation.texts[:last]))
            key = f"{history[-1].content} {reply.content}"
            yield TrainingRow.of([TrainingExample(prompt, reply.content)], [key])
