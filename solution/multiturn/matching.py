"""Signals of which candidate is the true reply, none of which needs the language model."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from solution.methods.corpus import Corpus
from solution.methods.encoder import Encoder, Vector
from solution.methods.fusion import Signals

_NEIGHBOURS = 30
_NEIGHBOURS_OF_A_CANDIDATE = 10
_CHARACTERS = 300
_WHITENING_REPLIES = 2000
_HASHED_FEATURES = 1 << 18
_PUNCTUATION = re.compile(r"[^\w]")
# Added to both the seen and the expected count of a pair of characters, so rare pairs say little.
_SMOOTHING = 3.0


class Matcher:
    def __init__(self, corpus: Corpus | None, encoder: Encoder | None) -> None:
        from sklearn.feature_extraction.text import HashingVectorizer

        self._corpus, self._encoder = corpus, encoder
        self._hashers = [
            HashingVectorizer(
                analyzer="char",
                ngram_range=(n, n),
                n_features=_HASHED_FEATURES,
                binary=True,
                norm=None,
                alternate_sign=False,
            )
            for n in (1, 2)
        ]
        pairs = corpus.sample() if corpus else []
        self._idf = [np.ones(_HASHED_FEATURES)] * 2
        self._centre: Vector | None = None
        if encoder and len(pairs) >= _WHITENING_REPLIES:
            # Chat fills a narrow cone of the encoder's space, and spreading it out sharpens cosines.
            vectors = encoder.embed([pair.reply for pair in pairs[:_WHITENING_REPLIES]])
            spreads, axes = np.linalg.eigh(np.cov(vectors.T))
            self._centre, self._whitening = (
                vectors.mean(axis=0),
                axes / np.sqrt(spreads + 0.1 * spreads.mean()),
            )
        if pairs:
            replies = [hasher.transform([pair.reply for pair in pairs]) for hasher in self._hashers]
            self._idf = [
                np.log((len(pairs) + 1) / (1 + _column_sums(matrix))) + 0.1 for matrix in replies
            ]
            prompts = self._hashers[0].transform([pair.prompt for pair in pairs])
            self._together = (prompts.T @ replies[0]).tocsr()
            self._prompt_counts = _column_sums(prompts)
            self._reply_shares = _column_sums(replies[0]) / len(pairs)

    def signals(self, context: Sequence[str], candidates: Sequence[str]) -> Signals:
        candidates = [text[:_CHARACTERS] for text in candidates]
        # The last utterance is the partner's, and the one before it the replier's own.
        parts = {
            "query": context[-1][:_CHARACTERS],
            "own": "".join(context[-2::-2])[:_CHARACTERS],
            "previous": context[-2][:_CHARACTERS] if len(context) > 1 else "",
            "context": "".join(context)[-_CHARACTERS:],
        }
        signals = self._style(context, candidates)
        likeness = {
            f"{n + 1}_grams": self._cosines(list(parts.values()), candidates, n) for n in range(2)
        }
        if self._encoder:
            likeness["encoder"] = self._encoder.cosines(list(parts.values()), candidates)
        if self._encoder and self._centre is not None:
            vectors = self._encoder.embed([*parts.values(), *candidates])
            white = (vectors - self._centre) @ self._whitening
            white /= np.linalg.norm(white, axis=1, keepdims=True)
            likeness["whitened"] = white[: len(parts)] @ white[len(parts) :].T
            signals["blandness"] = vectors[len(parts) :] @ self._centre
        signals["any_shared_pair"] = np.sqrt(likeness["2_grams"][-1])
        for kind, rows in likeness.items():
            signals |= {
                f"{kind}_{part}": row * bool(parts[part])
                for part, row in zip(parts, rows, strict=True)
            }
        signals["encoder_best"] = (
            likeness["encoder"].max(axis=0) if self._encoder else np.zeros(len(candidates))
        )
        if self._corpus:
            signals |= {
                f"association_{part}": self._association(parts[part], candidates)
                for part in ("query", "context")
            }
            signals |= self._precedents(self._corpus, parts["query"], candidates)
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

    def _cosines(self, texts: Sequence[str], others: Sequence[str], order: int) -> Vector:
        from sklearn.preprocessing import normalize

        weighted = self._hashers[order].transform([*texts, *others])
        weighted.data *= self._idf[order][weighted.indices]
        unit = normalize(weighted)
        return np.asarray((unit[: len(texts)] @ unit[len(texts) :].T).toarray())

    def _association(self, prompt: str, candidates: Sequence[str]) -> Vector:
        """Pointwise mutual information between the characters of prompts and of their replies."""
        encoded = self._hashers[0].transform([prompt, *candidates])
        asked, *replies = np.split(encoded.indices, encoded.indptr[1:-1])
        said = np.unique(np.concatenate(replies))
        seen = self._together[asked][:, said].toarray()
        expected = np.outer(self._prompt_counts[asked], self._reply_shares[said])
        gain = np.log((seen + _SMOOTHING) / (expected + _SMOOTHING)).sum(axis=0)
        return np.array(
            [
                gain[np.searchsorted(said, r)].sum() / np.sqrt(1 + len(r) * len(asked))
                for r in replies
            ]
        )

    def _precedents(self, corpus: Corpus, query: str, candidates: Sequence[str]) -> Signals:
        """What was said to prompts like this one, and what prompts led to replies like these."""
        replies = [pair.reply for pair in corpus.search(query, _NEIGHBOURS)] or [""]
        found = [
            corpus.search(text, _NEIGHBOURS_OF_A_CANDIDATE, field="reply") for text in candidates
        ]
        prompts = ["".join(pair.prompt for pair in pairs) for pairs in found]
        return {
            "like_a_precedent": self._cosines(replies, candidates, 1).max(axis=0),
            "prompted_alike": self._cosines([query], prompts, 0)[0],
        }


def _ending(text: str) -> str:
    return text[-1:] if _PUNCTUATION.match(text[-1:]) else ""


def _column_sums(matrix: Any) -> Vector:
    return np.asarray(matrix.sum(axis=0)).ravel()
