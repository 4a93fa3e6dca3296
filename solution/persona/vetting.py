"""The model reads its own candidate: does it fit the profile, and answer the partner?

These are two questions, because the 3B model cannot tell the faults apart when asked once.
"""

from collections.abc import Sequence

from solution.engine.contract import EngineError, Prompt
from solution.methods.model import Model
from solution.methods.pacing import UNVETTED
from solution.methods.pick import NoLabelError, yes_log_odds
from solution.persona.files import Turn
from solution.templates import Templates

OFF_TOPIC = "off_topic"
_OWN_LINES_SHOWN = 3
# Log-odds. The 3B model gave irrelevant replies -5 or less, and apt ones mostly above this.
_RESPONDS_FROM = -2.5
_LEAST_GAP = 1.0  # in log-odds, between a plain contradiction and a reply that fits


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


def vetting_prompts(reply: str, turn: Turn, templates: Templates) -> list[Prompt]:
    said = turn.said_by("B")[-_OWN_LINES_SHOWN:]
    return [
        templates.prompt("persona/contradicts", persona=turn.persona, said=said, reply=reply),
        templates.prompt("persona/responds", heard=turn.last_heard, reply=reply),
    ]


def verdict_on(prompts: Sequence[Prompt], turn: Turn, model: Model) -> str | None:
    """What is wrong with the reply, if anything."""
    try:
        contradicts, responds = yes_log_odds(model, prompts)
    except NoLabelError:
        model.marks.add(UNVETTED)
        return None
    if contradicts > 0:
        return "contradicts"
    return OFF_TOPIC if turn.last_heard and responds < _RESPONDS_FROM else None
