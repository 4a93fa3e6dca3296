"""A product's place in a taxonomy: similarity shortlists the paths, and the model picks one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from solution.methods.encoder import EncoderPair
from solution.methods.model import SHORTLISTED, Model
from solution.methods.pick import best_first, label_logprobs, one_token_labels, softmax
from solution.methods.shortlist import OptionIndex
from solution.runs.family import Answer, Answerer
from solution.templates import Templates

_SHORTLISTED = 12
_SIMILARITY_WEIGHT = 10.0


@dataclass(frozen=True, slots=True)
class Categorization:
    text: str


class Categorizer(Answerer[Categorization]):
    def __init__(
        self, templates: Templates, paths: Sequence[str], encoders: EncoderPair | None
    ) -> None:
        self._templates, self._paths = templates, paths
        self._index = OptionIndex(paths, encoders)

    def last_resort(self, question: Categorization) -> Answer:
        return Answer("", {"confidence": 0.0})

    def answers(self, question: Categorization, model: Model) -> Iterator[Answer]:
        if not question.text.strip():
            yield Answer("", {"method": "empty", "confidence": 0.0})
            return
        similarities = self._index.similarities(question.text, model.deadline)
        nearest = best_first(similarities)[:_SHORTLISTED]
        paths = [self._paths[at] for at in nearest]
        yield Answer(paths[0], {"method": "nearest", "confidence": 0.0})
        if len(paths) < len(self._paths):
            model.marks.add(SHORTLISTED)
        labels = one_token_labels(range(len(paths)))
        prompt = self._templates.prompt(
            "catalog/categorize", text=question.text, paths=paths, labels=labels
        )
        evidence = _SIMILARITY_WEIGHT * similarities[nearest]
        chances = softmax(label_logprobs(model, prompt, labels) + evidence)
        details = {"method": "picked", "confidence": round(float(chances.max()), 4)}
        yield Answer(paths[int(chances.argmax())], details)
