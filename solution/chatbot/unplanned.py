"""The step for a turn with no plan, from similarity and the message's cues alone."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from solution.chatbot.carry_over import with_earlier_limits
from solution.chatbot.catalog import PRICE
from solution.chatbot.cues import cued_limits, lifts_price
from solution.chatbot.history import GONE, History
from solution.chatbot.intents import Intents
from solution.chatbot.limits import Limits
from solution.chatbot.plan import ACTIONS, LAST_NAMED, ON_PRODUCTS, SEARCHING, Step
from solution.chatbot.policies import Policies
from solution.chatbot.references import ORDINALS
from solution.chatbot.search.index import NAMES_A_PRODUCT_ABOVE, ProductSearch, Query
from solution.chatbot.search.terms import content_words, stems
from solution.methods.words import words_of

_EARLIER_MESSAGES, _SUBJECT_MESSAGES = 2, 8
_UNRELATED_BELOW = 0.2  # the similarity of the nearest product
_SURE_ABOVE, _DOUBT = (
    0.35,
    0.3,
)  # an intent's probability, and how much more where a product is named


def unplanned_step(
    history: History, search: ProductSearch, policies: Policies | None, intents: Intents | None
) -> Step:
    message = history.asked[-1]
    limits, places = cued_limits(message, search), _places(message, len(history.listed))
    action = _action(message, search, policies, intents) if places or not limits else "search"
    if places and action not in ON_PRODUCTS:
        action = "question" if len(places) == 1 else "compare"
    if action in ON_PRODUCTS and history.last_named:
        topic = {"price": PRICE, "question": message.replace(",", "")}.get(action, "")
        step = Step(
            action,
            topic,
            places or (LAST_NAMED,),
            limits if action == "recommend" else limits.exclusions(),
        )
    elif action in ("cheap", "more") and history.searches:
        step = Step(action, history.searches[-1].words, limits=limits)
    elif action in ("cheap", "more") and (subject := earlier_subject(history, search)):
        step = Step(action, subject, limits=limits)
    elif action in (*SEARCHING, *ON_PRODUCTS):
        step = own_search(history, search, limits)
    else:
        step = Step(action, limits=limits)
    step = replace(step, lifts_price=lifts_price(message))
    return with_earlier_limits(step, history, search)


def own_search(history: History, search: ProductSearch, limits: Limits) -> Step:
    refused = {stem for facet in limits.exclusions().facets for stem in stems(facet.values[0])}
    wanted = " ".join(w for w in history.asked[-1].split() if refused.isdisjoint(stems(w)))
    query = Query(wanted, " ".join(history.asked[-1 - _EARLIER_MESSAGES : -1]))
    nearest = search.find(query)
    best = next(iter(nearest), None)
    if best is None or (search.encoder and nearest[best] < _UNRELATED_BELOW):
        return Step("search" if limits.bounds else "help", limits=limits)
    # The words that are shown, and by which a later turn knows whether the subject is the same.
    said = " ".join([wanted, *(earlier.words for earlier in history.searches)])
    order = (PRICE, True) if "cheapest" in words_of(wanted) else None
    return Step(
        "search", _words_in_heading(said, best, search), limits=limits, order=order, query=query
    )


def earlier_subject(history: History, search: ProductSearch) -> str:
    """The last search, or else the words by which a product was last named."""
    if history.searches:
        return " ".join(each.words for each in history.searches)
    for message in reversed(history.asked[-1 - _SUBJECT_MESSAGES : -1]):
        best, score = next(iter(search.find(Query(message)).items()), (0, 0.0))
        if score > NAMES_A_PRODUCT_ABOVE and (words := _words_in_heading(message, best, search)):
            return words
    named = [search.catalog.products[at] for at in history.last_named[:1] if at != GONE]
    return "".join(product.title for product in named)


def _words_in_heading(text: str, product: int, search: ProductSearch) -> str:
    heading = set(stems(search.catalog.heading(product)))
    words = (w for w in content_words(text) if heading.issuperset(stems(w)) and not w.isdigit())
    return " ".join({stems(word): word for word in words}.values())


def _action(
    message: str, search: ProductSearch, policies: Policies | None, intents: Intents | None
) -> str:
    nearness = search.nearness(message)
    if intents:
        probabilities = np.exp(intents.logprobs(message))
        is_sure = probabilities.max() > _SURE_ABOVE + (nearness > NAMES_A_PRODUCT_ABOVE) * _DOUBT
        return ACTIONS[int(probabilities.argmax())] if is_sure else "search"
    return "policy" if policies and not nearness and policies.answer(message) else "search"


def _places(message: str, listed: int) -> tuple[str, ...]:
    words = words_of(message.replace("#", " number "))
    places = [
        ORDINALS.get(word, word)
        for before, word in pairwise(words)
        if (word in ORDINALS and before in ("the", "and"))
        or (word.isdecimal() and before in ("number", "between", "compare", "and"))
    ]
    is_pointing = all(len(place) == 1 for place in places) and listed
    return tuple(places) if is_pointing else ()
