"""Prompts and their answers from any labelled file, through the templates that answering uses."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from solution.emotion.files import corpus_pairs, is_pairs_file
from solution.engine.contract import Prompt
from solution.errors import InputError
from solution.files.conversations.from_json import as_conversation, is_conversation
from solution.files.conversations.parlai import is_parlai
from solution.files.conversations.reading import read_corpus, read_json_records
from solution.files.tables import find_table
from solution.files.text import looks_like_json, opening_lines
from solution.methods.chinese import has_chinese, unspaced
from solution.persona.files import is_challenge, read_turns
from solution.persona.task import PersonaSettings, persona_answerer
from solution.shop.evaluation.files import read_shop
from solution.shop.examples import labelled_examples
from solution.shop.prompts import ShopPrompts
from solution.shop.routing.router import route
from solution.templates import Templates

FileKind = Literal["shop", "persona", "emotion", "reply"]


@dataclass(frozen=True, slots=True)
class TrainingExample:
    prompt: Prompt
    answer: str
    ends_turn: bool = True  # false for labels, which are scored and not written


def read_training_examples(
    path: Path,
    templates: Path | None,
    kind: FileKind | None = None,
    *,
    need_answers: bool = True,
    encoding: str | None = None,
) -> list[list[TrainingExample]]:
    """The examples of each row, together, so that a split keeps a row on one side."""
    readers = {"shop": _shop, "persona": _persona, "emotion": _emotion, "reply": _reply}
    kind = kind or _kind_of(path, encoding)
    rows = list(readers[kind](path, templates, encoding))
    if not rows and not need_answers and kind == "shop":
        prompts = ShopPrompts(Templates(templates))
        rows = [
            [TrainingExample(prompts.main(route(s.input_field, s.is_multiple_choice)), "", False)]
            for s in read_shop(path, encoding)
        ]
    if not rows:
        raise InputError(
            f"{path}: read as a {kind} file, it has no row with an answer; add some, or give --task"
        )
    return rows


def _kind_of(path: Path, encoding: str | None) -> FileKind:
    if path.is_dir() or path.suffix.lower() == ".csv":
        return "shop"
    if not looks_like_json(path, encoding):
        if find_table(path, ["input_field"], encoding):
            return "shop"
        return "persona" if is_parlai(opening_lines(path, encoding)) else "reply"
    if is_pairs_file(path, encoding):
        return "emotion"
    first = next(read_json_records(path, encoding))
    if is_challenge(first.value):
        return "persona"
    if not is_conversation(first.value):
        return "shop"
    return "reply" if any(map(has_chinese, as_conversation(first).texts)) else "persona"


def _shop(
    path: Path, templates: Path | None, encoding: str | None
) -> Iterator[list[TrainingExample]]:
    prompts = ShopPrompts(Templates(templates))
    for example in labelled_examples(read_shop(path, encoding)):
        question = example.question
        answer = example.labels if question.options else example.text
        yield [TrainingExample(prompts.main(question), answer, ends_turn=not question.options)]


def _persona(
    path: Path, templates: Path | None, encoding: str | None
) -> Iterator[list[TrainingExample]]:
    answerer = persona_answerer(PersonaSettings(templates=templates, encoder="none"))
    for sample in read_turns(path, encoding):
        if sample.gold_reference:
            turn = sample.turn()
            yield [
                TrainingExample(answerer.prompt(turn, answerer.ground(turn)), sample.gold_reference)
            ]


def _emotion(
    path: Path, templates: Path | None, encoding: str | None
) -> Iterator[list[TrainingExample]]:
    rendering = Templates(templates)
    for pair in corpus_pairs(path, encoding):
        if pair.label is not None:
            yield [
                TrainingExample(
                    rendering.prompt("emotion/reply", post=pair.prompt, emotion=pair.label),
                    pair.reply,
                )
            ]


def _reply(
    path: Path, templates: Path | None, encoding: str | None
) -> Iterator[list[TrainingExample]]:
    rendering = Templates(templates)
    for conversation in read_corpus(path, encoding):
        *context, reply = map(unspaced, conversation.texts)
        if context:
            yield [
                TrainingExample(
                    rendering.prompt("multiturn/reply", context=context, examples=[]), reply
                )
            ]
