"""Answers that the model writes: each kind has a token cap, its stops and a cheap stand-in."""

import re
from collections.abc import Iterator

from solution.methods.extract import sentences_of, snap_to_source
from solution.methods.model import Model
from solution.runs.family import UNUSABLE, Answer
from solution.shop.answers.outputs import write_entities, write_text
from solution.shop.answers.translation import tidy_translation
from solution.shop.focus import clean
from solution.shop.prompts import ShopPrompts
from solution.shop.question import Kind, Question, Writing

_LINE_END = ("\n",)
_TOKEN_CAPS = {
    None: 20,
    Writing.EXTRACTION: 16,
    Writing.TITLE: 20,
    Writing.CATEGORIES: 28,
    Writing.EXPLANATION: 48,
    Writing.ANSWER: 48,
}
_OPEN_ENDED_TOKENS = 100
_LONGEST_TRANSLATION_TOKENS = 256
_STAND_IN_WORDS = 40


def stand_in(question: Question) -> Answer:
    """The words of the question that its answer is likeliest to share."""
    if question.kind is Kind.ENTITIES:
        return Answer(write_entities([]), {"method": "copy"})
    text = clean(question.source or question.stem or question.text)
    if question.writing is Writing.ANSWER and question.target:
        text = question.target
    elif question.writing is Writing.TITLE:
        text = next(iter(sentences_of(text)), text)
    if question.writing is not Writing.TRANSLATION:
        text = " ".join(text.split()[:_STAND_IN_WORDS])
    return Answer(write_text(text), {"method": "copy"})


def write(
    question: Question, prompts: ShopPrompts, model: Model, cheap: Answer
) -> Iterator[Answer]:
    prompt = prompts.write(question)
    tokens, stops = _limits(question)
    written = model.write(prompt, tokens * 2 // 3 if model.hurried else tokens, stop=stops)
    output = _finished(question, written.strip())
    if output:
        yield Answer(output, {"method": "written"})
    else:
        yield Answer(cheap.output, {**cheap.details, "written": written}, UNUSABLE)


def _limits(question: Question) -> tuple[int, tuple[str, ...]]:
    if question.writing is Writing.TRANSLATION:
        text = question.source or question.stem
        in_bytes = len(text.encode(errors="replace"))
        tokens = 12 + (in_bytes if question.language in ("Japanese", "Chinese") else in_bytes // 2)
        return min(tokens, _LONGEST_TRANSLATION_TOKENS), () if "\n" in text else _LINE_END
    if question.writing is Writing.ANSWER and not question.target:
        return _OPEN_ENDED_TOKENS, ()
    return _TOKEN_CAPS[question.writing], (
        *_LINE_END,
        ". ",
    ) if question.writing is Writing.EXPLANATION else _LINE_END


def _finished(question: Question, written: str) -> str | None:
    source = question.source or question.text
    if question.kind is Kind.ENTITIES:
        whole = written if written and written.lower() in source.lower() else None
        pieces = (
            [whole] if whole and not re.search(r",\s", whole) else re.split(r",\s|[;、]", written)
        )
        entities = list(filter(None, (snap_to_source(piece, source) for piece in pieces)))
        return write_entities(entities) if entities else None
    if question.writing is Writing.EXTRACTION:
        return write_text(snap_to_source(written, source) or "")
    if question.writing is Writing.TRANSLATION:
        return write_text(
            tidy_translation(written, question.source, question.language or "English") or ""
        )
    if question.writing is Writing.TITLE:
        return write_text(
            re.sub(r"^(?:title|headline): *", "", clean(written), flags=re.I).strip('"')
        )
    if question.writing is Writing.CATEGORIES:
        return write_text(
            ", ".join(dict.fromkeys(filter(None, map(str.strip, written.split(", ")))))
        )
    # An answer that met its cap ends better at its last full sentence.
    last_full_stop = written.rfind(". ")
    is_cut = last_full_stop > len(written) // 2 and not written.endswith((".", "!", "?"))
    return write_text(written[: last_full_stop + 1] if is_cut else written)
