"""How like each label's rows a text is in its spelling, which catches model numbers and rare words."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_UNSPACED_LETTER = re.compile("[\u3040-\u9fff]")
_MOST_NGRAMS = 200_000


class LabelNgrams:
    """The TF-IDF centroid of each label's texts. It is quick to compute, and so is not stored."""

    def __init__(self, texts: Sequence[str], labels: Sequence[int]) -> None:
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
        members = csr_matrix((np.ones(len(labels), np.float32), (labels, range(len(labels)))))
        self._centroids = normalize(members @ self._vectorizer.fit_transform(texts)).T.tocsr()

    def similarities(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """[text, label]"""
        return np.asarray((self._vectorizer.transform(texts) @ self._centroids).toarray())
