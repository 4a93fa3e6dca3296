"""The model reads its own candidates: does each fit the profile, and answer the partner?

These are two questions, because the 3B model cannot tell the faults apart when asked once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from solution.engine.contract import EngineError, Prompt, Scoring
from solution.methods.encoder import Vector
from solution.methods.model import Model
from solution.methods.pace import UNVETTED, has_time_for, seconds_for, seconds_for_all
from solution.methods.pick import NoLabelError, likelihoods, yes_log_odds
from solution.persona.files import PersonaTurn
from solution.templates import Templates

OFF_TOPIC = "off_topic"
_OWN_LINES_SHOWN = 3
# Log-odds. The 3B model gave irrelevant replies -5 or less, and apt ones mostly above this.
_RESPONDS_FROM = -2.5
_LEAST_GAP = 1.0  # in log-odds, between a plain contradiction and a reply that fits
_SHORTLIST = 5
# Of log-odds, beside a candidate's log-probability a token. By logistic regression on the 3B
# model's candidates for training turns, which a model labelled.
_RESPONDS_WEIGHT, _CONTRADICTS_WEIGHT = 0.3, -0.8


@dataclass(frozen=True, slots=True)
class Verdict:
    fault: str | None = None
    merit: float = 0.0  # among the candidates that were vetted with it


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
    prompt: Prompt  # that the candidates were written for
    templates: Templates
    model: Model

    def seconds(self, replies: Sequence[str]) -> float:
        seconds = sum(seconds_for_all(self.model, asked) for asked in self._questions(replies))
        if len(replies) == 1:
            return seconds
        uncached = replace(
            self.prompt, messages=self.prompt.messages[-1:], prefill="".join(replies)
        )
        return seconds + seconds_for(self.model, uncached)

    def shortlist(self, replies: Sequence[str]) -> Sequence[str]:
        """The first few that there is time for, or only one where each is a call of its own."""
        in_one_call = self.model.capabilities.scoring in (Scoring.PACKED, Scoring.REREAD)
        replies = replies[: _SHORTLIST if in_one_call else 1]
        while replies and not has_time_for(self.model, self.seconds(replies)):
            replies = replies[:-1]
        return replies

    def verdicts(self, replies: Sequence[str]) -> dict[str, Verdict]:
        try:
            contradicts, responds = (
                yes_log_odds(self.model, asked) for asked in self._questions(replies)
            )
        except NoLabelError:
            self.model.marks.add(UNVETTED)
            return dict.fromkeys(replies, Verdict())
        if not self.turn.last_heard:
            responds = np.zeros(len(replies))
        merits = _RESPONDS_WEIGHT * responds + _CONTRADICTS_WEIGHT * contradicts
        faults = map(_fault, contradicts, responds)
        return dict(
            zip(replies, map(Verdict, faults, merits + self._fluency(replies)), strict=True)
        )

    def _fluency(self, replies: Sequence[str]) -> Vector:
        if len(replies) == 1:
            return np.zeros(1)
        [logprobs], tokens = likelihoods(self.model, [self.prompt], replies)
        return np.asarray(logprobs / tokens)

    def _questions(self, replies: Sequence[str]) -> list[list[Prompt]]:
        turn, prompt = self.turn, self.templates.prompt
        ours = {"persona": turn.persona, "said": turn.said_by("B")[-_OWN_LINES_SHOWN:]}
        return [
            [prompt("persona/contradicts", **ours, reply=reply) for reply in replies],
            [prompt("persona/responds", heard=turn.last_heard, reply=reply) for reply in replies],
        ]


def _fault(contradicts: float, responds: float) -> str | None:
    if contradicts > 0:
        return "contradicts"
    return OFF_TOPIC if responds < _RESPONDS_FROM else None
