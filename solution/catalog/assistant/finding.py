"""From a plan to the few products that are of the right kind, within the limits and in stock."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, islice

import numpy as np

from solution.catalog.assistant.judge import Judge
from solution.catalog.assistant.limits import Limits, Offer
from solution.catalog.assistant.products import PRICE
from solution.catalog.assistant.relevance import Relevance, Weighed
from solution.catalog.assistant.search import Allowed, ProductSearch
from solution.catalog.assistant.turns import Plan
from solution.methods.encoder import Vector
from solution.methods.model import Model

_OFFERED = 3
_WEIGHED, _WEIGHED_WITHOUT_LIMITS, _SORTED, _MOST_JUDGED = 16, 4, 100, 6
_PRIOR_ODDS = (-2.0, 1.0)  # the encoder's, kept within what a sure model can overturn
_MOST_BROWSED = 5000


@dataclass(frozen=True, slots=True)
class Found:
    offers: Sequence[Offer] = ()
    limits: Limits = field(default_factory=Limits)  # those that were applied
    lacking: str | None = None  # what was asked for that the catalogue does not state
    sold_out: Sequence[Offer] = ()  # where there is nothing else
    is_sold: bool = True  # the shop has that kind of thing, though perhaps outside the limits


class Finder:
    def __init__(self, search: ProductSearch, relevance: Relevance, judge: Judge) -> None:
        self.search, self.judge = search, judge
        self._relevance, self._catalog = relevance, search.catalog

    def find(self, plan: Plan, model: Model | None) -> Found:
        limits, lacking = plan.limits.applicable(self._catalog)
        if plan.order and plan.order[0] == PRICE and not self._catalog.price:
            plan, lacking = replace(plan, order=None), PRICE
        keys, allowed = self._sort_keys(plan), limits.allowed(self._catalog)

        def offer(product: int) -> Offer | None:
            return None if product in plan.seen else limits.offer(self._catalog, product)

        if not plan.words:
            order = np.arange(len(allowed)) if keys is None else np.argsort(keys, kind="stable")
            browsed = map(offer, order[allowed[order]][:_MOST_BROWSED].tolist())
            return Found(list(islice(filter(None, browsed), _OFFERED)), limits, lacking)
        weighed = self._weighed(plan.words, allowed, offer, keys)
        offers = self._distinct(map(offer, weighed.fitting))
        if keys is not None:
            # An offer's price may be above its product's lowest, whose variant does not suit.
            offers.sort(key=lambda o: o.price if plan.order == (PRICE, True) else keys[o.product])
        if confirmed := self._confirmed(plan.words, offers, weighed, model):
            return Found(confirmed, limits, lacking)
        if ruled_out := [product for product in weighed.fitting if not offer(product)]:
            sold_out = self._distinct(
                limits.offer(self._catalog, at, sold_out=True) for at in ruled_out
            )
            return Found((), limits, sold_out=() if limits.in_stock else sold_out[:_OFFERED])
        # Only a model may know that a rucksack is a backpack.
        rest = self._distinct(offer(at) for at in weighed.odds if at not in weighed.fitting)
        confirmed = self._confirmed(plan.words, rest[:_OFFERED], weighed, model)
        return Found(confirmed, limits, lacking if confirmed else None, is_sold=False)

    def _weighed(
        self, words: str, allowed: Allowed, fits: Callable[[int], object], keys: Vector | None
    ) -> Weighed:
        within = self.search.find(words, _WEIGHED if keys is None else _SORTED, allowed, fits)
        if keys is not None:
            within = within[:_WEIGHED] + sorted(within, key=keys.__getitem__)[: 2 * _WEIGHED]
        # The best outside the limits set the standard, or a cheap case would pass for a tablet.
        nearest = self.search.find(words, _WEIGHED_WITHOUT_LIMITS)
        return self._relevance.weigh(words, list(dict.fromkeys(within + nearest)), self.search)

    def _confirmed(
        self, words: str, offers: list[Offer], weighed: Weighed, model: Model | None
    ) -> list[Offer]:
        if model is None or not self.judge.is_trusted:
            return [offer for offer in offers if offer.product in weighed.fitting][:_OFFERED]
        for start in range(0, min(len(offers), _MOST_JUDGED), _OFFERED):
            judged = offers[start : start + _OFFERED]
            headings = [self._catalog.heading(offer.product) for offer in judged]
            prior = np.clip([weighed.odds[offer.product] for offer in judged], *_PRIOR_ODDS)
            if kept := list(
                compress(judged, prior + self.judge.evidence(words, headings, model) > 0)
            ):
                return kept
        return []

    def _distinct(self, offers: Iterable[Offer | None]) -> list[Offer]:
        """By their facts, so that a row that the catalogue has twice is offered once."""
        distinct: dict[str, Offer] = {}
        for offer in filter(None, offers):
            distinct.setdefault(repr(self._catalog.facts(offer.product)), offer)
        return list(distinct.values())

    def _sort_keys(self, plan: Plan) -> Vector | None:
        if plan.order is None:
            return None
        subject, is_lowest = plan.order
        values = self._catalog.lowest if subject == PRICE else self._catalog.numbers[subject]
        return np.nan_to_num(values if is_lowest else -values, nan=np.inf)
