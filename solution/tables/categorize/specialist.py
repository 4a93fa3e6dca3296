"""The classifier's category, and the language model's where it doubts."""

from collections.abc import Mapping, Sequence

from solution.methods.model import Model
from solution.methods.specialists import Classified, Classifier
from solution.runs.family import Answer
from solution.tables.categorize.categorizer import Categorization, filed_under, needing_no_model
from solution.tables.categorize.vote import CategoryVote
from solution.tables.specialists.answerer import BY_SPECIALIST, Specialist


class ClassifierAnswerer(Specialist[Categorization, CategoryVote]):
    def __init__(
        self, classifier: Classifier, ids: Mapping[str, str], helper: CategoryVote | None = None
    ) -> None:
        super().__init__(helper)
        self._classifier, self._ids = classifier, ids

    def fallback(self, question: Categorization) -> Answer:
        return Answer("", {"confidence": 0.0})

    def prepare(self, model: Model) -> None:
        if self._helper:
            self._helper.prepare(model)

    def answer_batch(self, questions: Sequence[Categorization]) -> list[Answer]:
        answers = [needing_no_model(question, self._ids) for question in questions]
        asked = [q.text for q, answer in zip(questions, answers, strict=True) if not answer]
        with self._lock:
            found = iter(self._classifier.classify(asked))
        return [answer or _classified_answer(next(found), self._ids) for answer in answers]

    def _reconsider(
        self, helper: CategoryVote, question: Categorization, first: Answer, model: Model
    ) -> Answer:
        return helper.answer(question.text, first.details["likeliest"], model)


def _classified_answer(classified: Classified, ids: Mapping[str, str]) -> Answer:
    likely = max(2, sum(chance >= 0.01 for _, chance in classified.best))
    likeliest = {path: round(chance, 4) for path, chance in classified.best[:likely]}
    confidence = round(classified.confidence, 4)
    return filed_under(
        classified.label, ids, **BY_SPECIALIST, confidence=confidence, likeliest=likeliest
    )
