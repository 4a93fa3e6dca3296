"""As much of a turn as can be weighed in time: about ten times the challenge's largest."""

from collections.abc import Sequence
from itertools import accumulate

from solution.engine.prompting.shortening import cut_middle
from solution.engine.surrogates import without_surrogates
from solution.persona.files import PersonaTurn, Utterance
from solution.persona.metrics import topics_of

_STATEMENTS, _STATEMENT_CHARACTERS, _PERSONA_CHARACTERS = 200, 1_000, 10_000
_UTTERANCES, _UTTERANCE_CHARACTERS, _DIALOGUE_CHARACTERS = 130, 10_000, 50_000


def within_limits(given: PersonaTurn) -> PersonaTurn:
    """The latest utterances, and the statements nearest to the last one heard. Usually all of them."""
    turn = without_surrogates(given)
    latest = turn.dialogue[::-1][:_UTTERANCES]
    texts = [cut_middle(utterance.text, _UTTERANCE_CHARACTERS) for utterance in latest]
    dialogue = [
        Utterance(persona_id=utterance.persona_id, text=text)
        for utterance, text in zip(latest, _fitting(texts, _DIALOGUE_CHARACTERS), strict=False)
    ]
    shorter = turn.model_copy(update={"dialogue": dialogue[::-1]})
    persona = [cut_middle(statement, _STATEMENT_CHARACTERS) for statement in turn.persona]
    if len(persona) > _STATEMENTS or sum(map(len, persona)) > _PERSONA_CHARACTERS:
        nearest = nearest_statements(persona, shorter.last_heard)
        persona = _fitting(nearest[:_STATEMENTS], _PERSONA_CHARACTERS)
    shorter.persona = persona
    return given if shorter == given else shorter


def nearest_statements(persona: Sequence[str], heard: str) -> list[str]:
    topics = topics_of(heard)
    return sorted(persona, key=lambda statement: -len(topics_of(statement) & topics))


def _fitting(texts: Sequence[str], characters: int) -> list[str]:
    totals = accumulate(map(len, texts))
    return [text for text, total in zip(texts, totals, strict=True) if total <= characters]
