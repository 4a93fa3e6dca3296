"""A labelled question as training examples: one for each prompt that answering it sends."""

import zlib
from collections.abc import Iterator

from solution.runs.training_rows import (
    NO_ANSWER,
    NOT_IN_TEXT,
    TrainingExample,
    TrainingRow,
    UntrainableError,
)
from solution.shop.answers.lists import MOST_PLACES
from solution.shop.answers.spans import is_copied, source_of
from solution.shop.arithmetic import rules
from solution.shop.arithmetic.expressions import expression_for
from solution.shop.evaluation.samples import ShopSample
from solution.shop.examples import Example, labelled_example
from solution.shop.prompts import ShopPrompts
from solution.shop.question import Kind, Question
from solution.shop.routing.form_choice import form_labels, form_prompt
from solution.shop.routing.router import Routing, read_question

# The routing prompt is several times as long as most questions, and quickly learnt.
_ROUTED_ONE_IN = 4
_FEWEST_WORDS_OF_A_KEY = 4


def training_row(sample: ShopSample, prompts: ShopPrompts) -> TrainingRow:
    routing = read_question(sample.input_field, sample.is_multiple_choice)
    example = labelled_example(sample, routing)
    material = _material(example.question if example else routing.question())
    examples = _examples(sample, routing, example, prompts)
    return TrainingRow.of(examples, [sample.input_field, *material], sample.task)


def _material(question: Question) -> list[str]:
    """What stays the same when a question is put in other words."""
    if len(question.source.split()) >= _FEWEST_WORDS_OF_A_KEY:
        return [question.source]
    rest = sorted(option.text for option in question.options) or [question.target]
    return [" ".join([question.source, *rest])] if question.source else []


def _examples(
    sample: ShopSample, routing: Routing, example: Example | None, prompts: ShopPrompts
) -> Iterator[TrainingExample]:
    if example is None:
        misfit = "its answer does not fit the question"
        raise UntrainableError(NO_ANSWER if sample.output_field is None else misfit)
    question = example.question
    if rules.plain_conversion(question):
        return
    is_drawn = zlib.crc32(question.text.encode(errors="replace")) % _ROUTED_ONE_IN == 0
    if len(routing.forms) > 1 and example.knows_form and is_drawn:
        label = form_labels(prompts.templates)[question.form]
        yield TrainingExample(form_prompt(routing, prompts.templates), label, ends_turn=False)
    if question.options:
        # A list is picked a place at a time, so places with no right label are not taught.
        labels = example.labels.split(", ")[: min(question.count, MOST_PLACES)]
        yield TrainingExample(prompts.label(question), ", ".join(labels), ends_turn=False)
        is_arithmetic = question.kind is Kind.CHOICE and rules.may_be_arithmetic(question)
        if is_arithmetic and (expression := expression_for(question, example.best_options[0])):
            prompt = prompts.expression(question, rules.unit_of_options(question))
            yield TrainingExample(prompt, f"{expression} =", ends_turn=False)
    elif is_copied(question):
        yield TrainingExample(prompts.write(question), _spans(example))
    else:
        yield TrainingExample(prompts.write(question), example.text)


def _spans(example: Example) -> str:
    """As the text spells them, since the grammar allows nothing else."""
    source = source_of(example.question)
    wanted = example.reference if example.question.kind is Kind.ENTITIES else [example.text]
    found = [source.spans_in(text, several=False) for text in wanted]
    if not all(found):
        raise UntrainableError(NOT_IN_TEXT)
    return ", ".join(spans[0] for spans in found if spans) or "none"
