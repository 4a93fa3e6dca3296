"""What a turn's words settle without a model: limits, products pointed at, and what it cannot be."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from solution.catalog.assistant.bounds import Bound
from solution.catalog.assistant.limits import Limits
from solution.catalog.assistant.policies import ON_POLICY
from solution.catalog.assistant.products import PRICE, Catalog
from solution.catalog.assistant.references import (
    GONE,
    InView,
    implied,
    is_a_list,
    names_in,
    pointed_at,
    products_in_view,
)
from solution.catalog.assistant.search import ProductSearch
from solution.catalog.assistant.terms import head_of, stems
from solution.catalog.assistant.topics import Topic
from solution.engine.contract import Message
from solution.methods.talk import Talk

Kind = Literal["search", "about", "compare", "policy", "chat"]

_MESSAGE_CHARACTERS = 1000
_MESSAGES = 80
_REQUEST = re.compile(
    r"\b(?:(?:do|have) you (?:\w+ )?(?:have|got|sell|stock|carry|do|offer)|i(?:['’]?[dm]| would| am)?"
    r" (?:also |just |really )?(?:need|want|like|after)|looking for|show me|find|recommend|suggest|can i (?:get|buy|see)"
    r"|(?:what|how) about|^(?:is|are) there)\b"
    r"(?! (?:the|it|th[ai][st]|them|those|these|number|to (?:know|ask|see the))\b| #)"
    r"|^(?:and |also )?(?:an?|some) |(?:^|[,.!?] |\b(?:and|got) )any\b|\bsimilar\b"
)
_ANYTHING = re.compile(r"\b(?:any|some)thing\b")
_YES_OR_NO = re.compile(
    r"\b(?:is|are|does|do|has|can|will) (?:it|they|th[ai][st]|the|number|#)(?![a-z])"
)
_ASKED_OF_IT = re.compile(
    r"\b(?:is|are|does|do|will|would|can|has|have|about|of|compare|between)(?:n['’]t)? "
    r"(?:it|they|them|th[ai][st]|these|those|both|either|the two)\b(?! possible)|\b(?:its|their)\b"
)
_A_PRONOUN = re.compile(r"\b(?:it|they|them|(?:that|this) one)\b(?! possible)")
_SEVERAL = re.compile(r"\b(?:they|them|their|these|those|both|either|the two|compare)\b")
_RELATIVE = {
    "<": r"cheaper|less expensive|lower price|too (?:expensive|dear|pricey)",
    ">": r"more expensive|pricier|dearer",
}
_CHEAPEST = re.compile(r"\b(?:cheap\w*|least expensive|less expensive|lowest price|inexpensive)\b")
_DEAREST = re.compile(r"\b(?:most expensive|priciest|dearest|highest price)\b")
_OTHERS = re.compile(
    r"\b(?:(?:show me|any|some) (?:more|others?)|else|another|similar|different)\b"
)
_QUESTION = re.compile(
    r"(?:and |so )?(?:is|are|does|do|can|will|has|how|what|which|who|when|where|compare|tell)\b"
)
_OF_THE_SHOP = re.compile(r"\b(?:you|your|my order|pay)\b")
_NAMES_LOOKED_AT = 5


@dataclass(frozen=True, slots=True)
class Plan:
    kind: Kind
    words: str = ""
    products: tuple[int, ...] = ()
    limits: Limits = field(default_factory=Limits)
    order: tuple[str, bool] | None = None  # what to sort by, and whether the lowest comes first
    seen: tuple[int, ...] = ()  # products not to offer again


@dataclass(frozen=True, slots=True)
class Turn:
    asked: list[str]  # the shopper's messages
    view: InView
    topic: Topic
    limits: Limits  # on a search
    earlier_limits: Limits  # under which the products in view were shown
    kinds: tuple[Kind, ...]  # open to the model, the likeliest first; none if it is settled
    plan: Plan  # for when the model has no choice, or fails to make one


def read_turn(talk: Talk, search: ProductSearch) -> Turn:
    catalog, messages = search.catalog, talk.messages[-_MESSAGES:]
    asked = [m.content[:_MESSAGE_CHARACTERS] for m in messages if m.role == "user"]
    view = products_in_view(catalog, [m.content for m in messages if m.role == "assistant"])
    before = _topic_so_far(messages, search)
    text, topic = " ".join(asked[-1].lower().split()), before.after(asked[-1], search)
    pointed = pointed_at(text, view, catalog)
    relative = _relative_price(text, pointed or view.last_named, topic, catalog)
    is_yes_or_no = (pointed or view.last_named) and _YES_OR_NO.search(text)
    is_request = bool(_REQUEST.search(text) or (_ANYTHING.search(text) and not is_yes_or_no))
    names_a_kind = head_of(topic.said) in catalog.kinds
    of_it = _ASKED_OF_IT.search(text) or (_A_PRONOUN.search(text) and not is_request)
    wants_cheaper = any(bound.is_upper for bound in relative.bounds)
    limits = (topic.limits.without_price_floor() if wants_cheaper else topic.limits).then(relative)
    seen = tuple(view.numbers) if _OTHERS.search(text) and not topic.is_new else ()
    searching = Plan("search", topic.words, (), limits, _order(text), seen)

    def turn(plan: Plan, *others: Kind, is_settled: bool = False) -> Turn:
        kinds = () if is_settled else (plan.kind, *others)
        return Turn(asked, view, topic, limits, before.limits, kinds, plan)

    if ON_POLICY.search(text) and not (names_a_kind and is_request):
        return turn(Plan("policy"), is_settled=True)
    if relative or (topic.stated.bounds and not (is_yes_or_no and (pointed or of_it))):
        return turn(searching)
    if pointed and not is_request:
        return turn(_about(pointed, before), is_settled=True)
    if of_it and not (view.last_named or is_request or names_a_kind) and _QUESTION.match(text):
        return turn(_about([GONE], before), "policy", "search", "chat")
    if of_it and view.last_named and not is_request:
        meant = implied(text, view)
        if len(meant) == 1 or _SEVERAL.search(text):
            return turn(_about(meant, before), is_settled=True)
        return turn(_about(meant[:1], before))
    if not is_request and not topic.stated.bounds and (named := _named(text, search)):
        return turn(_about(named, before), is_settled=True)
    is_browsing = not topic.said and (topic.is_new or topic.limits != before.limits)
    if (
        names_a_kind
        or searching.order
        or seen
        or is_browsing
        or (topic.stated and not topic.is_new)
    ):
        return turn(searching)
    about: list[Kind] = ["about", "compare"] if view.products else []
    if is_request and topic.said:
        return turn(searching, *about, "policy", "chat")
    if _QUESTION.match(text) and _OF_THE_SHOP.search(text):
        return turn(Plan("policy"), "search", *about, "chat")
    if _QUESTION.match(text) and view.last_named:
        asking = _about(implied(text, view), before)
        return turn(asking, *(k for k in about if k != asking.kind), "search", "policy")
    if topic.said or is_request:
        return turn(searching, *about, "policy", "chat")
    return turn(Plan("chat"), *about, "search")


def _topic_so_far(messages: Sequence[Message], search: ProductSearch) -> Topic:
    """Only searches move it on, and not questions on a product or on the shop."""
    topic = Topic()
    for message, reply in pairwise(messages):
        if message.role != "user":
            continue
        text = message.content[:_MESSAGE_CHARACTERS].lower()
        after = topic.after(text, search)
        if names := " ".join(names_in(reply.content)):
            was_a_search = is_a_list(reply.content) or (
                after.is_new and head_of(after.words) in stems(names)
            )
        else:
            is_of_the_shop = _QUESTION.match(text) and _OF_THE_SHOP.search(text)
            was_a_search = not (
                ON_POLICY.search(text) or (is_of_the_shop and not _REQUEST.search(text))
            )
        topic = after if was_a_search else topic
    return topic


def _about(products: list[int], topic: Topic) -> Plan:
    return Plan("compare" if len(products) > 1 else "about", "", tuple(products), topic.limits)


def _relative_price(text: str, others: list[int], topic: Topic, catalog: Catalog) -> Limits:
    """ "A cheaper one" is cheaper than the first of those last spoken of."""
    if others and others[0] != GONE and not (topic.is_new or topic.stated.on_price()):
        for comparison, words in _RELATIVE.items():
            if re.search(rf"\b(?<!the )(?<!is )(?<!it )(?:{words})\b", text):
                return beside(others[0], comparison, topic.limits, catalog)
    return Limits()


def beside(product: int, comparison: str, limits: Limits, catalog: Catalog) -> Limits:
    """A bound at the price that a product was shown at."""
    price = limits.nearest_offer(catalog, product).variants[0].price
    if price is None:
        return Limits()
    return Limits((Bound(PRICE, comparison, price.low, price.text),))


def _order(text: str) -> tuple[str, bool] | None:
    if _DEAREST.search(text):
        return PRICE, False
    return (PRICE, True) if _CHEAPEST.search(text) else None


def _named(text: str, search: ProductSearch) -> list[int]:
    """The products that a question names after "the", though they were never listed."""
    if not _QUESTION.match(text):
        return []
    nearest = search.by_words(text, _NAMES_LOOKED_AT)
    titles = {at: set(stems(search.catalog.products[at].title)) for at in nearest}
    named: list[int] = []
    for phrase in text.split(" the ")[1:]:
        said = stems(phrase)
        lengths = {
            at: next((n for n, stem in enumerate(said) if stem not in title), len(said))
            for at, title in titles.items()
        }
        longest = max(lengths.values(), default=0)
        best = [at for at, length in lengths.items() if length == longest]
        if longest and len(best) == 1 and (longest > 1 or said[0] in search.catalog.kinds):
            named += best
    return list(dict.fromkeys(named))
