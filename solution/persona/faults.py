"""Why a draft must not be said."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from solution.methods.extract import sentences_of
from solution.methods.words import f1_of_counts, share_of, words_of
from solution.methods.write import Draft
from solution.persona.files import Turn
from solution.persona.metrics import normalised_words, topics_of

Claims = list[tuple[set[str], bool]]  # each clause's topics, and whether it denies them
Slots = dict[tuple[int, str], set[str]]

_ASSISTANT = re.compile(
    r"\b(?:an? ai\b|language model|assistant|chat ?bot|artificial|how (?:can|may) i (?:help|assist)|"
    r"(?:here|happy|glad) to (?:help|assist)|assist you|help you with|feel free to|let me know if|"
    r"personal (?:experiences|opinions|preferences)|i apologi[sz]e|my persona|responding to your|role-?play as)|[*#<>{}\[\]_]|https?:",
    re.I,
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|mine|me|we|our|im)\b", re.I)
_NEGATIVE = re.compile(r"\b(?:not|never|no(?! ?[,.!])|hate|dislike|cannot|dont)\b|n['’]t\b", re.I)
_CLAUSE = re.compile(r",|\b(?:but|and|because|so|though)\b", re.I)
_SLOTS = [
    re.compile(pattern, re.I)
    for pattern in (
        r"\b(?:i am|i['’]m|im) (?:an? |only |almost )?(?P<value>\d{1,2})\b(?! ?(?:f(?:ee|oo)?t|'))",
        r"\bmy name(?: is|['’]s) (?P<value>\w+)",
        r"\bmy favou?rite (?P<key>\w+) is (?P<value>[\w ]+)",
        r"\bi live in (?P<value>[\w ]+)",
        r"\b(?:i am|i['’]m) from (?P<value>[\w ]+)",
        r"\bi have (?P<value>\d+|one|two|three|four|five|six) (?P<key>\w{3})",
        r"\b(?:i work as|my job is|i am|i['’]m) an? (?P<value>(?:\w+ )?\w+(?:er|or|ist|ian|ant|urse|ect|hef|ent))\b",
    )
]
_NUMBERS = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5", "six": "6"}
_TOO_ALIKE = 0.7
_FEWEST_WORDS = 3
_RECITED_WORDS = 5
# Every draft of a turn is held against the same texts, which are read once.
_remembered = lru_cache(maxsize=64)


def fault_of(draft: Draft, turn: Turn) -> str | None:
    words = words_of(draft.text)
    triples = _runs(words, 3)
    if len(words) < _FEWEST_WORDS or len(set(triples)) < len(triples) or "\ufffd" in draft.text:
        return "unnatural"
    if _ASSISTANT.search(draft.text) and not _ASSISTANT.search(" ".join(turn.persona)):
        return "assistant"
    if _says_again(draft.text, tuple(turn.said_by("B"))):
        return "repeats"
    if _says_again(draft.text, tuple(turn.said_by("A"))):
        return "echoes"
    if _contradicts(draft.text, (*turn.persona, *turn.said_by("B"))):
        return "contradicts"
    return (
        "ungrounded"
        if draft.source == "corpus" and _is_from_another_life(draft.text, turn)
        else None
    )


def recites(text: str, instruction: str) -> bool:
    """Small models sometimes say their instruction back, in the first person."""
    told = set(_runs(words_of(instruction), _RECITED_WORDS))
    return not told.isdisjoint(_runs(words_of(text), _RECITED_WORDS))


def _runs(words: Sequence[str], length: int) -> list[tuple[str, ...]]:
    return [tuple(words[at : at + length]) for at in range(len(words) - length + 1)]


def self_disclosures(utterances: Sequence[str]) -> list[str]:
    """The sentences in which a speaker says something about themselves."""
    sentences = (sentence for text in utterances for sentence in sentences_of(text))
    return [
        s for s in sentences if _FIRST_PERSON.search(s) and not s.endswith("?") and topics_of(s)
    ]


@_remembered
def _said(utterances: tuple[str, ...]) -> tuple[set[tuple[str, ...]], list[Counter[str]]]:
    """The words of each sentence, and the word counts of each utterance."""
    sentences = {tuple(words_of(s)) for text in utterances for s in sentences_of(text)}
    return sentences, [Counter(normalised_words(text)) for text in utterances]


def _says_again(text: str, earlier: tuple[str, ...]) -> bool:
    said, utterances = _said(earlier)
    counts = Counter(normalised_words(text))
    sentences = (tuple(words_of(sentence)) for sentence in sentences_of(text))
    return any(len(words) > 3 and words in said for words in sentences) or any(
        f1_of_counts(counts, utterance) >= _TOO_ALIKE for utterance in utterances
    )


@_remembered
def _stated(texts: tuple[str, ...]) -> tuple[Claims, Slots]:
    return _claims(texts), _slots(" . ".join(texts))


def _contradicts(text: str, known: tuple[str, ...]) -> bool:
    facts, known_slots = _stated(known)
    for topics, negative in _claims([text]):
        for known_topics, known_negative in facts:
            if negative != known_negative and share_of(topics, known_topics) > 0.5:
                return True
    return any(
        slot in known_slots and not value & known_slots[slot]
        for slot, value in _slots(text).items()
    )


def _claims(texts: Sequence[str]) -> Claims:
    clauses = (clause for sentence in self_disclosures(texts) for clause in _CLAUSE.split(sentence))
    return [
        (topics_of(_NEGATIVE.sub(" ", clause)), bool(_NEGATIVE.search(clause)))
        for clause in clauses
    ]


def _slots(text: str) -> Slots:
    slots: Slots = {}
    for number, pattern in enumerate(_SLOTS):
        for found in pattern.finditer(text.lower()):
            value = _NUMBERS.get(found["value"], found["value"])
            slots.setdefault((number, found.groupdict().get("key", "")), set()).update(
                topics_of(value)
            )
    return slots


def _is_from_another_life(text: str, turn: Turn) -> bool:
    """A retrieved reply may speak only of our persona, or of what the partner has just said."""
    ours = topics_of(" ".join(turn.persona))
    claimed = topics_of(" ".join(self_disclosures([text])))
    return not claimed <= ours or not topics_of(text) <= ours | topics_of(turn.last_heard)
