"""The model reads its own candidates: does each fit the profile, and answer the partner?

These are two questions, because the 3B model cannot tell the faults apart when asked once.
"""

from dataclasses import dataclass

from solution.engine.contract import EngineError, Prompt
from solution.methods.model import Model
from solution.methods.pace import seconds_for
from solution.methods.pick import NoLabelError, yes_log_odds
from solution.persona.files import PersonaTurn
from solution.templates import Templates

OFF_TOPIC = "off_topic"
UNVETTED = "unvetted"
_OWN_LINES_SHOWN = 3
# Log-odds at which a reply is dropped. Nearer to zero, both models often fault a sound one.
_SURE = 2.5
_LEAST_GAP = 1.0  # in log-odds, between a plain contradiction and a reply that fits
# By logistic regression on the 3B model's candidates for training turns, which a model labelled.
_RESPONDS_WEIGHT, _CONTRADICTS_WEIGHT = 0.3, -0.8
_CLEAR = 0.5  # in log-odds, on both questions


@dataclass(frozen=True, slots=True)
class Verdict:
    """Log-odds. The defaults are those of a clear pass."""

    contradicts: float = -_CLEAR
    responds: float = _CLEAR

    @property
    def fault(self) -> str | None:
        if self.contradicts > _SURE:
            return "contradicts"
        return OFF_TOPIC if self.responds < -_SURE else None

    @property
    def is_clear(self) -> bool:
        return self.contradicts <= -_CLEAR and self.responds >= _CLEAR

    @property
    def merit(self) -> tuple[bool, float]:
        weighed = _RESPONDS_WEIGHT * self.responds + _CONTRADICTS_WEIGHT * self.contradicts
        return self.is_clear, weighed


def can_vet(templates: Templates, model: Model) -> bool:
    """A small model answers alike for any reply, and so drops good ones or none."""
    prompts = [
        templates.prompt("persona/contradicts", persona=[statement], said=[], reply=reply)
        for line in templates.lines("persona/vetting_checks")
        for statement, *replies in [line.split(" | ")]
        for reply in replies
    ]
    try:
        fitting, contradicting = yes_log_odds(model, prompts).reshape(-1, 2).T
    except EngineError:
        return True  # each turn then deals with its own failure
    return bool((contradicting - fitting).mean() >= _LEAST_GAP)


@dataclass(frozen=True)
class Vetting:
    turn: PersonaTurn
    templates: Templates
    model: Model

    def seconds(self, reply: str) -> float:
        return sum(seconds_for(self.model, prompt) for prompt in self._questions(reply))

    def verdict(self, reply: str) -> Verdict:
        try:
            return Verdict(*(yes_log_odds(self.model, [q])[0] for q in self._questions(reply)))
        except NoLabelError:
            self.model.marks.add(UNVETTED)
            return Verdict()

    def _questions(self, reply: str) -> list[Prompt]:
        turn, prompt = self.turn, self.templates.prompt
        ours = {"persona": turn.persona, "said": turn.said_by("B")[-_OWN_LINES_SHOWN:]}
        questions = [prompt("persona/contradicts", **ours, reply=reply)]
        if turn.last_heard:
            questions.append(prompt("persona/responds", heard=turn.last_heard, reply=reply))
        return questions
