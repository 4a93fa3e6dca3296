"""An answer whose form the router is unsure of. The model writes freely, and its reply decides.

One form's few-shot examples would draw the model into answering a question of that form, so the
prompt shows every form.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from solution.methods.model import Model
from solution.methods.words import words_of
from solution.runs.family import Answer
from solution.shop.answers.context import ShopContext
from solution.shop.answers.lists import answer_list
from solution.shop.answers.spans import answer_spans, copied_answer, is_copied
from solution.shop.answers.text import generate_text, text_answer
from solution.shop.question import Question


def answer_unsure(
    readings: Sequence[Question], context: ShopContext, model: Model
) -> Iterator[Answer]:
    """`readings` are one question in each likely form, the likeliest first."""
    lists = [question for question in readings if question.options]
    copied = [question for question in readings if is_copied(question)]
    free = [question for question in readings if question not in (*lists, *copied)]
    prompt = context.prompts.any_form(readings[0])
    written = generate_text(free or copied, prompt, model) if free or lists else ""
    if lists and _is_labels(written, lists[0]):
        yield from (_of(lists[0], a, readings) for a in answer_list(lists[0], context, model))
        return
    if not free:
        yield from (_of(copied[0], a, readings) for a in answer_spans(copied[0], context, model))
        return
    for question in copied:
        if answer := copied_answer(question, written, whole=True):
            yield _of(question, answer, readings)
            # The form is known now, and its own examples give a span better edges.
            *_, again = answer_spans(question, context, model)
            if not again.marks:
                yield _of(question, again, readings)
            return
    yield _of(free[0], text_answer(free[0], written), readings)


def _is_labels(written: str, question: Question) -> bool:
    """Whether its first line is nothing but options, each as its label with or without its text."""
    labels = {option.shown_label.lower() for option in question.options}
    known = labels.union(*(words_of(option.text) for option in question.options))
    words = words_of(written.strip().partition("\n")[0])
    return bool(words) and words[0] in labels and set(words) <= known


def _of(question: Question, answer: Answer, readings: Sequence[Question]) -> Answer:
    forms = {"kind": question.form, "likely_kinds": [reading.form for reading in readings]}
    return replace(answer, details={**forms, **answer.details})
