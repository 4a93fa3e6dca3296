"""A shopping question, as the router understands it from its text alone."""

from dataclasses import dataclass, field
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


Form = Kind | Writing  # of an answer: its kind, or for generation the kind of writing


@dataclass(frozen=True, slots=True)
class Option:
    label: int
    text: str
    letter: str = ""  # where the question labels its options by letters
    start: int | None = field(default=None, compare=False)  # of its text, if the question lists it

    @property
    def shown_label(self) -> str:
        return self.letter or str(self.label)


@dataclass(frozen=True, slots=True)
class Question:
    """The model reads `text`. The other fields shape the answer, and feed evidence and templates."""

    text: str
    kind: Kind
    stem: str  # the text without its options, its answer cue and its rules about format
    instruction: str = ""  # the question's own words, without quotations and fields
    passages: tuple[str, ...] = ()  # its quotations and fields
    options: tuple[Option, ...] = ()
    is_rating: bool = False  # the options are the points of a scale
    has_fixed_labels: bool = False  # a scale or the instruction says what each label stands for
    writing: Writing | None = None
    language: str | None = None  # to translate into, or that a request to explain names
    source: str = ""  # the text to rate, translate, copy from or write about
    target: str = ""  # the entity type or aspect to find, or the shopper's question to answer
    count: int = 1  # how many of the options the answer names
    lacks_options: bool = False  # a choice in which none were found, so that any digit may do

    @property
    def labels(self) -> list[int]:
        return [option.label for option in self.options]

    @property
    def form(self) -> Form:
        return self.writing or self.kind
