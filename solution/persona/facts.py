"""Facts of head, relation and tail, from a file of ours or from PeaCoK's."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, field_validator, model_validator

from solution.errors import InputError
from solution.files.records import Record, read_members, read_records
from solution.files.tables.delimited import find_table, read_rows
from solution.files.text import leading_text, looks_like_json
from solution.notices import say_once

_RELATIONS = ("characteristic", "routine_habit", "goal_plan", "experience", "relationship")
# Each may go on with "related to other people or social groups".
_PEACOK_WORDINGS = {
    "character trait": "characteristic",
    "regularly or consistently do": "routine_habit",
    "achieve in the future": "goal_plan",
    "did in the past": "experience",
}
_NESTED = re.compile(r'\s*+\{\s*+"(?:[^"\\]|\\.)*+"\s*+:\s*+\{')


class Fact(BaseModel):
    head: str
    relation: str
    tail: str

    @model_validator(mode="before")
    @classmethod
    def _from_triple(cls, value: Any) -> Any:
        parts = value.split("\t") if isinstance(value, str) else value
        if not isinstance(parts, list):
            return value
        if len(parts) != 3:
            raise ValueError(
                "a fact should be head TAB relation TAB tail, or stand below a header with those names"
            )
        return dict(zip(cls.model_fields, parts, strict=True))

    @field_validator("relation")
    @classmethod
    def _known(cls, name: str) -> str:
        words = re.split(r"[\W_]+", name.lower())
        worded = (known for text, known in _PEACOK_WORDINGS.items() if text in " ".join(words))
        named = (known for known in _RELATIONS if set(words) & set(known.split("_")))
        relation = next(worded, None) or next(named, None)
        if relation is None:
            raise ValueError(f"should be one of {', '.join(_RELATIONS)}")
        return relation


class _Attribute(BaseModel):
    relation_text_first: str | None = None


class _Persona(BaseModel):
    attributes: dict[str, _Attribute]


def read_facts(path: Path, encoding: str | None = None) -> list[Fact]:
    facts = [record.parse(Fact) for record in _records(path, encoding)]
    if not facts:
        raise InputError(f"{path}: holds no fact with a head, a relation and a tail; add one")
    return facts


def _records(path: Path, encoding: str | None) -> Iterator[Record]:
    if not looks_like_json(path, encoding):
        table = find_table(path, Fact.model_fields, encoding)
        return table.records() if table else read_rows(path, "\t", encoding)
    if _NESTED.match(leading_text(path, encoding)):
        return _from_peacok(path, encoding)
    return read_records(path, encoding)


def _from_peacok(path: Path, encoding: str | None) -> Iterator[Record]:
    left_out = 0
    for head, record in read_members(path, encoding):
        for tail, attribute in record.parse(_Persona).attributes.items():
            if attribute.relation_text_first:
                yield replace(record, value=[head, attribute.relation_text_first, tail])
            else:
                left_out += 1
    if left_out:
        say_once(f"{path}: facts with no relation are left out: {left_out}")
