"""How well a text answers a search, from 0 to 1. Each text is scored alone, so any number compare."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from solution.engine.contract import Prompt
from solution.methods.encoder import EncoderPair
from solution.methods.model import Model
from solution.methods.pick import yes_log_odds
from solution.methods.relevance import relevance_signals
from solution.runs.family import FALLBACK, Answer, Answerer
from solution.runs.training_rows import TrainingExample, yes_or_no
from solution.tables.categorize.categorizer import can_pick
from solution.templates import Templates

# Each signal's usual value and spread on ESCI, which put a fallback's score on the model's scale.
_SCALES = {"model": (-4.22, 5.0), "cosine": (0.23, 0.57), "words": (0.18, 1.36)}
_TIE_BREAK = 0.001  # a fitted mix with similarity ranked worse than the model alone
_CHARACTERS = 1200


@dataclass(frozen=True, slots=True)
class Match:
    query: str
    text: str


class Ranker(Answerer[Match]):
    def __init__(
        self,
        templates: Templates,
        encoders: EncoderPair | None,
        examples: Sequence[tuple[Match, bool]] = (),
    ) -> None:
        self._templates, self._encoders, self._examples = templates, encoders, examples
        self._judges = True

    def prepare(self, model: Model) -> None:
        self._judges = can_pick(self._templates, model, instead="similarity alone ranks texts")

    def fallback(self, question: Match) -> Answer:
        return Answer(0.0)

    def answers(self, question: Match, model: Model) -> Iterator[Answer]:
        if not (question.text.strip() and question.query.strip()):
            yield Answer(0.0, {"method": "empty"})
            return
        query, text = question.query[:_CHARACTERS], question.text[:_CHARACTERS]
        found = relevance_signals(query, [text], self._encoders)
        signals = {name: float(values[0]) for name, values in found.items()}
        similarity = _scaled(signals, "cosine" if self._encoders else "words")
        if not self._judges:
            yield replace(_answer(similarity, signals, "likeness"), marks=(FALLBACK,))
            return
        yield _answer(similarity, signals, "likeness")
        signals["model"] = float(yes_log_odds(model, [self._prompt(question)])[0])
        yield _answer(_scaled(signals, "model") + _TIE_BREAK * similarity, signals, "judged")

    def training_examples(self, question: Match, reference: bool) -> Iterator[TrainingExample]:
        if question.text.strip() and question.query.strip():
            yield yes_or_no(self._prompt(question), reference)

    def _prompt(self, match: Match) -> Prompt:
        return self._templates.prompt("catalog/rank", match=match, examples=self._examples)


def _scaled(signals: dict[str, float], name: str) -> float:
    usual, spread = _SCALES[name]
    return (signals[name] - usual) / spread


def _answer(logit: float, signals: dict[str, float], method: str) -> Answer:
    shown = {name: round(value, 3) for name, value in signals.items()}
    return Answer(round(1 / (1 + math.exp(-logit)), 6), {"method": method, "signals": shown})
