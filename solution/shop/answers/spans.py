"""Entities and keyphrases: the model copies them, and only words of the question are kept."""

from collections.abc import Iterator

from solution.methods.copying import Source
from solution.methods.model import Model
from solution.runs.family import UNUSABLE, Answer
from solution.shop.answers.context import ShopContext
from solution.shop.answers.outputs import write_entities, write_text
from solution.shop.answers.text import copied_fallback
from solution.shop.question import Kind, Question

# Of real spans, 99% have 10 tokens or fewer. This leaves room for a long one, or for several.
_TOKENS = 64


def source_of(question: Question) -> Source:
    """The router may have missed the source. The name of what is asked for is no answer, though."""
    return Source(question.source or question.text, question.text.replace(question.target, "", 1))


def answer_spans(question: Question, context: ShopContext, model: Model) -> Iterator[Answer]:
    is_entities = question.kind is Kind.ENTITIES
    cheap = (
        Answer(write_entities([]), {"method": "copy"}) if is_entities else copied_fallback(question)
    )
    yield cheap
    source = source_of(question)
    grammar = source.grammar("values" if is_entities else "value")
    written = model.generate(
        context.prompts.write(question), _TOKENS, stop=("\n",), grammar=grammar
    )
    spans = source.spans_in(written, several=is_entities)
    if spans is None:
        yield Answer(cheap.output, {**cheap.details, "written": written}, UNUSABLE)
    else:
        output = (
            write_entities(spans) if is_entities else write_text(spans[0] if spans else written)
        )
        yield Answer(output, {"method": "copied", "written": written})
