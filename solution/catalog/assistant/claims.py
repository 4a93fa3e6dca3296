"""Whether a sentence keeps to its sources' own words, for when the model cannot be asked to judge."""

import re
from collections.abc import Sequence

from solution.catalog.assistant.terms import stems
from solution.methods.words import FUNCTION_WORDS, words_of

# Words that claim nothing of a product or a shop.
_NEUTRAL = frozenset(
    """yes no not only too both while each one come comes made make makes hold holds take takes
    use uses feature features include includes offer offers cost costs price priced weigh weighs
    measure measures size sizes colour colours color colors capacity up about listing says good
    hi hello welcome thanks thank glad happy help find look looking anything else today bye
    goodbye sorry please let know ask""".split()
)
_NEGATION = re.compile(r"\b(?:not|no|never|without|cannot)\b(?!,)|n['’]t", re.I)
_VERDICT = re.compile(r"\W*(yes|no)\b", re.I)
_SILENCE = re.compile(
    r"(?:n['’]t|not|no) (?:\w+ )?(?:say|know|sure|mention|specif|state|list|information|given|provide)",
    re.I,
)


def claims_silence(sentence: str) -> bool:
    """Models say that a listing is silent where it is not, so the listing is shown instead."""
    return bool(_SILENCE.search(sentence))


def keeps_to(sentence: str, sources: Sequence[str], question: str) -> bool:
    """Its words are the sources', it negates only if they do, and its Yes or No is theirs too."""
    source = " ".join(sources)
    known = set(stems(source))
    if not _claimed(sentence) <= known:
        return False
    is_stated = _claimed(question) <= known
    if verdict := _VERDICT.match(sentence):
        return (
            is_stated
            and verdict[1].lower() == "yes"
            and not _NEGATION.search(f"{sentence} {source}")
        )
    return not _NEGATION.search(sentence) or bool(_NEGATION.search(source))


def _claimed(text: str) -> set[str]:
    words = (word for word in words_of(text) if word.isalpha())
    skipped = FUNCTION_WORDS | _NEUTRAL | {"first", "second", "third", "last", "ones", "number"}
    return set(stems(" ".join(word for word in words if word not in skipped)))
