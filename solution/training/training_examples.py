"""Prompts and their answers from any labelled file, through the templates that answering uses."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from solution.emotion.files import corpus_pairs, is_pairs_file
from solution.engine.contract import Prompt
from solution.errors import InputError
from solution.files.records import read_records
from solution.files.sessions import read_sessions
from solution.files.text import looks_like_json, numbered_lines
from solution.methods.chinese import unspaced
from solution.methods.pick import MOST_LABELS
from solution.persona.files import read_turns
from solution.persona.task import PersonaSettings, persona_answerer
from solution.shop.evaluation.files import read_shop
from solution.shop.examples import labelled_examples
from solution.shop.prompts import ShopPrompts, labels_of
from solution.shop.question import Kind, Writing
from solution.shop.routing.router import route
from solution.templates import Templates

FileKind = Literal["shop", "persona", "emotion", "reply"]


@dataclass(frozen=True, slots=True)
class TrainingExample:
    prompt: Prompt
    answer: str
    ends_turn: bool = True  # false for a label or a span, which are scored and not written


def read_training_examples(
    path: Path, templates: Path | None, kind: FileKind | None = None, *, need_answers: bool = True
) -> list[list[TrainingExample]]:
    """The examples of each row, together, so that a split keeps a row on one side."""
    readers = {"shop": _shop, "persona": _persona, "emotion": _emotion, "reply": _reply}
    kind = kind or _kind_of(path)
    rows = list(readers[kind](path, templates))
    if not rows and not need_answers and kind == "shop":
        prompts = ShopPrompts(Templates(templates))
        rows = [
            [TrainingExample(prompts.main(route(s.input_field, s.is_multiple_choice)), "", False)]
            for s in read_shop(path)
        ]
    if not rows:
        raise InputError(
            f"{path}: read as a {kind} file, it has no row with an answer; add some, or give --task"
        )
    return rows


def _kind_of(path: Path) -> FileKind:
    if path.is_dir() or path.suffix.lower() == ".csv":
        return "shop"
    if not looks_like_json(path):
        first = next(line for _, line in numbered_lines(path) if line.strip())
        return (
            "persona"
            if first.startswith("1 ") and ("persona:" in first or "\t" in first)
            else "reply"
        )
    if is_pairs_file(path):
        return "emotion"
    first_record = next(read_records(path)).value
    return (
        "persona"
        if isinstance(first_record, dict) and {"turn_0", "dialogue"} & set(first_record)
        else "shop"
    )


def _shop(path: Path, templates: Path | None) -> Iterator[list[TrainingExample]]:
    prompts, chance = ShopPrompts(Templates(templates)), random.Random(0)
    for example in labelled_examples(read_shop(path)):
        question = example.question
        if not question.options:
            examples = [TrainingExample(prompts.write(question), example.text)]
            if question.target and (
                question.kind is Kind.ENTITIES or question.writing is Writing.EXTRACTION
            ):
                span = example.reference[0] if question.kind is Kind.ENTITIES else example.text
                examples.append(
                    TrainingExample(prompts.span(question, question.source), f" {span}\n", False)
                )
            yield examples
        elif len(question.options) <= MOST_LABELS:
            # Any of several right options, or the model would learn to prefer early ones.
            label = labels_of(question)[chance.choice(example.best_options)]
            yield [TrainingExample(prompts.label(question), label, False)]


def _persona(path: Path, templates: Path | None) -> Iterator[list[TrainingExample]]:
    answerer = persona_answerer(PersonaSettings(templates=templates, encoder="none"))
    for sample in read_turns(path):
        if sample.gold_reference:
            turn = sample.turn()
            yield [
                TrainingExample(answerer.prompt(turn, answerer.ground(turn)), sample.gold_reference)
            ]


def _emotion(path: Path, templates: Path | None) -> Iterator[list[TrainingExample]]:
    rendering = Templates(templates)
    for pair in corpus_pairs(path):
        if pair.label is not None:
            yield [
                TrainingExample(
                    rendering.prompt("emotion/reply", post=pair.prompt, emotion=pair.label),
                    pair.reply,
                )
            ]


def _reply(path: Path, templates: Path | None) -> Iterator[list[TrainingExample]]:
    rendering = Templates(templates)
    for record in read_sessions(path):
        *context, reply = map(unspaced, record.value)
        if context:
            yield [TrainingExample(rendering.prompt("multiturn/reply", context=context), reply)]
