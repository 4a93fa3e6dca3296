"""Products by words (BM25, indexed in memory) and by meaning (stored vectors)."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solution.catalog.assistant.products import Catalog
from solution.catalog.assistant.terms import analyser, stems, topic_stems
from solution.catalog.assistant.vectors import VectorStore
from solution.methods.encoder import assisting_encoder, looks_foreign
from solution.settings import Settings

_CANDIDATES = 50
_CANDIDATES_BEFORE_A_FILTER = 500
_RANK_OFFSET = 20  # of reciprocal rank fusion
_SAMPLED_FOR_LANGUAGE = 200
_MOST_QUERY_TERMS = 32
_ENGLISH = re.compile(r"\b(?:the|this|is|and|with|for|of)\b", re.I)
_WRITER_BYTES = 256_000_000

Allowed = NDArray[np.bool_]


class ProductSearch:
    def __init__(
        self, catalog: Catalog, settings: Settings, earlier: "ProductSearch | None" = None
    ) -> None:
        """`earlier` is the search of the feed before it changed."""
        self.catalog = catalog
        texts = list(map(catalog.text, range(len(catalog))))
        index = _word_index(texts)
        self._schema, self._searcher = index.schema, index.searcher()
        self._store: VectorStore | None = (
            earlier._store if earlier else _store(settings, _is_foreign(texts))
        )
        self.encoder = self._store.encoder if self._store else None
        if self._store:
            self.vectors = self._store.vectors(catalog, texts)

    def find(
        self,
        words: str,
        most: int,
        allowed: Allowed | None = None,
        fits: Callable[[int], object] | None = None,
    ) -> list[int]:
        """`allowed` filters every product at once. `fits` is slower, and is asked of the nearest."""
        is_filtered = allowed is not None or fits is not None
        wanted = _CANDIDATES_BEFORE_A_FILTER if is_filtered else _CANDIDATES
        scores: dict[int, float] = defaultdict(float)
        for ranking in (self.by_words(words, wanted), self._by_meaning(words, wanted, allowed)):
            kept = (at for at in ranking if allowed is None or allowed[at])
            for rank, product in enumerate(islice(filter(fits or _any, kept), _CANDIDATES)):
                scores[product] += 1 / (_RANK_OFFSET + rank)
        return sorted(scores, key=lambda product: -scores[product])[:most]

    def by_words(self, words: str, most: int) -> list[int]:
        from tantivy import Occur, Query

        terms = list(dict.fromkeys(topic_stems(words) or stems(words)))[:_MOST_QUERY_TERMS]
        queries = [Query.term_query(self._schema, "text", t, index_option="freq") for t in terms]
        union = Query.boolean_query([(Occur.Should, query) for query in queries])
        addresses = [at for _, at in self._searcher.search(union, most, count=False).hits]
        return list(self._searcher.fast_field_values("product", addresses))

    def _by_meaning(self, words: str, most: int, allowed: Allowed | None) -> list[int]:
        if self.encoder is None:
            return []
        query = self.encoder.embed([words])[0].astype(np.float32)
        # Not `@`: BLAS's threads and the encoder's would fight for the cores, at thrice the time.
        cosines = np.einsum("pd,d->p", self.vectors, query)
        cosines = cosines if allowed is None else np.where(allowed, cosines, -2)
        best = np.argpartition(-cosines, min(most, len(cosines) - 1))[:most]
        return list(best[np.argsort(-cosines[best])].tolist())


def _any(_: int) -> bool:
    return True


def _is_foreign(texts: Sequence[str]) -> bool:
    sample = texts[:: max(1, len(texts) // _SAMPLED_FOR_LANGUAGE)]
    foreign = (looks_foreign(text) and len(_ENGLISH.findall(text)) < 2 for text in sample)
    return 2 * sum(foreign) > len(sample)


def _store(settings: Settings, is_foreign: bool) -> VectorStore | None:
    encoder = assisting_encoder(settings, multilingual=is_foreign)
    name = settings.multilingual_encoder if is_foreign else settings.encoder
    return VectorStore(encoder, name, settings.encoding) if encoder else None


def _word_index(texts: Sequence[str]) -> Any:
    import tantivy

    schema = tantivy.SchemaBuilder()
    schema.add_text_field("text", tokenizer_name="stems", index_option="freq")
    schema.add_unsigned_field("product", fast=True)
    index = tantivy.Index(schema.build())
    index.register_tokenizer("stems", analyser())
    # One thread keeps documents in order, so that ties in a search fall the same way each time.
    writer = index.writer(_WRITER_BYTES, num_threads=1)
    for product, text in enumerate(texts):
        document = tantivy.Document(text=text)
        document.add_unsigned("product", product)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index
