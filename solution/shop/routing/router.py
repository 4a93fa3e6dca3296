"""What a question asks for, from its text and `is_multiple_choice` alone.

Structure says which forms of answer are possible, and a few cues in the instruction make a guess.
Where they leave a doubt, `form_choice.py` asks the model.
"""

from dataclasses import dataclass, replace

from solution.shop.question import Form, Kind, Question, Writing
from solution.shop.routing.choices import as_choice, looks_like_choice
from solution.shop.routing.cues import (
    Guess,
    asked_count,
    guess_list_form,
    guess_open_form,
    wants_numbers,
)
from solution.shop.routing.layout import Layout, read_layout, without_answer_cue
from solution.shop.routing.material import with_material
from solution.shop.routing.options import OptionList, find_options

_LIST_FORMS = (Kind.RANKING, Kind.RETRIEVAL)
_OPEN_FORMS = (Kind.ENTITIES, *Writing)
_PICKS_READ = 3  # by the official parser, and so given where no count is asked for
# No context holds more, and what is asked stands at a question's start or end.
_CHARACTERS_READ = 200_000


@dataclass(frozen=True, slots=True)
class Routing:
    text: str
    body: str
    listed: OptionList | None
    layout: Layout
    guess: Guess

    @property
    def forms(self) -> tuple[Form, ...]:
        """Those that the structure leaves open."""
        if self.guess.is_settled:
            return (self.guess.form,)
        if self.listed is None:
            return _OPEN_FORMS
        is_numbers = self.guess.form in _LIST_FORMS and wants_numbers(self.layout)
        return _LIST_FORMS if is_numbers else (*_LIST_FORMS, *_OPEN_FORMS)

    @property
    def asked_count(self) -> int | None:
        """How many of the listed items are wanted, if it says."""
        items = len(self.listed.options) if self.listed else 0
        return asked_count(self.layout.instruction, items)

    def question(self, form: Form | None = None) -> Question:
        form = form or self.guess.form
        if form is Kind.CHOICE:
            return as_choice(self.text, self.body, self.listed, self.layout)
        if self.listed and isinstance(form, Kind) and form in _LIST_FORMS:
            items = len(self.listed.options)
            asked = self.asked_count or min(items, _PICKS_READ)
            question = self.layout.question(self.text, form, self.listed.options)
            return replace(question, count=items if form is Kind.RANKING else asked)
        return with_material(
            self.text, read_layout(self.body) if self.listed else self.layout, form
        )


def read_question(text: str, is_multiple_choice: bool | None = None) -> Routing:
    """With `is_multiple_choice` unknown, as in `ask`, the text decides that too."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
    half = _CHARACTERS_READ // 2
    body = without_answer_cue(text if len(text) <= 2 * half else f"{text[:half]}\n{text[-half:]}")
    if is_multiple_choice is None:
        is_multiple_choice = looks_like_choice(body)
    listed = find_options(body, is_choice=is_multiple_choice)
    layout = read_layout(listed.around if listed else body)
    if is_multiple_choice:
        guess = Guess(Kind.CHOICE, is_settled=True)
    elif listed:
        guess = guess_list_form(layout, listed) or Guess(
            guess_open_form(read_layout(body)).form, is_cued=False
        )
    else:
        guess = guess_open_form(layout)
    return Routing(text, body, listed, layout, guess)


def route(text: str, is_multiple_choice: bool | None = None) -> Question:
    """The question as it is read with no model."""
    return read_question(text, is_multiple_choice).question()
