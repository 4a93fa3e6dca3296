"""Picking the draft with the highest expected word F1."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from solution.methods.corpus import Corpus
from solution.methods.extract import sentences_of
from solution.methods.words import stems_of
from solution.methods.write import Draft, LikelyReply, distinct_drafts
from solution.persona.faults import fault_of
from solution.persona.files import Turn
from solution.persona.metrics import normalised_words, topics_of

# Weights of the mixture that stands in for the true reply, chosen on ConvAI2 training dialogues.
WEIGHTS = {"corpus": 0.7, "neighbours": 0.35, "model": 0.1, "persona": 0.15, "heard": 0.04}
_NEIGHBOURS = 40
_NEIGHBOURS_AS_DRAFTS = 20
_PRIOR_REPLIES = 3000
_USUAL_REPLY_WORDS = 11.0
_BEST_JOINED = 6
# Joining costs a little fluency, so a joined draft has to win by this much.
_JOINING_COST = 0.004
_SPEAKER = re.compile(
    r"^[\s\"*•-]*(?:(?:\d[.)](?!\d)|(?:person(?:a)? )?[AB]:|me:|you:|reply:)\s*)?", re.I
)


@dataclass(frozen=True, slots=True)
class Choice:
    draft: Draft
    expected_f1: float
    rejected: dict[str, int]


class Chooser:
    def __init__(self, corpus: Corpus | None) -> None:
        self._corpus = corpus
        self._prior = LikelyReply()
        if corpus:
            replies = [normalised_words(pair.reply) for pair in corpus.sample(_PRIOR_REPLIES)]
            self._prior.add(replies, WEIGHTS["corpus"])

    def choose(self, turn: Turn, written: Sequence[str], spare: Sequence[Draft]) -> Choice | None:
        """None if every draft has a fault. `spare` drafts are for when the model has none to give."""
        neighbours = (
            [pair.reply for pair in self._corpus.search(turn.last_heard, _NEIGHBOURS)]
            if self._corpus
            else []
        )
        likely = self._likely_reply(turn, written, neighbours)
        lengths = [_USUAL_REPLY_WORDS, *(len(normalised_words(u.text)) for u in turn.dialogue)]
        length = sum(lengths) / len(lengths)

        def worth(draft: Draft) -> float:
            return likely.expected_f1(normalised_words(draft.text), length) - _JOINING_COST * (
                "+" in draft.source
            )

        drafts = [Draft(text, "model") for reply in written for text in _openings(tidy(reply))]
        drafts += [Draft(tidy(reply), "corpus") for reply in neighbours[:_NEIGHBOURS_AS_DRAFTS]]
        faults = {draft: fault_of(draft, turn) for draft in distinct_drafts(drafts)}
        sound = [draft for draft, fault in faults.items() if fault is None]
        if not any(draft.source == "model" for draft in sound):
            sound += [draft for draft in spare if fault_of(draft, turn) is None]
        sound.sort(key=worth, reverse=True)
        sound += [draft for draft in _joined(sound, turn) if fault_of(draft, turn) is None]
        if not sound:
            return None
        best = max(sound, key=worth)
        return Choice(best, round(worth(best), 4), dict(Counter(filter(None, faults.values()))))

    def _likely_reply(
        self, turn: Turn, written: Sequence[str], neighbours: Sequence[str]
    ) -> LikelyReply:
        likely = self._prior.copy()
        absent = 0.0 if self._corpus else WEIGHTS["corpus"] + WEIGHTS["neighbours"]
        likely.add([normalised_words(text) for text in neighbours], WEIGHTS["neighbours"])
        likely.add([normalised_words(text) for text in written], WEIGHTS["model"] + absent)
        likely.add([normalised_words(text) for text in turn.persona], WEIGHTS["persona"])
        likely.add(
            [[word for word in normalised_words(turn.last_heard) if stems_of(word)]],
            WEIGHTS["heard"],
        )
        return likely


def tidy(text: str) -> str:
    """A sentence as people write it: ConvAI2 is in lower case, with spaces before its punctuation."""
    text = " ".join(_SPEAKER.sub("", text).strip().strip('"').replace("’", "'").split())
    text = re.sub(r"\bi\b", "I", re.sub(r" ([.,!?;:])", r"\1", text))
    return re.sub(r"(^|[.!?] )([a-z])", lambda found: found[1] + found[2].upper(), text)


def _openings(text: str) -> list[str]:
    """A draft's first sentence, its first two, and so on; never one that its token cap cut off."""
    sentences = sentences_of(text)
    if sentences and not sentences[-1].endswith((".", "!", "?")):
        is_cut = len(sentences) > 1 or len(text.split()) > 16
        sentences = sentences[:-1] if is_cut else [sentences[0].rstrip(",;:") + "."]
    return [" ".join(sentences[:count]) for count in range(1, len(sentences) + 1)]


def _joined(best_first: Sequence[Draft], turn: Turn) -> list[Draft]:
    """A statement from one draft, then a question from another that brings in no stray topic."""
    statements = [
        draft for draft in best_first if "?" not in draft.text and draft.text.endswith((".", "!"))
    ]
    questions = distinct_drafts(
        Draft(sentence, draft.source)
        for draft in best_first
        for sentence in sentences_of(draft.text)
        if sentence.endswith("?")
    )
    return [
        Draft(f"{statement.text} {question.text}", f"{statement.source}+{question.source}")
        for statement in statements[:_BEST_JOINED]
        for question in questions[:_BEST_JOINED]
        if topics_of(question.text) <= topics_of(f"{statement.text} {turn.last_heard}")
    ]
