"""The limits that a step keeps from earlier turns, whether or not the model repeats them."""

from dataclasses import replace
from itertools import islice

from solution.chatbot.amounts import Quantity
from solution.chatbot.catalog import PRICE, Catalog
from solution.chatbot.history import GONE, History
from solution.chatbot.limits import Bound, Limits
from solution.chatbot.plan import SEARCHING, SMALL_TALK, Step
from solution.chatbot.search.index import ProductSearch, Query
from solution.chatbot.search.terms import content_stems

_SAME_SUBJECT_ABOVE = 0.55  # the cosine of two searches, such as headphones and earbuds
_NEAREST, _RELATED_ABOVE = 2, 0.35


def with_earlier_limits(step: Step, history: History, search: ProductSearch) -> Step:
    """A search keeps the limits of one on the same subject, the budget and every exclusion."""
    stated = step.limits
    if step.action in ("help", *SMALL_TALK) or not (step.words or history.searches):
        stated = replace(stated, bounds=tuple(map(Bound.as_a_budget, stated.bounds)))
    if step.action not in SEARCHING:
        return replace(step, limits=history.limits.then(stated))
    sought = history.searches or history.price_caps
    alike = [each for each in sought if _is_alike(step.words, each.words, search)]
    limits = history.lasting
    for earlier in alike or (history.searches if step.action != "search" else ()):
        limits = limits.then(earlier.limits)
    limits = limits.off_price() if step.lifts_price else limits
    limits = replace(limits, facets=tuple(f for f in limits.facets if f not in step.taken_back))
    repeated = {(bound.is_upper, bound.amount.value) for bound in limits.bounds}
    new = tuple(b for b in stated.bounds if (b.is_upper, b.amount.value) not in repeated)
    # An amount that the shopper gives in the same breath says how much cheaper.
    if step.action == "cheap" and not any(bound.subject == PRICE for bound in new):
        new += _below_what_was_shown(limits, history, search.catalog)
    return replace(step, limits=limits.then(replace(stated, bounds=new)))


def _is_alike(words: str, earlier: str, search: ProductSearch) -> bool:
    if not (words and earlier) or content_stems(words) & content_stems(earlier):
        return True
    if search.encoder and search.encoder.cosines([words], [earlier])[0, 0] > _SAME_SUBJECT_ABOVE:
        return True
    return not _nearest(words, search).isdisjoint(_nearest(earlier, search))


def _nearest(words: str, search: ProductSearch) -> set[int]:
    """A make or a model is far from its kind in meaning, and finds the same products."""
    nearest = islice(search.find(Query(words)).items(), _NEAREST)
    return {product for product, score in nearest if score > _RELATED_ABOVE}


def _below_what_was_shown(limits: Limits, history: History, catalog: Catalog) -> tuple[Bound, ...]:
    """The first of the products last spoken of, as it was priced."""
    shown = [product for product in history.last_named[:1] if product != GONE]
    price = limits.nearest_offer(catalog, shown[0]).variants[0].price if shown else None
    return (Bound(PRICE, "<", Quantity(price.low, price.text)),) if price else ()
