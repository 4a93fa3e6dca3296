"""Why a candidate must not be said, as far as its words show. Its meaning is for the model to judge."""

import re
from collections.abc import Sequence

from solution.methods.generate import Candidate, says_again
from solution.methods.sentences import sentences_of
from solution.methods.words import words_of
from solution.persona.files import PersonaTurn
from solution.persona.metrics import topics_of

_ASSISTANT = re.compile(
    r"\b(?:an? ai\b|language model|assistant|chat ?bot|artificial|how (?:can|may) i (?:help|assist)|"
    r"(?:here|happy|glad) to (?:help|assist)|assist you|help you with|feel free to|let me know if|"
    r"personal (?:experiences|opinions|preferences)|i apologi[sz]e|my persona|responding to your|role-?play as)|[*#<>{}\[\]_]|https?:",
    re.I,
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|mine|me|we|our|im)\b", re.I)
_FEWEST_WORDS = 3
_RECITED_WORDS = 5


def fault_of(candidate: Candidate, turn: PersonaTurn, instruction: str = "") -> str | None:
    words = words_of(candidate.text)
    triples = _runs(words, 3)
    if len(words) < _FEWEST_WORDS or len(set(triples)) < len(triples) or "\ufffd" in candidate.text:
        return "unnatural"
    if _ASSISTANT.search(candidate.text) and not _ASSISTANT.search(" ".join(turn.persona)):
        return "assistant"
    # Small models sometimes say their instruction back, in the first person.
    if set(_runs(words_of(instruction), _RECITED_WORDS)) & set(_runs(words, _RECITED_WORDS)):
        return "recites"
    if says_again(candidate.text, turn.said_by("B")):
        return "repeats"
    if says_again(candidate.text, turn.said_by("A")):
        return "echoes"
    is_borrowed = candidate.source == "corpus"
    return "ungrounded" if is_borrowed and _is_from_another_life(candidate.text, turn) else None


def _runs(words: Sequence[str], length: int) -> list[tuple[str, ...]]:
    return [tuple(words[at : at + length]) for at in range(len(words) - length + 1)]


def _is_from_another_life(text: str, turn: PersonaTurn) -> bool:
    """A retrieved reply may claim nothing of its speaker, and bring in no topic of its own."""
    claims = any(
        _FIRST_PERSON.search(sentence) and not sentence.endswith("?") and topics_of(sentence)
        for sentence in sentences_of(text)
    )
    return claims or not topics_of(text) <= topics_of(turn.last_heard)
