"""Products by words (BM25, indexed in memory) and by meaning (stored vectors)."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solution.chatbot.catalog import Catalog
from solution.chatbot.search.terms import analyser, codes_in, content_stems, stems
from solution.chatbot.search.vectors import VectorStore
from solution.methods.encoder import Vector, assisting_encoder, looks_foreign
from solution.settings import Settings

NAMES_A_PRODUCT_ABOVE = 0.43  # of `nearness`

_CANDIDATES = 50
_CANDIDATES_BEFORE_A_FILTER = 500
# Of the best BM25 score, beside a cosine. Most words of a whole message are not the product's.
_WORDS_WEIGHT, _MESSAGE_WORDS_WEIGHT, _LONGEST_SEARCH = 0.25, 0.12, 4
_CONTEXT_WEIGHT = 0.5
_STRONG_MATCH = 6.0  # a BM25 score; a stray word of a description has less
_TITLE_BOOST, _CODE_BOOST = 2.0, 30.0
_SHORTEST_MISSPELT, _SHORTEST_WITH_TWO_TYPOS = 4, 8
_SAMPLED_FOR_LANGUAGE = 200
_MOST_QUERY_TERMS = 32
_ENGLISH = re.compile(r"\b(?:the|this|is|and|with|for|of)\b", re.I)
_WRITER_BYTES = 256_000_000

Allowed = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Query:
    words: str
    context: str = ""  # which counts for less


class ProductSearch:
    def __init__(
        self, catalog: Catalog, settings: Settings, earlier: "ProductSearch | None" = None
    ) -> None:
        """`earlier` is the search of the feed before it changed."""
        self.catalog = catalog
        texts = list(map(catalog.text, range(len(catalog))))
        index = _word_index(catalog)
        self._schema, self._searcher = index.schema, index.searcher()
        self.is_foreign: bool = earlier.is_foreign if earlier else _is_foreign(texts)
        self._store: VectorStore | None = (
            earlier._store if earlier else _store(settings, self.is_foreign)
        )
        self.encoder = self._store.encoder if self._store else None
        if self._store:
            self._vectors = self._store.vectors(catalog, texts)

    def find(
        self,
        query: Query,
        allowed: Allowed | None = None,
        fits: Callable[[int], object] | None = None,
    ) -> dict[int, float]:
        """Candidates with their similarity, the best first. It finds some for any words.

        `allowed` filters every product at once. `fits` is slower, and is asked of the nearest.
        """
        wanted = _CANDIDATES if allowed is None else _CANDIDATES_BEFORE_A_FILTER
        cosines = self._cosines(query)
        by_words = self.by_words(query.words, wanted)
        if cosines is None and not by_words:
            by_words = self.by_words(query.context, wanted)
        scores: dict[int, float] = defaultdict(float)
        is_a_message = len(query.words.split()) > _LONGEST_SEARCH
        weight = (
            1.0 if cosines is None else _MESSAGE_WORDS_WEIGHT if is_a_message else _WORDS_WEIGHT
        )
        best = max([_STRONG_MATCH, *by_words.values()])
        for product, score in by_words.items():
            scores[product] = weight * score / best
        if cosines is not None:
            kept = cosines if allowed is None else np.where(allowed, cosines, -2)
            nearest = np.argpartition(-kept, min(wanted, len(kept) - 1))[:wanted].tolist()
            for product in {*nearest, *by_words}:
                scores[product] += float(cosines[product])
        ranked = sorted(scores, key=lambda product: (-scores[product], product))
        if allowed is not None:
            ranked = [product for product in ranked if allowed[product]]
        return {
            at: scores[at] for at in islice(filter(fits, ranked) if fits else ranked, _CANDIDATES)
        }

    def nearness(self, message: str) -> float:
        return max(self.find(Query(message)).values(), default=0.0)

    def has_part(self, word: str) -> bool:
        """Whether some product has it, if only within a longer word."""
        import tantivy

        query = tantivy.Query.regex_query(self._schema, "text", f".*{'.*'.join(stems(word))}.*")
        return bool(self._searcher.search(query, 1, count=False).hits)

    def by_words(self, words: str, most: int) -> dict[int, float]:
        import tantivy

        queries = [
            tantivy.Query.boost_query(self._code_query(c), _CODE_BOOST) for c in codes_in(words)
        ]
        for term in sorted(content_stems(words) or stems(words))[:_MOST_QUERY_TERMS]:
            queries.append(tantivy.Query.boost_query(self._term_query("title", term), _TITLE_BOOST))
            queries.append(self._term_query("text", term))
        union = tantivy.Query.boolean_query([(tantivy.Occur.Should, query) for query in queries])
        hits = self._searcher.search(union, most, count=False).hits
        products = self._searcher.fast_field_values("product", [address for _, address in hits])
        return {product: score for product, (score, _) in zip(products, hits, strict=True)}

    def _term_query(self, field: str, term: str) -> Any:
        """A word that no product has is taken for a typo."""
        import tantivy

        is_known = self._searcher.doc_freq("text", term)
        if is_known or len(term) < _SHORTEST_MISSPELT or not term.isalpha():
            return tantivy.Query.term_query(self._schema, field, term, index_option="freq")
        typos = 2 if len(term) >= _SHORTEST_WITH_TWO_TYPOS else 1
        return tantivy.Query.fuzzy_term_query(self._schema, field, term, distance=typos)

    def _code_query(self, code: str) -> Any:
        """Any part of a model number finds it, but an amount such as 100 is no such part."""
        import tantivy

        is_a_part = not code.isdigit() or len(code) > 3
        return tantivy.Query.regex_query(self._schema, "codes", f".*{code}.*" if is_a_part else "")

    def _cosines(self, query: Query) -> Vector | None:
        if self.encoder is None:
            return None
        vector = self.encoder.embed([query.words])[0]
        if query.context:
            vector = vector + _CONTEXT_WEIGHT * self.encoder.embed([query.context])[0]
        unit = (vector / np.linalg.norm(vector)).astype(np.float32)
        # Not `@`: BLAS's threads and the encoder's would fight for the cores, at thrice the time.
        return np.asarray(np.einsum("pd,d->p", self._vectors, unit))


def _is_foreign(texts: Sequence[str]) -> bool:
    sample = texts[:: max(1, len(texts) // _SAMPLED_FOR_LANGUAGE)]
    foreign = (looks_foreign(text) and len(_ENGLISH.findall(text)) < 2 for text in sample)
    return 2 * sum(foreign) > len(sample)


def _store(settings: Settings, is_foreign: bool) -> VectorStore | None:
    encoder = assisting_encoder(settings, multilingual=is_foreign)
    name = settings.multilingual_encoder if is_foreign else settings.encoder
    return VectorStore(encoder, name) if encoder else None


def _word_index(catalog: Catalog) -> Any:
    import tantivy

    schema = tantivy.SchemaBuilder()
    for field in ("title", "text"):
        schema.add_text_field(field, tokenizer_name="stems", index_option="freq")
    schema.add_text_field("codes", tokenizer_name="whitespace", index_option="basic")
    schema.add_unsigned_field("product", fast=True)
    index = tantivy.Index(schema.build())
    index.register_tokenizer("stems", analyser())
    # One thread keeps documents in order, so that ties in a search fall the same way each time.
    writer = index.writer(_WRITER_BYTES, num_threads=1)
    for at, product in enumerate(catalog.products):
        document = tantivy.Document(
            title=f"{product.title} {product.category}",
            text=catalog.whole_text(at),
            codes=" ".join(codes_in(product.title)),
        )
        document.add_unsigned("product", at)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index
