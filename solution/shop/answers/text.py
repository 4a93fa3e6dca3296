"""Answers that the model writes in its own words."""

import re
from collections.abc import Iterator, Sequence

from solution.engine.contract import Prompt
from solution.methods.model import Model
from solution.methods.sentences import sentences_of
from solution.methods.translation import tidy_translation, translation_tokens
from solution.runs.family import UNUSABLE, Answer
from solution.shop.answers.context import ShopContext
from solution.shop.answers.introductions import is_introduction, title_alone, translation_alone
from solution.shop.answers.outputs import write_text
from solution.shop.focus import clean
from solution.shop.question import Form, Question, Writing

# The 99th percentile of EC-Guide's references (for answers, the 95th), and a third more for
# vocabularies that need more tokens than SmolLM3's.
_TOKEN_CAPS: dict[Form, int] = {
    Writing.TITLE: 24,
    Writing.CATEGORIES: 40,
    Writing.EXPLANATION: 76,
    Writing.ANSWER: 172,
}
_ONE_LINE = (Writing.TITLE, Writing.CATEGORIES)
_INTRODUCTION_TOKENS = 48
_FALLBACK_WORDS = 40
_FALLBACK_CHARACTERS = 5000


def answer_text(question: Question, context: ShopContext, model: Model) -> Iterator[Answer]:
    yield copied_fallback(question)
    yield text_answer(question, generate_text([question], context.prompts.write(question), model))


def generate_text(readings: Sequence[Question], prompt: Prompt, model: Model) -> str:
    """With room for the longest of the forms that the question is read in."""
    tokens = max(map(_token_cap, readings)) // (2 if model.hurried else 1)
    stop = ("\n",) if all(map(_is_one_line, readings)) else ()
    written = model.generate(prompt, tokens, stop=stop)
    if stop and is_introduction(written.partition("\n")[0], readings[0].source):
        whole = model.generate(prompt, tokens + _INTRODUCTION_TOKENS)
        lines = filter(str.strip, whole.split("\n"))
        return next((line for line in lines if not is_introduction(line, "")), "")
    return written


def text_answer(question: Question, written: str) -> Answer:
    if output := write_text(_finished(question, written.strip())):
        return Answer(output, {"method": "written"})
    cheap = copied_fallback(question)
    return Answer(cheap.output, {**cheap.details, "written": written}, UNUSABLE)


def copied_fallback(question: Question) -> Answer:
    """The words of the question that its answer is likeliest to share."""
    text = clean((question.source or question.stem or question.text)[:_FALLBACK_CHARACTERS])
    if question.writing is Writing.ANSWER and question.target:
        text = question.target
    elif question.writing is Writing.TITLE:
        text = next(iter(sentences_of(text)), text)
    if question.writing is not Writing.TRANSLATION:
        text = " ".join(text.split()[:_FALLBACK_WORDS])
    return Answer(write_text(text), {"method": "copy"})


def _is_one_line(question: Question) -> bool:
    return question.writing in _ONE_LINE or (
        question.writing is Writing.TRANSLATION and "\n" not in question.source
    )


def _token_cap(question: Question) -> int:
    if question.writing is not Writing.TRANSLATION:
        return _TOKEN_CAPS.get(question.form, _TOKEN_CAPS[Writing.CATEGORIES])
    return translation_tokens(question.text, question.language or "")


def _finished(question: Question, written: str) -> str:
    if question.writing is Writing.TRANSLATION:
        alone = translation_alone(written, question.source)
        return tidy_translation(alone, question.source, question.language or "English") or ""
    if question.writing is Writing.TITLE:
        alone = clean(title_alone(written))
        return re.sub(r"^(?:title|headline): *", "", alone, flags=re.I).strip('"')
    if question.writing is Writing.CATEGORIES:
        return ", ".join(dict.fromkeys(filter(None, map(str.strip, written.split(", ")))))
    # An answer that met its cap ends better at its last full sentence.
    last_full_stop = written.rfind(". ")
    is_cut = last_full_stop > len(written) // 2 and not written.endswith((".", "!", "?"))
    is_numbering = written[last_full_stop - 1 : last_full_stop].isdigit()
    return written[: last_full_stop + 1] if is_cut and not is_numbering else written
