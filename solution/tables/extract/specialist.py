"""The tagger's values, and the language model's vote where it doubts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from solution.files.tables import column_name
from solution.methods.model import SHORTENED, Model
from solution.methods.specialists import Tagged, Tagger
from solution.methods.specialists.confidence import calibrated
from solution.runs.family import Answer
from solution.tables.extract.extractor import Extraction, Extractor
from solution.tables.extract.fields import WantedField
from solution.tables.extract.values import Values, normalised, plain
from solution.tables.specialists.answerer import BY_SPECIALIST, Specialist

_DOUBTS_SHOWN_BELOW = 0.9
# Chosen on OA-Mine's training rows: how much the model's vote multiplies the odds of a value and
# of no value, the chance of a value that the tagger did not consider, and the least to give one.
_VALUE_VOTE, _NO_VALUE_VOTE, _UNCONSIDERED, _WORTH_GIVING = 8.0, 3.0, 0.05, 0.4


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
        **BY_SPECIALIST,
        "confidence": round(min(confidences.values()), 4),
        "doubts": {n: round(c, 4) for n, c in confidences.items() if c < _DOUBTS_SHOWN_BELOW},
        **({"left_out": left_out} if left_out else {}),
    }
    return Answer(values, details, tuple(sorted(marks)))
