"""How well a text answers a search, from 0 to 1. Each text is scored alone, so any number compare."""

import math
from collections.abc import Iterator, Mapping, Sequence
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
        *,
        is_tuned: bool = False,
    ) -> None:
        self._templates, self._encoders, self._examples = templates, encoders, examples
        self._judges, self._is_tuned = True, is_tuned

    def prepare(self, model: Model) -> None:
        if not self._is_tuned:  # an adapter may have learnt this job and no other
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
        if not self._judges:
            yield replace(_answer(signals), marks=(FALLBACK,))
            return
        yield _answer(signals)
        signals["model"] = float(yes_log_odds(model, [self._prompt(question)])[0])
        yield _answer(signals)

    def training_examples(self, question: Match, reference: bool) -> Iterator[TrainingExample]:
        if question.text.strip() and question.query.strip():
            yield yes_or_no(self._prompt(question), reference)

    def _prompt(self, match: Match) -> Prompt:
        return self._templates.prompt("catalog/rank", match=match, examples=self._examples)


def score_of(signals: Mapping[str, float]) -> float:
    scaled = {name: (signals[name] - m) / s for name, (m, s) in _SCALES.items() if name in signals}
    similarity = scaled.get("cosine", scaled.get("words", 0.0))
    logit = scaled["model"] + _TIE_BREAK * similarity if "model" in scaled else similarity
    return round(1 / (1 + math.exp(-logit)), 6)


def _answer(signals: Mapping[str, float]) -> Answer:
    shown = {name: round(value, 3) for name, value in signals.items()}
    method = "judged" if "model" in signals else "likeness"
    return Answer(score_of(shown), {"method": method, "signals": shown})
