"""Groups of candidate replies, as JSON or as lines of `label TAB turns TAB candidate`."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from solution.errors import InputError
from solution.files.conversations.from_text import read_labelled_lines
from solution.files.records import Record, read_records
from solution.files.text import looks_like_json


class Selection(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    context: list[str] = Field(min_length=1)
    candidates: list[str] = Field(min_length=1, max_length=1000)
    answer: NonNegativeInt | list[NonNegativeInt] | None = None  # an empty list: none is true

    @model_validator(mode="after")
    def _answer_is_a_candidate(self) -> Self:
        if max(self._answers, default=0) >= len(self.candidates):
            raise ValueError(
                f"field 'answer': {self.answer} is past the last candidate; they count from 0"
            )
        return self

    @property
    def true_replies(self) -> set[int]:
        """A copy of a true reply is true too, or the score would hang on which came first."""
        texts = {self.candidates[index] for index in self._answers}
        return {index for index, text in enumerate(self.candidates) if text in texts}

    @property
    def _answers(self) -> list[int]:
        return [self.answer] if isinstance(self.answer, int) else self.answer or []


def read_selections(path: Path, encoding: str | None = None) -> list[Selection]:
    is_json = looks_like_json(path, encoding)
    records = read_records(path, encoding) if is_json else _groups(path, encoding)
    selections = [record.parse(Selection) for record in records]
    if not selections:
        raise InputError(f"{path}: holds no candidates; add lines below the header")
    return selections


def _groups(path: Path, encoding: str | None) -> Iterator[Record]:
    """Successive lines with the same turns are one group."""
    for context, lines in groupby(read_labelled_lines(path, encoding), lambda line: line.value[1]):
        group = list(lines)
        if len(group) == 1:
            raise group[0].error(
                "no line beside it has the same turns; look for a stray tab or an empty candidate"
            )
        true = [index for index, line in enumerate(group) if line.value[0]]
        value = {"context": context, "candidates": [line.value[-1] for line in group]}
        yield Record(value | {"answer": true[0] if len(true) == 1 else true}, path, group[0].line)
