"""What a corpus teaches about how a reply's characters follow from its prompt's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from solution.methods.corpus import Pair
from solution.methods.encoder import Vector
from solution.methods.fusion import Signals

_HASHED_FEATURES = 1 << 18
# Added to both the seen and the expected count of two n-grams, so that rare ones say little.
_SMOOTHING = 2.0
# An n-gram is taken to be echoed this often until this many prompts have shown otherwise.
_ECHO_PRIOR, _ECHO_PROMPTS = 0.03, 30


class NgramStats:
    """Statistics of the n-grams of one length. With no pairs, only `cosines` says anything."""

    def __init__(self, pairs: Sequence[Pair], length: int) -> None:
        from sklearn.feature_extraction.text import HashingVectorizer

        self._length = length
        self._encode = HashingVectorizer(
            analyzer="char",
            ngram_range=(length, length),
            n_features=_HASHED_FEATURES,
            binary=True,
            norm=None,
            alternate_sign=False,
        ).transform
        self._prompts = self._encode([pair.prompt for pair in pairs] or [""]).tocsc()
        self._replies = self._encode([pair.reply for pair in pairs] or [""]).tocsc()
        self._asked, said = _column_sums(self._prompts), _column_sums(self._replies)
        self._idf = np.log((len(pairs) + 1) / (said + 1)) + 0.1
        self._shares = (said + 0.5) / (len(pairs) + 1)
        echoed = _column_sums(self._prompts.multiply(self._replies))
        prior = np.minimum(_ECHO_PRIOR + 1.5 * self._shares, 0.9)
        echo_rates = (echoed + _ECHO_PROMPTS * prior) / (self._asked + _ECHO_PROMPTS)
        self._echo_gains = np.log(echo_rates / self._shares)

    def cosines(self, texts: Sequence[str], others: Sequence[str]) -> Vector:
        from sklearn.preprocessing import normalize

        weighted = self._encode([*texts, *others])
        weighted.data *= self._idf[weighted.indices]
        unit = normalize(weighted)
        return np.asarray((unit[: len(texts)] @ unit[len(texts) :].T).toarray())

    def signals(self, query: str, context: str, candidates: Sequence[str]) -> Signals:
        encoded = self._encode([query, context, *candidates])
        in_query, in_context, *replies = np.split(encoded.indices, encoded.indptr[1:-1])
        echoes = [self._echo_gains[np.intersect1d(in_context, reply)] for reply in replies]
        signals = {
            "echo": np.sqrt([max(0.0, gains.sum()) for gains in echoes]),
            "best_echo": np.array([gains.max(initial=0) for gains in echoes]),
        }
        for name, asked in (("query", in_query), ("context", in_context)):
            gains = self._associations(asked, replies)
            signals[f"association_{name}"] = np.array(
                [g.sum() / np.sqrt(1 + g.size) for g in gains]
            )
            signals[f"best_association_{name}"] = np.array([g.max(initial=0) for g in gains])
        return {f"{self._length}_grams_{name}": values for name, values in signals.items()}

    def _associations(self, asked: Any, replies: Sequence[Any]) -> list[Vector]:
        """For each reply, the pointwise mutual information of its n-grams with those asked."""
        said = np.unique(np.concatenate(replies))
        seen = (self._prompts[:, asked].T @ self._replies[:, said]).toarray()
        expected = np.outer(self._asked[asked], self._shares[said])
        gains = np.log((seen + _SMOOTHING) / (expected + _SMOOTHING))
        return [gains[:, np.searchsorted(said, reply)] for reply in replies]


def _column_sums(matrix: Any) -> Vector:
    return np.asarray(matrix.sum(axis=0)).ravel()
