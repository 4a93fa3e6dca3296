"""Which of a search's results are what was asked for, without the language model.

A search always finds something, and similarity alone takes a tent for "tent pegs" and a case for
"tablet". So head words are compared too: the last word of a name before "for" or "with".
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from solution.catalog.assistant.products import Catalog
from solution.catalog.assistant.search import ProductSearch
from solution.catalog.assistant.terms import (
    head_of,
    head_word,
    heads_of,
    main_part,
    stems,
    topic_stems,
)
from solution.methods.words import share_of

Signals = dict[str, float]

# Log-odds, with an encoder and without. `python -m benchmarks.relevance` fits them.
WEIGHTS = {"similarity": 9.47, "kind": 5.74, "related": -0.93, "": -7.41}
WEIGHTS_OF_WORDS = {"words": 3.51, "named": 1.82, "related": -1.1, "": -2.85}
# "Something to boil water in" names no kind, and has only similarity to go by. Set by eye.
_WEIGHTS_FOR_A_PURPOSE = {"similarity": 12.0, "": -3.0}
_MOST_BELOW_THE_BEST = 1.0


@dataclass(frozen=True, slots=True)
class Weighed:
    odds: dict[int, float]  # log-odds for every candidate, the likeliest first
    fitting: list[int]


class Relevance:
    def __init__(self, pairs: Sequence[tuple[str, str]]) -> None:
        """`pairs` of searches and products, mixed up, show an encoder's similarity for anything."""
        self._queries, self._texts = zip(*pairs, strict=True)

    def weigh(self, words: str, candidates: Sequence[int], search: ProductSearch) -> Weighed:
        weights = WEIGHTS if head_of(words) else _WEIGHTS_FOR_A_PURPOSE
        signals = self.signals(words, candidates, search)
        return decide(signals, weights if search.encoder else WEIGHTS_OF_WORDS)

    def signals(
        self, words: str, candidates: Sequence[int], search: ProductSearch
    ) -> dict[int, Signals]:
        catalog, encoder = search.catalog, search.encoder
        signals = {product: _word_signals(words, catalog, product) for product in candidates}
        if encoder:
            kinds = {
                at: [head_word(catalog.products[at].title), *catalog.categories(at)[-1:]]
                for at in candidates
            }
            texts = [words, *(kind for each in kinds.values() for kind in each)]
            vectors = dict(zip(texts, encoder.embed(texts), strict=True))
            floor = np.median(encoder.cosines(self._queries, self._texts))
            for at, row in signals.items():
                cosines = {
                    "similarity": search.vectors[at] @ vectors[words],
                    "kind": max(vectors[kind] @ vectors[words] for kind in kinds[at]),
                }
                row |= {name: float((c - floor) / (1 - floor)) for name, c in cosines.items()}
        return signals


def decide(signals: dict[int, Signals], weights: Signals) -> Weighed:
    """A product that has the very words asked for fits, and then the others need its modifiers too."""
    exact = {
        at for at, row in signals.items() if row["spelt_out"] or (row["named"] and row["modifiers"])
    }
    odds = {}
    for at, row in signals.items():
        total = sum(weight * (row[name] if name else 1) for name, weight in weights.items())
        odds[at] = max(total, 0.0) if at in exact else total
    odds = dict(sorted(odds.items(), key=lambda item: -item[1]))
    floor = max(0.0, max(odds.values(), default=0.0) - _MOST_BELOW_THE_BEST)
    near = {at for at in odds if odds[at] > floor and (signals[at]["modifiers"] or not exact)}
    return Weighed(odds, [at for at in odds if at in exact | near])


def _word_signals(words: str, catalog: Catalog, product: int) -> Signals:
    head, asked, title = head_of(words), set(topic_stems(words)), catalog.products[product].title
    categories, in_text = catalog.categories(product), set(stems(catalog.text(product)))
    is_filed_as_it = head in heads_of(categories[-1:])
    is_filed_elsewhere = head in catalog.category_kinds and head not in heads_of(categories)
    is_a_modifier = head_of(title) in catalog.kinds and head not in heads_of(
        [main_part(title)]
    )  # a desk lamp
    is_a_qualifier = head not in stems(main_part(title))  # a case for a tablet
    has_its_word = head in stems(title) and not is_filed_as_it and (is_a_modifier or is_a_qualifier)
    lacks_the_head = head not in in_text and bool(head and asked & in_text)  # a tent, for tent pegs
    return {
        "words": share_of(asked, in_text),
        "spelt_out": bool(asked) and asked <= in_text and (not head or head in catalog.brand_stems),
        "modifiers": asked - {head} <= in_text or topic_stems(title) == (head,),
        "named": is_filed_as_it
        or (bool(head) and head in heads_of([main_part(title)]) and not is_filed_elsewhere),
        "related": has_its_word or lacks_the_head,
    }
