"""A specialist answers first, and the language model gives a second opinion where it doubts."""

import threading
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from solution.catalog.categorizing import Categorization, Categorizer, filed_under, needing_no_model
from solution.catalog.extracting import Extraction, Extractor
from solution.catalog.fields import WantedField
from solution.catalog.values import Values, normalised, plain
from solution.files.tables import column_name
from solution.methods.model import SHORTENED, Model
from solution.methods.specialists import Classified, Classifier, Tagged, Tagger
from solution.methods.specialists.confidence import calibrated
from solution.runs.family import SPECIALIST, Answer, Answerer, BatchAnswerer, Question

Helper = TypeVar("Helper")

_FIRST = {"method": SPECIALIST, "answered_by": "specialist"}
_SECOND = {"method": "escalated", "answered_by": "model"}
_DOUBTS_SHOWN_BELOW = 0.9
# Chosen on OA-Mine's training rows: how much the model's vote multiplies the odds of a value and
# of no value, the chance of a value that the tagger did not consider, and the least to give one.
_VALUE_VOTE, _NO_VALUE_VOTE, _UNCONSIDERED, _WORTH_GIVING = 8.0, 3.0, 0.05, 0.4


class Specialist(Answerer[Question], BatchAnswerer[Question], Generic[Question, Helper]):
    """In batches it answers alone. As an `Answerer` it goes on to its `helper`, if it has one."""

    def __init__(self, helper: Helper | None) -> None:
        self._helper = helper
        self._lock = threading.Lock()  # one pass at a time is as fast, and bounds the memory

    @abstractmethod
    def fallback(self, question: Question) -> Answer: ...

    @abstractmethod
    def _reconsider(
        self, helper: Helper, question: Question, first: Answer, model: Model
    ) -> Answer: ...

    def answers(self, question: Question, model: Model) -> Iterator[Answer]:
        [first] = self.answer_batch([question])
        yield first
        if self._helper is not None and first.details["method"] == SPECIALIST:
            second = self._reconsider(self._helper, question, first, model)
            confidence = {"confidence": first.details["confidence"], "escalated": True}
            yield replace(second, details={**second.details, **_SECOND, **confidence})


class TaggerAnswerer(Specialist[Extraction, Extractor]):
    def __init__(self, tagger: Tagger, extractor: Extractor | None = None) -> None:
        super().__init__(extractor)
        self._tagger = tagger
        self._names = {column_name(name): name for name in tagger.fields}

    def knows(self, question: Extraction) -> bool:
        return all(column_name(field.name) in self._names for field in question.fields)

    def fallback(self, question: Extraction) -> Answer:
        return Answer(dict.fromkeys(field.name for field in question.fields))

    def prefix_key(self, question: Extraction) -> tuple[object, ...]:
        return self._helper.prefix_key(question) if self._helper else ()

    def answer_batch(self, questions: Sequence[Extraction]) -> list[Answer]:
        asked = [q for q in questions if q.fields and q.text.strip()]
        with self._lock:
            tagged = iter(self._tagger.tag([q.text for q in asked], [q.group for q in asked]))
        return [
            _tagged_answer(q, next(tagged), self._names)
            if q.fields and q.text.strip()
            else replace(self.fallback(q), details={"method": "empty", "confidence": 1.0})
            for q in questions
        ]

    def _reconsider(
        self, helper: Extractor, question: Extraction, first: Answer, model: Model
    ) -> Answer:
        """The model votes among the tagger's candidates, for it alone is no more often right."""
        # Hurried, it takes no second look at its values: the tagger has given that.
        *_, second = helper.answers(question, replace(model, hurried=True))
        with self._lock:
            [candidates] = self._tagger.candidates([question.text], [question.group])
        calibration = self._tagger.description.calibration
        spans: dict[str, dict[str, float]] = defaultdict(dict)
        for found, chance in zip(
            candidates, calibrated([c.evidence for c in candidates], calibration), strict=True
        ):
            spans[column_name(found.field)][found.value] = chance
        values = {
            f.name: _voted(f, spans[column_name(f.name)], second.output[f.name], question.text)
            for f in question.fields
        }
        return replace(second, output=values, details={**second.details, "votes": second.output})


class ClassifierAnswerer(Specialist[Categorization, Categorizer]):
    def __init__(
        self, classifier: Classifier, ids: Mapping[str, str], categorizer: Categorizer | None = None
    ) -> None:
        super().__init__(categorizer)
        self._classifier, self._ids = classifier, ids

    def fallback(self, question: Categorization) -> Answer:
        return Answer("", {"confidence": 0.0})

    def prefix_key(self, question: Categorization) -> tuple[object, ...]:
        return self._helper.prefix_key(question) if self._helper else ()

    def answer_batch(self, questions: Sequence[Categorization]) -> list[Answer]:
        answers = [needing_no_model(question, self._ids) for question in questions]
        asked = [q.text for q, answer in zip(questions, answers, strict=True) if not answer]
        with self._lock:
            found = iter(self._classifier.classify(asked))
        return [answer or _classified_answer(next(found), self._ids) for answer in answers]

    def _reconsider(
        self, helper: Categorizer, question: Categorization, first: Answer, model: Model
    ) -> Answer:
        return helper.second_opinion(question.text, first.details["likeliest"], model)


def _voted(
    field: WantedField, spans: Mapping[str, float], vote: str | None, text: str
) -> str | None:
    odds: dict[str, float] = defaultdict(float)
    spelt = {plain(vote): vote}
    for span, chance in spans.items():
        if value := normalised(field, span, text)[0]:
            odds[plain(value)] += chance
            spelt[plain(value)] = value
    no_value = max(_UNCONSIDERED, 1 - sum(spans.values())) * (1 if vote else _NO_VALUE_VOTE)
    if vote:
        odds[plain(vote)] = _VALUE_VOTE * max(odds[plain(vote)], _UNCONSIDERED)
    best = max(odds, key=odds.__getitem__, default="")
    return (
        spelt[best]
        if best and odds[best] > _WORTH_GIVING * (no_value + sum(odds.values()))
        else None
    )


def _tagged_answer(question: Extraction, tagged: Tagged, names: Mapping[str, str]) -> Answer:
    values: Values = {}
    confidences, left_out = {}, {}
    marks = {SHORTENED} if tagged.shortened else set()
    for field in question.fields:
        name = names[column_name(field.name)] if field.name not in tagged.values else field.name
        span, confidences[field.name] = tagged.values[name], tagged.confidences[name]
        values[field.name], faults = normalised(field, span, question.text) if span else (None, ())
        if faults:
            marks.update(faults)
            confidences[field.name], left_out[field.name] = 0.0, span
    details = {
        **_FIRST,
        "confidence": round(min(confidences.values()), 4),
        "doubts": {n: round(c, 4) for n, c in confidences.items() if c < _DOUBTS_SHOWN_BELOW},
        **({"left_out": left_out} if left_out else {}),
    }
    return Answer(values, details, tuple(sorted(marks)))


def _classified_answer(classified: Classified, ids: Mapping[str, str]) -> Answer:
    likeliest = {path: round(chance, 4) for path, chance in classified.best if chance >= 0.01}
    confidence = round(classified.confidence, 4)
    return filed_under(classified.label, ids, **_FIRST, confidence=confidence, likeliest=likeliest)
