"""Signals of which candidate is the true reply, none of which needs the language model."""

import re
from collections.abc import Sequence

import numpy as np

from solution.engine.contract import Deadline, EngineTimeoutError
from solution.methods.corpus import Corpus
from solution.methods.encoder import Encoder, Vector
from solution.methods.fusion import Signals
from solution.multiturn.ngram_stats import NgramStats

_NEIGHBOURS = 30
_NEIGHBOURS_OF_A_CANDIDATE = 10
_CHARACTERS = 300
_WHITENING_REPLIES = 2000
# About 230 lines of chat, which the encoder reads in a few seconds on one core.
_SHORTLIST_CHARACTERS = 3500
_CHARACTERS_A_CANDIDATE = 4  # what even an empty one costs
_PUNCTUATION = re.compile(r"[^\w]")


class MatchingSignals:
    def __init__(self, corpus: Corpus | None, encoder: Encoder | None) -> None:
        self._corpus, self._encoder = corpus, encoder
        pairs = corpus.sample() if corpus else []
        self._ngram_stats = {length: NgramStats(pairs, length) for length in (1, 2)}
        self._centre: Vector | None = None
        if encoder and len(pairs) >= _WHITENING_REPLIES:
            # Chat fills a narrow cone of the encoder's space, and spreading it out sharpens cosines.
            vectors = encoder.embed([pair.reply for pair in pairs[:_WHITENING_REPLIES]])
            spreads, axes = np.linalg.eigh(np.cov(vectors.T))
            self._centre, self._whitening = (
                vectors.mean(axis=0),
                axes / np.sqrt(spreads + 0.1 * spreads.mean()),
            )

    def overlap(self, context: Sequence[str], candidates: Sequence[str]) -> Vector:
        """Characters shared with the context: a rough order, quick for any number of candidates."""
        said, texts = "".join(context)[-_CHARACTERS:], [text[:_CHARACTERS] for text in candidates]
        return np.asarray(sum(s.cosines([said], texts)[0] for s in self._ngram_stats.values()))

    def signals(
        self, context: Sequence[str], candidates: Sequence[str], deadline: Deadline | None = None
    ) -> Signals:
        candidates = [text[:_CHARACTERS] for text in candidates]
        # The last utterance is the partner's, and the one before it the replier's own.
        parts = {
            "query": context[-1][:_CHARACTERS],
            "own": "".join(context[-2::-2])[:_CHARACTERS],
            "previous": context[-2][:_CHARACTERS] if len(context) > 1 else "",
            "context": "".join(context)[-_CHARACTERS:],
        }
        signals = self._style(context, candidates)
        similarity = {
            f"{length}_grams": stats.cosines(list(parts.values()), candidates)
            for length, stats in self._ngram_stats.items()
        }
        if self._encoder:
            similarity["encoder"] = self._encoder.cosines(
                list(parts.values()), candidates, deadline
            )
        if self._encoder and self._centre is not None:
            vectors = self._encoder.embed([*parts.values(), *candidates], deadline)
            white = (vectors - self._centre) @ self._whitening
            white /= np.linalg.norm(white, axis=1, keepdims=True)
            similarity["whitened"] = white[: len(parts)] @ white[len(parts) :].T
            signals["blandness"] = vectors[len(parts) :] @ self._centre
        signals["any_shared_pair"] = np.sqrt(similarity["2_grams"][-1])
        for kind, rows in similarity.items():
            signals |= {
                f"{kind}_{part}": row * bool(parts[part])
                for part, row in zip(parts, rows, strict=True)
            }
        signals["encoder_best"] = (
            similarity["encoder"].max(axis=0) if self._encoder else np.zeros(len(candidates))
        )
        if self._corpus:
            for stats in self._ngram_stats.values():
                signals |= stats.signals(parts["query"], parts["context"], candidates)
            signals |= self._precedents(self._corpus, parts["query"], candidates, deadline)
        return signals

    def _style(self, context: Sequence[str], candidates: Sequence[str]) -> Signals:
        """People keep to their own length of message and their own punctuation."""
        own = context[-2::-2]
        lengths = np.log1p([len(text) for text in candidates])
        marks = [set(_PUNCTUATION.findall(text)) for text in candidates]
        signals = {
            "length": lengths,
            "repeats": np.array([text in context for text in candidates], dtype=float),
        }
        for name, said in (("own", own), ("partner", context[::-2])):
            if said:
                used = set(_PUNCTUATION.findall("".join(said)))
                endings = [_ending(text) for text in said]
                signals[f"length_gap_{name}"] = np.abs(
                    lengths - np.log1p([len(text) for text in said]).mean()
                )
                signals[f"new_marks_{name}"] = np.array(
                    [len(found - used) for found in marks], dtype=float
                )
                signals[f"same_marks_{name}"] = np.array(
                    [len(found & used - {"，"}) for found in marks], dtype=float
                )
                signals[f"same_ending_{name}"] = np.array(
                    [endings.count(_ending(t)) / len(said) for t in candidates]
                )
        return signals

    def _precedents(
        self, corpus: Corpus, query: str, candidates: Sequence[str], deadline: Deadline | None
    ) -> Signals:
        """What was said to prompts like this one, and what prompts led to replies like these."""
        replies = [pair.reply for pair in corpus.search(query, _NEIGHBOURS)] or [""]
        prompts = []
        for text in candidates:
            if deadline and deadline.passed:
                raise EngineTimeoutError("the corpus could not be searched by the deadline")
            pairs = corpus.search(text, _NEIGHBOURS_OF_A_CANDIDATE, field="reply")
            prompts.append("".join(pair.prompt for pair in pairs))
        return {
            "like_a_precedent": self._ngram_stats[2].cosines(replies, candidates).max(axis=0),
            "prompted_alike": self._ngram_stats[1].cosines([query], prompts)[0],
        }


def shortlist(candidates: Sequence[str], best_first: Sequence[int]) -> list[int]:
    """The places of the best candidates that `signals` has time for, which is usually all."""
    costs = [len(candidates[at][:_CHARACTERS]) + _CHARACTERS_A_CANDIDATE for at in best_first]
    return sorted(best_first[: int(np.sum(np.cumsum(costs) <= _SHORTLIST_CHARACTERS))])


def _ending(text: str) -> str:
    return text[-1:] if _PUNCTUATION.match(text[-1:]) else ""
