"""A shopper's question, answered from a text or not at all. The evidence is picked, and so is a quotation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from solution.engine.contract import Prompt
from solution.engine.surrogates import texts_in
from solution.methods.encoder import EncoderPair, Vector
from solution.methods.few_shot import ExampleBank
from solution.methods.fusion import fuse
from solution.methods.generate import whole_sentences
from solution.methods.grounding import UNGROUNDED, is_supported
from solution.methods.model import SHORTLISTED, Model
from solution.methods.passages import split_passages
from solution.methods.pick import best_first, yes_log_odds
from solution.methods.relevance import relevance_signals
from solution.methods.translation import lost_figures
from solution.methods.words import stems_of
from solution.runs.family import UNUSABLE, Answer, Answerer
from solution.runs.training_rows import TrainingExample, yes_or_no
from solution.templates import Templates

# A passage is worth the model's log-odds that it answers, plus its similarity to the question.
# Chosen on ePQA's training rows, where the sum is right more often than either part.
_WEIGHTS, _ANSWERS_ABOVE = {"cosine": 8.0, "words": 2.0}, 1.8
_USUAL_COSINE = 0.4
_MOST_PASSAGES = 6
_ANSWER_TOKENS = 48


@dataclass(frozen=True, slots=True)
class Inquiry:
    question: str
    texts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class AnsweredInquiry:
    question: str
    passage: str
    answer: str  # empty where the passage gives none


class QuestionAnswerer(Answerer[Inquiry]):
    def __init__(
        self,
        templates: Templates,
        encoders: EncoderPair | None,
        examples: Sequence[tuple[Inquiry, str]] = (),
    ) -> None:
        self._templates, self._encoders = templates, encoders
        texts = [_whole_text(inquiry) for inquiry, _ in examples]
        sizes = [len(_whole_text(inquiry)) + len(answer) for inquiry, answer in examples]
        self._bank = ExampleBank(examples, texts, sizes) if examples else None

    def prefix_key(self, question: Inquiry) -> tuple[int, ...]:
        return self._bank.places(_whole_text(question)) if self._bank else ()

    def fallback(self, question: Inquiry) -> Answer:
        return Answer({"answer": None, "evidence": None})

    def answers(self, question: Inquiry, model: Model) -> Iterator[Answer]:
        silence = self.fallback(question).output
        yield Answer(silence, {"method": "empty"})
        passages = split_passages(question.texts)
        if not (passages and question.question.strip()):
            return
        if len(passages) > _MOST_PASSAGES:
            model.marks.add(SHORTLISTED)
        asked, prompt_of = question.question, self._prompter(question)
        similarity = self._similarity(asked, passages)
        nearest = best_first(similarity)[:_MOST_PASSAGES]
        prompts = [prompt_of("catalog/states", passage=passages[at]) for at in nearest]
        worths = yes_log_odds(model, prompts) + similarity[nearest]
        details = {"margin": round(float(worths.max()) - _ANSWERS_ABOVE, 3)}
        if worths.max() <= _ANSWERS_ABOVE:
            yield Answer(silence, {"method": "abstained", **details})
            return
        evidence = passages[nearest[int(worths.argmax())]]
        quoted = {"answer": evidence, "evidence": evidence}
        yield Answer(quoted, {"method": "quoted", **details})
        prompt = prompt_of("catalog/answer", passage=evidence)
        answer = whole_sentences(model.generate(prompt, _ANSWER_TOKENS, stop=("\n",)).strip())
        if not answer:
            yield Answer(quoted, {"method": "quoted", **details}, UNUSABLE)
        elif lost_figures(answer, f"{asked} {evidence}") or not is_supported(
            model, self._templates, [{"text": evidence}], answer
        ):
            yield Answer(quoted, {"method": "quoted", **details}, (UNGROUNDED,))
        else:
            yield Answer(quoted | {"answer": answer}, {"method": "written", **details})

    def training_examples(self, question: Inquiry, reference: str) -> Iterator[TrainingExample]:
        """An answer's own passage says it. Of the others, that is not known."""
        passages = split_passages(question.texts)
        if not (passages and question.question.strip()):
            return
        asked, prompt_of = question.question, self._prompter(question)
        if reference:
            evidence = _answered(question, reference).passage
            yield yes_or_no(prompt_of("catalog/states", passage=evidence), True)
            yield TrainingExample(prompt_of("catalog/answer", passage=evidence), reference)
        else:
            nearest = passages[int(self._similarity(asked, passages).argmax())]
            yield yes_or_no(prompt_of("catalog/states", passage=nearest), False)

    def _similarity(self, question: str, passages: list[str]) -> Vector:
        usual = {"cosine": np.full(len(passages), _USUAL_COSINE)}
        signals = usual | relevance_signals(question, passages, self._encoders)
        return fuse(signals, _WEIGHTS, len(passages))

    def _prompter(self, inquiry: Inquiry) -> Callable[..., Prompt]:
        """Takes a template and a `passage`, and puts the nearest examples before them."""
        nearest = self._bank.nearest(_whole_text(inquiry)) if self._bank else []
        examples = [
            _answered(other, answer) for other, answer in nearest if split_passages(other.texts)
        ]
        return partial(self._templates.prompt, question=inquiry.question, examples=examples)


def _whole_text(inquiry: Inquiry) -> str:
    return "\n".join(texts_in(inquiry))


def _answered(inquiry: Inquiry, answer: str) -> AnsweredInquiry:
    wanted = stems_of(f"{inquiry.question} {answer}")
    passage = max(split_passages(inquiry.texts), key=lambda text: len(wanted & stems_of(text)))
    return AnsweredInquiry(inquiry.question, passage, answer)
