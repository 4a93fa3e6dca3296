"""From a search to the few products that are of the right kind, within the limits and in stock."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np

from solution.chatbot.catalog import PRICE
from solution.chatbot.limits import Limits, Offer
from solution.chatbot.plan import Step
from solution.chatbot.search.index import ProductSearch, Query
from solution.chatbot.search.terms import content_stems, stems
from solution.methods.encoder import Vector
from solution.methods.words import share_of

Outcome = Literal["found", "closest", "sold_out", "none_within_limits", "no_more", "no_match"]
# Log-odds that each product is what the words ask for.
Verdicts = Callable[[str, Sequence[int]], Vector]

_OFFERED, _JUDGED_AT_ONCE, _MOST_JUDGED = 3, 4, 8
_MOST_BROWSED = 5000
# A product's log-odds are the model's, less this much for each unit of similarity below the best.
_SIMILARITY_WEIGHT = 12.0
_ALL_WORDS_WEIGHT = 2.0  # for having every word of the search in its name and category
# And less this much for each unit below the usual similarity of a right product, or a little more.
_USUAL, _WEAKNESS_WEIGHT, _MOST_FOR_STRENGTH = 0.56, 15.0, 1.5
_MOST_BELOW_THE_BEST = (0.0, 4.0, 2.0)  # in log-odds, for each place of the list
_DENIED_BELOW = -2.0  # in log-odds; a wrong No loses a sale, so a doubt gets the closest
# Gaps in similarity to the best product: of what may be the same kind, and of what surely is.
_NEAR, _VERY_NEAR = 0.2, 0.05
_OFFERED_UNJUDGED = 2
_REPEAT_PENALTY = 0.03  # in similarity, for each nearer product of the same category
_UNRELATED_BELOW = 0.25


@dataclass(frozen=True, slots=True)
class Found:
    outcome: Outcome
    offers: Sequence[Offer]  # for no match, the nearest that the shop has, if anything is near
    limits: Limits  # those that were applied
    lacking: str | None  # what was asked for that the catalogue does not state


class Finder:
    def __init__(self, search: ProductSearch, step: Step, seen: Collection[int] = ()) -> None:
        """`seen` are not offered again."""
        self._search, self._catalog, self._seen = search, search.catalog, seen
        self._limits, self._lacking = step.limits.applicable(self._catalog)
        if step.order and step.order[0] == PRICE and not self._catalog.price:
            step, self._lacking = replace(step, order=None), PRICE
        self._words, self._keys = step.words, self._sort_keys(step)
        self._allowed = self._limits.allowed(self._catalog)
        self._query = step.query or Query(step.words, " ".join(step.wishes))
        self._wishes = step.wishes
        self._nearest = search.find(self._query) if self._query.words else {}
        self._best = self._standard()
        self._scores = dict(self._nearest)
        self._within = self._distinct(map(self._offer, self._candidates()))

    def closest(self) -> Found:
        """By similarity alone, which cannot tell that the shop has none."""
        if not self._query.words:
            return self._found("found" if self._within else "none_within_limits", self._within)
        # The best outside the limits sets the standard, or a cheap case would pass for a tablet.
        near = [offer for offer in self._within if self._gap(offer.product) <= _NEAR]
        if near:
            return self._found("closest", near[:_OFFERED_UNJUDGED])
        return self._otherwise([at for at in self._nearest if self._gap(at) <= _VERY_NEAR])

    def judged(self, verdicts: Verdicts) -> Found:
        if not self._query.words:
            return self.closest()
        candidates = [offer.product for offer in self._within]
        candidates = self._varied(candidates) if self._keys is None else candidates
        first, rest = candidates[:_JUDGED_AT_ONCE], candidates[_JUDGED_AT_ONCE:]
        odds = self._odds(first, verdicts)
        right = sum(odd > 0 for odd in odds.values())
        if right < 2:
            odds |= self._odds([at for at in rest if not right or self._gap(at) <= _NEAR], verdicts)
        if any(odd > 0 for odd in odds.values()):
            return self._found("found", self._best_of(self._as_wished(odds, verdicts)))
        if doubted := [o for o in self._within if odds.get(o.product, -np.inf) > _DENIED_BELOW]:
            return self._found("closest", doubted[:_OFFERED_UNJUDGED])
        outside = [at for at in islice(self._nearest, _JUDGED_AT_ONCE) if not self._offer(at)]
        return self._otherwise([at for at, odd in self._odds(outside, verdicts).items() if odd > 0])

    def _varied(self, products: Sequence[int]) -> list[int]:
        """Or four wheels would leave no room for the one inner tube."""
        counts, scores = Counter[str](), {}
        for product in products:
            category = self._catalog.products[product].category
            scores[product] = self._scores[product] - _REPEAT_PENALTY * counts[category]
            counts[category] += 1
        return sorted(products, key=lambda product: -scores[product])

    def _as_wished(self, odds: dict[int, float], verdicts: Verdicts) -> dict[int, float]:
        """Those of the right kind that also meet the wishes, if there are any such."""
        right = [product for product, odd in odds.items() if odd > 0]
        if not self._wishes or len(right) < 2:
            return odds
        wished = verdicts(", ".join([self._words, *self._wishes]), right).tolist()
        return {at: odd for at, odd in zip(right, wished, strict=True) if odd > 0} or odds

    def _best_of(self, odds: dict[int, float]) -> list[Offer]:
        best, right = max(odds.values()), [o for o in self._within if odds.get(o.product, 0) > 0]
        if self._keys is not None:
            return [
                offer for offer in right if best - odds[offer.product] <= max(_MOST_BELOW_THE_BEST)
            ]
        places = zip(
            sorted(right, key=lambda o: -odds[o.product]), _MOST_BELOW_THE_BEST, strict=False
        )
        return [offer for offer, gap in places if best - odds[offer.product] <= gap]

    def _odds(self, products: Sequence[int], verdicts: Verdicts) -> dict[int, float]:
        asked = content_stems(self._words)

        def prior(product: int) -> float:
            has_all = share_of(asked, set(stems(self._catalog.heading(product)))) == 1
            strength = (
                _WEAKNESS_WEIGHT * (self._scores[product] - _USUAL) if self._search.encoder else 0
            )
            lead = _ALL_WORDS_WEIGHT * has_all - _SIMILARITY_WEIGHT * self._gap(product)
            return lead + min(strength, _MOST_FOR_STRENGTH)

        odds = verdicts(self._words, products)
        return {at: prior(at) + odd for at, odd in zip(products, odds.tolist(), strict=True)}

    def _otherwise(self, fitting: Sequence[int]) -> Found:
        """`fitting` are what was asked for, but cannot be offered."""
        sold_out = [self._limits.offer(self._catalog, at, sold_out=True) for at in fitting]
        if any(at in self._seen for at in fitting):
            return self._found("no_more")
        if any(sold_out) and not self._limits.in_stock:
            return self._found("sold_out", self._distinct(sold_out))
        if fitting:
            return self._found("none_within_limits")
        near = [o for o in self._within if self._scores[o.product] > _UNRELATED_BELOW]
        return self._found("no_match", near[:1])

    def _candidates(self) -> Iterable[int]:
        keys = self._keys
        if not self._query.words:
            order = (
                np.arange(len(self._allowed)) if keys is None else np.argsort(keys, kind="stable")
            )
            return list(order[self._allowed[order]][:_MOST_BROWSED].tolist())
        within = self._nearest
        if self._limits or self._seen:
            within = self._search.find(self._query, self._allowed, self._offer)
            self._scores |= within
        if keys is None:
            return within
        return sorted(within, key=lambda at: (self._gap(at) > _NEAR, keys[at]))

    def _gap(self, product: int) -> float:
        return max(0.0, self._best - self._scores[product])

    def _standard(self) -> float:
        """The best similarity. In "an alternative to the Voss", the Voss does not count."""
        named = [facet for facet in self._limits.exclusions().facets if facet.is_in(self._words)]
        scores = (
            score
            for at, score in self._nearest.items()
            if not any(facet.is_in(self._catalog.heading(at)) for facet in named)
        )
        return next(scores, max(self._nearest.values(), default=0.0))

    def _offer(self, product: int) -> Offer | None:
        return None if product in self._seen else self._limits.offer(self._catalog, product)

    def _found(self, outcome: Outcome, offers: Sequence[Offer] = ()) -> Found:
        return Found(outcome, offers[:_OFFERED], self._limits, self._lacking)

    def _distinct(self, offers: Iterable[Offer | None]) -> list[Offer]:
        """By their facts, so that a row that the catalogue has twice is offered once."""
        distinct: dict[str, Offer] = {}
        for offer in filter(None, offers):
            distinct.setdefault(repr(self._catalog.facts(offer.product)), offer)
            if len(distinct) == _MOST_JUDGED:
                break
        return list(distinct.values())

    def _sort_keys(self, step: Step) -> Vector | None:
        if step.order is None:
            return None
        subject, is_lowest = step.order
        values = self._catalog.lowest if subject == PRICE else self._catalog.numbers[subject]
        return np.nan_to_num(values if is_lowest else -values, nan=np.inf)
