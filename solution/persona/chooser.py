"""Candidates that are fit to say, in order of their expected word F1.

Letting one end in another's question added 0.003 to F1, and made more replies unacceptable.
"""

import re
from collections.abc import Sequence

import numpy as np

from solution.methods.corpus import Corpus
from solution.methods.generate import Candidate, LikelyReply
from solution.methods.pick import best_first
from solution.methods.sentences import sentences_of
from solution.methods.words import stems_of, words_of
from solution.persona.files import PersonaTurn
from solution.persona.metrics import normalised_words

# Weights of the mixture that stands in for the true reply, chosen on ConvAI2 training dialogues.
WEIGHTS = {"corpus": 0.7, "neighbours": 0.35, "model": 0.1, "persona": 0.15, "heard": 0.04}
_NEIGHBOURS = 40
_PRIOR_REPLIES = 3000
_USUAL_REPLY_WORDS = 11.0
_LONGEST_WITHOUT_A_STOP = 16
_SPEAKER = re.compile(
    r"^[\s\"*•-]*(?:(?:\d[.)](?!\d)|(?:person(?:a)? )?[AB]:|me:|you:|reply:)\s*)?", re.I
)


class Chooser:
    def __init__(self, corpus: Corpus | None) -> None:
        self._corpus = corpus
        self._prior = LikelyReply()
        if corpus:
            replies = [normalised_words(pair.reply) for pair in corpus.sample(_PRIOR_REPLIES)]
            self._prior.add(replies, WEIGHTS["corpus"])

    def neighbours(self, turn: PersonaTurn) -> list[str]:
        """The corpus's replies to lines like the partner's last."""
        pairs = self._corpus.search(turn.last_heard, _NEIGHBOURS) if self._corpus else []
        return [pair.reply for pair in pairs]

    def ranked(self, turn: PersonaTurn, candidates: Sequence[Candidate]) -> dict[Candidate, float]:
        likely = self._prior.copy()
        absent = 0.0 if self._corpus else WEIGHTS["corpus"] + WEIGHTS["neighbours"]
        likely.add(list(map(normalised_words, self.neighbours(turn))), WEIGHTS["neighbours"])
        written = [
            normalised_words(candidate.text)
            for candidate in candidates
            if candidate.source == "model"
        ]
        likely.add(written, WEIGHTS["model"] + absent)
        likely.add(list(map(normalised_words, turn.persona)), WEIGHTS["persona"])
        heard = [word for word in normalised_words(turn.last_heard) if stems_of(word)]
        likely.add([heard], WEIGHTS["heard"])

        lengths = [_USUAL_REPLY_WORDS, *(len(normalised_words(u.text)) for u in turn.dialogue)]
        length = sum(lengths) / len(lengths)
        worths = [
            likely.expected_f1(normalised_words(candidate.text), length) for candidate in candidates
        ]
        return {candidates[at]: round(worths[at], 4) for at in best_first(np.array(worths))}


def tidy(text: str) -> str:
    """A sentence as people write it: ConvAI2 is in lower case, with spaces before its punctuation."""
    text = " ".join(_SPEAKER.sub("", text).strip().strip('"').replace("’", "'").split())
    text = re.sub(r"\bi\b", "I", re.sub(r" ([.,!?;:])", r"\1", text))
    return re.sub(r"(^|[.!?] )([a-z])", lambda found: found[1] + found[2].upper(), text)


def without_own_name(written: str, persona: Sequence[str]) -> str:
    """A model that was told its name may open with it, as in a script."""
    name, colon, said = written.partition(": ")
    is_name = colon and name.istitle() and any(name.lower() in words_of(s) for s in persona)
    return said if is_name else written


def finished(written: str) -> str:
    """Without what a token cap cut off, which may be all of it."""
    sentences = sentences_of(text := tidy(written))
    if sentences and not sentences[-1].endswith((".", "!", "?")):
        is_cut = len(sentences) > 1 or len(text.split()) > _LONGEST_WITHOUT_A_STOP
        sentences = sentences[:-1] if is_cut else [sentences[0].rstrip(",;:") + "."]
    return " ".join(sentences)
