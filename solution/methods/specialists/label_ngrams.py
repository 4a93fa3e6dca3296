"""What a text's spelling says of its label, which catches brands, model numbers and rare words."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_UNSPACED_LETTER = re.compile("[\u3040-\u9fff]")
_MOST_NGRAMS = 200_000
_MOST_RIDGE_ROWS = 4000  # the fit takes memory by the square of this


class LabelNgrams:
    """Two models on TF-IDF of character n-grams. They are quick to fit, and so are not stored."""

    def __init__(self, texts: Sequence[str], labels: Sequence[int], names: Sequence[str]) -> None:
        """`labels` are those of `texts`, as places in `names`."""
        from scipy.sparse import csr_matrix
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.preprocessing import normalize

        self._vectorizer = TfidfVectorizer(
            analyzer="char_wb",
            ngram_range=(4, 4),
            preprocessor=lambda text: _UNSPACED_LETTER.sub(r" \g<0> ", text.casefold()),
            sublinear_tf=True,
            max_features=_MOST_NGRAMS,
            dtype=np.float32,
        )
        vectors = self._vectorizer.fit_transform([*texts, *names])
        owners = [*labels, *range(len(names))]
        members = csr_matrix((np.ones(len(owners), np.float32), (owners, range(len(owners)))))
        self._centroids = normalize(members @ vectors).T.tocsr()
        rows = _from_each_in_turn(labels)[:_MOST_RIDGE_ROWS]
        self._fitted = np.unique(np.take(labels, rows))
        self._rows = vectors[rows]
        self._ridge = _dual_ridge(self._rows, members[self._fitted][:, rows].T.toarray())

    def scores(self, texts: Sequence[str]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Similarities to the labels' centroids, and ridge regression's scores: both [text, label].

        A centroid serves a label with one row. Ridge learns which n-grams tell labels apart.
        """
        vectors = self._vectorizer.transform(texts)
        similarities = (vectors @ self._centroids).toarray()
        by_ridge = np.zeros_like(similarities)
        by_ridge[:, self._fitted] = (vectors @ self._rows.T).toarray() @ self._ridge
        return similarities, by_ridge


def _dual_ridge(rows: Any, targets: NDArray[np.float32]) -> NDArray[np.float32]:
    """As scikit-learn's `KernelRidge`, which keeps several copies of the kernel at once."""
    from scipy.linalg import cho_factor, cho_solve
    from sklearn.metrics.pairwise import linear_kernel

    kernel = linear_kernel(rows)
    kernel[np.diag_indices_from(kernel)] += 1
    return np.asarray(cho_solve(cho_factor(kernel.T, overwrite_a=True), targets))


def _from_each_in_turn(labels: Sequence[int]) -> list[int]:
    """The rows' places: every label's first row, then every label's second, and so on."""
    seen: Counter[int] = Counter()
    turns = []
    for label in labels:
        seen[label] += 1
        turns.append(seen[label])
    return sorted(range(len(labels)), key=turns.__getitem__)
