"""Products by words and by meaning. The index is built once, in the cache."""

import hashlib
import io
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from solution.catalog.assistant.products import Catalog
from solution.errors import ShoptalkError
from solution.files.stored import write_atomically
from solution.methods.corpus import Corpus, Pair
from solution.methods.encoder import Encoder, assisting_encoder, looks_foreign
from solution.methods.words import words_of
from solution.notices import log
from solution.settings import Settings

# Of the text that is indexed for a row, and of the vectors' file. Another number builds anew.
FORMAT = 1
_CANDIDATES = 50
_CANDIDATES_BEFORE_A_FILTER = 500
_RANK_OFFSET = 20  # of reciprocal rank fusion
_EMBEDDED_CHARACTERS = 400
_EMBEDDED_AT_ONCE = 2000
_SAMPLED_FOR_LANGUAGE = 200

Allowed = NDArray[np.bool_]


class ProductSearch:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        products = range(len(catalog))
        self._words = Corpus.open(
            [catalog.path],
            f"catalog {FORMAT} {catalog.title} {settings.encoding}",
            lambda: (Pair(_stemmed(catalog.text(at)), str(at)) for at in products),
        )
        sample = products[:: max(1, len(products) // _SAMPLED_FOR_LANGUAGE)]
        is_foreign = 2 * sum(looks_foreign(catalog.text(at)) for at in sample) > len(sample)
        self._encoder = assisting_encoder(settings, multilingual=is_foreign)
        if self._encoder:
            name = settings.multilingual_encoder if is_foreign else settings.encoder
            self._vectors = self._stored_vectors(catalog, self._encoder, name)

    def find(self, words: str, most: int, allowed: Allowed | None = None) -> list[int]:
        wanted = _CANDIDATES if allowed is None else _CANDIDATES_BEFORE_A_FILTER
        by_words = [int(pair.reply) for pair in self._words.search(_stemmed(words), wanted)]
        rankings = [by_words]
        if self._encoder:
            query = self._encoder.embed([words])[0].astype(np.float32)
            # Not `@`: BLAS's threads and the encoder's would fight for the cores, at thrice the time.
            cosines = np.einsum("pd,d->p", self._vectors, query)
            cosines = cosines if allowed is None else np.where(allowed, cosines, -2)
            best = np.argpartition(-cosines, min(_CANDIDATES, len(cosines) - 1))[:_CANDIDATES]
            rankings.append(best[np.argsort(-cosines[best])].tolist())
        scores: dict[int, float] = defaultdict(float)
        for ranking in rankings:
            kept = [at for at in ranking if allowed is None or allowed[at]]
            for rank, product in enumerate(kept[:_CANDIDATES]):
                scores[product] += 1 / (_RANK_OFFSET + rank)
        return sorted(scores, key=lambda product: -scores[product])[:most]

    def _stored_vectors(self, catalog: Catalog, encoder: Encoder, name: str) -> NDArray[np.float32]:
        file = self._words.folder / f"vectors-{hashlib.sha256(name.encode()).hexdigest()[:12]}.npy"
        try:
            if not file.exists():
                content = io.BytesIO()
                np.save(content, _embedded(catalog, encoder))
                write_atomically(file, content.getvalue())
            return np.asarray(np.load(file), dtype=np.float32)
        except (OSError, ValueError, EOFError) as error:
            raise ShoptalkError(f"cannot use {file}: {error}; delete it") from error


def _embedded(catalog: Catalog, encoder: Encoder) -> NDArray[np.float16]:
    parts = []
    for start in range(0, len(catalog), _EMBEDDED_AT_ONCE):
        products = range(start, min(start + _EMBEDDED_AT_ONCE, len(catalog)))
        log.info("encoding products %d to %d of %d, once", start + 1, products.stop, len(catalog))
        texts = [catalog.text(at)[:_EMBEDDED_CHARACTERS] for at in products]
        parts.append(encoder.embed(texts).astype(np.float16))
    return np.vstack(parts)


def _stemmed(text: str) -> str:
    return " ".join(word.removesuffix("s") if len(word) > 3 else word for word in words_of(text))
