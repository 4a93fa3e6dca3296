"""A shopper's question, answered from a text or not at all. The evidence is picked, and so is a quotation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from solution.methods.encoder import EncoderPair
from solution.methods.model import SHORTLISTED, Model
from solution.methods.pick import best_first, label_logprobs, yes_log_odds
from solution.methods.translation import lost_figures
from solution.methods.words import share_of, stems_of
from solution.methods.write import whole_sentences
from solution.runs.family import UNUSABLE, Answer, Answerer
from solution.templates import Templates

# The log-odds of "the text says" above which it is answered, chosen on ePQA's training rows.
ANSWERS_ABOVE = 0.0
_MOST_PASSAGES = 9
_MOST_ENCODED = 60
_ANSWER_TOKENS = 48
_BETWEEN_PARTS = re.compile(r"\s*(?:\n|<br\s*/?>|\s\|\s)\s*")
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_LONGEST_PART = 300


@dataclass(frozen=True, slots=True)
class Inquiry:
    question: str
    texts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class WorkedInquiry:
    question: str
    passages: list[str]
    answer: str = ""
    passage: int = 0  # from 1


class QuestionAnswerer(Answerer[Inquiry]):
    def __init__(
        self,
        templates: Templates,
        encoders: EncoderPair | None,
        examples: Sequence[tuple[Inquiry, str]] = (),
    ) -> None:
        self._templates, self._encoders = templates, encoders
        self._examples = [self._worked(*example) for example in examples]

    def last_resort(self, question: Inquiry) -> Answer:
        return Answer({"answer": None, "evidence": None})

    def answers(self, question: Inquiry, model: Model) -> Iterator[Answer]:
        silence = self.last_resort(question).output
        yield Answer(silence, {"method": "empty"})
        passages = passages_of(question.texts)
        if not (passages and question.question.strip()):
            return
        if len(passages) > _MOST_PASSAGES:
            model.marks.add(SHORTLISTED)
        passages = self._nearest(question.question, passages)
        ask = partial(
            self._templates.prompt,
            "catalog/answer",
            inquiry=WorkedInquiry(question.question, passages),
            examples=self._examples,
        )
        log_odds = float(yes_log_odds(model, [ask(step="stated", passage=None)])[0])
        details = {"log_odds": round(log_odds, 3)}
        if log_odds <= ANSWERS_ABOVE:
            yield Answer(silence, {"method": "abstained", **details})
            return
        labels = [str(number) for number in range(1, len(passages) + 1)]
        picked = int(label_logprobs(model, ask(step="passage", passage=None), labels).argmax())
        quoted = {"answer": passages[picked], "evidence": passages[picked]}
        yield Answer(quoted, {"method": "quoted", **details})
        written = model.write(ask(step="answer", passage=picked + 1), _ANSWER_TOKENS, stop=("\n",))
        answer = whole_sentences(written.strip().removeprefix("Answer:").strip())
        if answer and not lost_figures(answer, " ".join([question.question, *passages])):
            yield Answer(quoted | {"answer": answer}, {"method": "written", **details})
        else:
            yield Answer(quoted, {"method": "quoted", **details}, UNUSABLE)

    def _nearest(self, question: str, passages: list[str]) -> list[str]:
        """In the order of the text."""
        if len(passages) <= _MOST_PASSAGES:
            return passages
        asked = stems_of(question)
        near = np.array([share_of(asked, stems_of(passage)) for passage in passages])
        if self._encoders:
            encoded = best_first(near)[:_MOST_ENCODED]
            texts = [passages[at] for at in encoded]
            near[encoded] += 1 + self._encoders.for_texts([question]).cosines([question], texts)[0]
        return [passages[at] for at in sorted(best_first(near)[:_MOST_PASSAGES])]

    def _worked(self, inquiry: Inquiry, answer: str) -> WorkedInquiry:
        passages = self._nearest(f"{inquiry.question} {answer}", passages_of(inquiry.texts))
        shared = [len(stems_of(answer) & stems_of(passage)) for passage in passages] or [0]
        return WorkedInquiry(inquiry.question, passages, answer, int(np.argmax(shared)) + 1)


def passages_of(texts: Sequence[str]) -> list[str]:
    """Lines and the like, and the sentences of long ones. Each is a part of a text as it stands."""
    parts = (part for text in texts for part in _BETWEEN_PARTS.split(text))
    pieces = (
        piece.strip()
        for part in parts
        for piece in (_BETWEEN_SENTENCES.split(part) if len(part) > _LONGEST_PART else [part])
    )
    return list(dict.fromkeys(filter(None, pieces)))
