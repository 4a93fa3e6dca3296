"""`solution.Assistant`: one loaded model, asked from Python."""

import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self, cast, overload

from solution.client.skills import (
    NO_CATEGORIES,
    AssistantSettings,
    Escalated,
    Skills,
    start_skills,
    without_html,
)
from solution.client.specialists import Specialists
from solution.engine.contract import Message
from solution.errors import InputError
from solution.methods.talk import Talk
from solution.runs.family import Prediction
from solution.runs.solver import Solver
from solution.shop.answering import Asked
from solution.tables.answer.answerer import Inquiry
from solution.tables.categorize.categorizer import Categorization
from solution.tables.extract.extractor import Extraction
from solution.tables.extract.fields import FieldSpec, wanted_fields
from solution.tables.rank.ranker import Match
from solution.tables.specialists.batches import BatchAnswerer, solve_in_batches
from solution.tables.specialists.escalation import escalated
from solution.tables.translate.translator import Translation

Fields = str | Iterable[FieldSpec]


class Assistant:
    """A loaded model. Close it, or use it in a `with` block.

    Given one text, a method returns one prediction; given several, a list in their order.
    With a specialist, the language model is loaded only when a call first needs it.
    """

    def __init__(self, **settings: Any) -> None:
        self._settings = AssistantSettings.load(**settings)
        self._specialists = Specialists(self._settings)
        self._started: Solver[Any] | None = None
        self._lock, self._closing = threading.Lock(), ExitStack()
        self._finalizer = weakref.finalize(self, self._closing.close)
        if not self._settings.specialist:
            self._solver()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._finalizer()

    @property
    def columns(self) -> dict[str, list[str]]:
        """The catalogue's `public` and `withheld` columns, as they were fixed at start-up."""
        if not (catalog := cast(Skills, self._solver().answerer).catalog):
            raise InputError("only a catalogue has columns; give catalog=")
        taken = catalog.feed.columns
        return {"public": list(taken.public), "withheld": list(taken.withheld)}

    def ask(self, question: str, is_multiple_choice: bool | None = None) -> Prediction:
        return self.ask_many([question], is_multiple_choice)[0]

    def ask_many(
        self, questions: Sequence[str], is_multiple_choice: bool | None = None
    ) -> list[Prediction]:
        if isinstance(questions, str):
            raise InputError("ask_many takes a list of questions; use ask for one")
        return self._solver().solve_in_order(
            [Asked(require_text(text), is_multiple_choice) for text in questions]
        )

    @overload
    def extract(self, texts: str, fields: Fields | None = None, group: str = "") -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def extract(
        self, texts: Iterable[str], fields: Fields | None = None, group: str = ""
    ) -> list[Prediction]: ...
    def extract(self, texts: Iterable[str], fields: Fields | None = None, group: str = "") -> Any:
        """An output has each field's text, or None.

        `fields` default to the specialist's, and `group` is one that it was trained with.
        """
        known = [{"name": name} for name in self._specialists.fields]
        wanted = wanted_fields(known if fields is None else fields)
        if not self._specialists.for_question(Extraction("", wanted)):
            cast(Skills, self._solver().answerer).extractor.index_lists(wanted)
        return self._each(texts, lambda text: Extraction(text, wanted, group))

    @overload
    def categorize(self, texts: str) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def categorize(self, texts: Iterable[str]) -> list[Prediction]: ...
    def categorize(self, texts: Iterable[str]) -> Any:
        """An output is a path of the taxonomy, and its details have `confidence`."""
        if not (self._settings.taxonomy or self._specialists.for_question(Categorization(""))):
            raise InputError(NO_CATEGORIES)
        return self._each(texts, Categorization)

    @overload
    def rank(self, query: str, texts: str) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def rank(self, query: str, texts: Iterable[str]) -> list[Prediction]: ...
    def rank(self, query: str, texts: Iterable[str]) -> Any:
        """An output is a score from 0 to 1. Sort by it; a prediction's `id` is its text's place."""
        require_text(query, "a query")
        return self._each(texts, lambda text: Match(query, text))

    @overload
    def translate(self, texts: str, to: str) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, texts: Iterable[str], to: str) -> list[Prediction]: ...
    def translate(self, texts: Iterable[str], to: str) -> Any:
        require_text(to, "a language")
        return self._each(texts, lambda text: Translation(text, to))

    @overload
    def answer(self, question: str, texts: str) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def answer(self, question: str, texts: Iterable[str]) -> list[Prediction]: ...
    def answer(self, question: str, texts: Iterable[str]) -> Any:
        """An output has `answer` and `evidence`, both None where its text does not say."""
        require_text(question)
        return self._each(texts, lambda text: Inquiry(question, (text,)))

    def chat(self, messages: str | Sequence[Mapping[str, str]]) -> Prediction:
        """The next reply to `role` and `content` messages. With a catalogue, its details have `products`."""
        given = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        try:
            turns = [Message(m["role"], require_text(m["content"], "a message")) for m in given]
        except (KeyError, TypeError):
            raise InputError("each message should be a dict of role and content") from None
        return self._solver().solve_in_order([Talk.of(turns, self._settings.persona)])[0]

    def _each(self, texts: Iterable[str], question_of: Callable[[str], object]) -> Any:
        is_one = isinstance(texts, str) or not isinstance(texts, Iterable)
        listed: list[Any] = [texts] if is_one else list(texts)
        if wrong := [text for text in listed if not isinstance(text, str)]:
            raise InputError(f"each text should be a string, but one is {wrong[0]!r}")
        questions = list(map(question_of, listed))
        if specialist := next(map(self._specialists.for_question, questions), None):
            predictions = self._specialise(specialist, list(map(without_html, questions)))
        else:
            predictions = self._solver().solve_in_order(questions)
        return predictions[0] if is_one else predictions

    def _specialise(self, specialist: BatchAnswerer[Any], questions: list[Any]) -> list[Prediction]:
        batches = solve_in_batches(specialist, list(enumerate(questions)), None)
        predictions = [prediction for batch in batches for prediction in batch]
        escalation = self._specialists.escalations[type(questions[0])]
        if doubted := escalation.of_call(predictions, [question.text for question in questions]):
            asked = ((number, Escalated(questions[number])) for number in doubted)
            for prediction in escalated(doubted, self._solver().solve_all(asked)):
                predictions[prediction.id] = prediction
        return predictions

    def _solver(self) -> Solver[Any]:
        with self._lock:
            if self._started is None:
                if not self._finalizer.alive:
                    raise InputError("this Assistant is closed; make another")
                self._started = start_skills(self._settings, self._specialists)
                self._closing.callback(self._started.close)
            return self._started


def require_text(text: object, what: str = "a question") -> str:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{what} should be text, but is {text!r}")
    return text
