"""Entities and keyphrases: the model copies them, and only words of the question are kept."""

from collections.abc import Iterator

from solution.methods.copying import SourceText
from solution.methods.model import Model
from solution.methods.words import words_of
from solution.runs.family import UNUSABLE, Answer
from solution.shop.answers.context import ShopContext
from solution.shop.answers.outputs import write_entities, write_text
from solution.shop.answers.text import copied_fallback
from solution.shop.question import Kind, Question, Writing

# Of real spans, 99% have 10 tokens or fewer. This leaves room for a long one, or for several.
_TOKENS = 64


def source_of(question: Question) -> SourceText:
    """The router may have missed the source. The name of what is asked for is no answer, though."""
    return SourceText(
        question.source or question.text, question.text.replace(question.target, "", 1)
    )


def is_copied(question: Question) -> bool:
    return question.form in (Kind.ENTITIES, Writing.EXTRACTION)


def answer_spans(question: Question, context: ShopContext, model: Model) -> Iterator[Answer]:
    is_entities = question.kind is Kind.ENTITIES
    cheap = (
        Answer(write_entities([]), {"method": "copy"}) if is_entities else copied_fallback(question)
    )
    yield cheap
    grammar = source_of(question).grammar("values" if is_entities else "value")
    written = model.generate(
        context.prompts.write(question), _TOKENS, stop=("\n",), grammar=grammar
    )
    yield copied_answer(question, written) or Answer(
        cheap.output, {**cheap.details, "written": written}, UNUSABLE
    )


def copied_answer(question: Question, written: str, *, whole: bool = False) -> Answer | None:
    """None if the model made it up. With `whole`, also if it made up a part."""
    is_entities = question.kind is Kind.ENTITIES
    spans = source_of(question).spans_in(written, several=is_entities)
    if spans is None or (
        whole and spans and set(words_of(written)) - set(words_of(" ".join(spans)))
    ):
        return None
    output = write_entities(spans) if is_entities else write_text(spans[0] if spans else written)
    return Answer(output, {"method": "copied", "written": written})
