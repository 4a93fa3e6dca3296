"""A shopping question, as the router understands it from its text alone."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    CHOICE = "multiple-choice"
    RETRIEVAL = "retrieval"
    RANKING = "ranking"
    ENTITIES = "named_entity_recognition"
    GENERATION = "generation"


class Writing(StrEnum):
    TRANSLATION = "translation"
    EXTRACTION = "extraction"
    TITLE = "title"
    EXPLANATION = "explanation"
    CATEGORIES = "categories"
    ANSWER = "answer"


@dataclass(frozen=True, slots=True)
class Option:
    label: int
    text: str


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    kind: Kind
    stem: str  # the text without its options, its answer cue and its rules about format
    instruction: str = ""  # the question's own words, without quotations and fields
    passages: tuple[str, ...] = ()  # its quotations and fields
    options: tuple[Option, ...] = ()
    is_rating: bool = False  # the options are the points of a scale
    writing: Writing | None = None
    language: str | None = None  # to translate into
    source: str = ""  # the text to rate, translate, copy from or write about
    target: str = ""  # the entity type or aspect to find, or the shopper's question to answer

    @property
    def labels(self) -> list[int]:
        return [option.label for option in self.options]
