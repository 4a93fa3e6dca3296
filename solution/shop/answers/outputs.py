"""Answers as strings that the official parser reads as they were meant."""

from collections.abc import Sequence
from typing import Any

from parsers import ShoppingBenchTaskParsers
from solution.shop.question import Kind, Question

_CHARACTERS_READ = 5000


def parse_output(kind: Kind, output: str) -> Any:
    return ShoppingBenchTaskParsers("multichoice" if kind is Kind.CHOICE else kind.value).parse(
        output
    )


def write_picks(question: Question, order: Sequence[int]) -> str:
    """`order` holds the options' indices, the best first."""
    labels = [question.options[at].label for at in order]
    if question.kind is Kind.CHOICE:
        # The parser reads one digit, so it would take option 12 for option 1.
        return str(next((label for label in labels if label < 10), labels[0] % 10))
    return ", ".join(map(str, labels[: question.count]))


def marks_of_picks(question: Question, order: Sequence[int]) -> tuple[str, ...]:
    unwritable = question.kind is Kind.CHOICE and question.options[order[0]].label > 9
    return ("unwritable",) * unwritable + ("no_options",) * question.lacks_options


def write_entities(entities: Sequence[str]) -> str:
    """Plain where that is safe; a list literal where an entity holds a comma or looks like one."""
    distinct = {
        entity.strip().lower(): entity.strip() for entity in reversed(entities) if entity.strip()
    }
    kept = list(reversed(distinct.values()))
    while len(repr(kept)) > _CHARACTERS_READ:
        kept.pop()
    plain = ", ".join(kept)
    return plain if kept and parse_output(Kind.ENTITIES, plain) == kept else repr(kept)


def write_text(text: str) -> str:
    """On one line, because BLEU reads only the first."""
    return " ".join(text.split())[:_CHARACTERS_READ].strip()
