"""Each limit of a plan rests on words that the shopper wrote, and none that they wrote is lost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import pairwise

from solution.chatbot.amounts import quantities_in
from solution.chatbot.catalog import PRICE
from solution.chatbot.conditions import ROUGHLY, written
from solution.chatbot.cues import cued_limits, lifts_price, refused_words
from solution.chatbot.history import GONE, History
from solution.chatbot.limits import SIZE, WORD, Facet, Limits, size_key
from solution.chatbot.plan import SEARCHING, Step
from solution.chatbot.references import products_meant
from solution.chatbot.search.index import ProductSearch
from solution.chatbot.search.terms import content_stems, stems
from solution.methods.model import Model
from solution.methods.pick import yes_log_odds
from solution.methods.sentences import sentences_of
from solution.templates import Templates

_MOST_DOUBTS = 6  # any more hold unasked
# The log-odds that a doubted limit needs. A floor on price is seldom set, and often imagined.
_CUED_ABOVE, _CHOSEN_ABOVE, _UNCUED_ABOVE, _FLOOR_ABOVE = -1.5, -1.0, 1.5, 3.5
_ALIKE_ABOVE = 0.8  # of two spellings, since the model corrects a typo
# In "is it under $30?" and "is delivery free over $50?", the amount is no limit.
_ASKING_ABOUT_AMOUNTS = ("question", "price", "compare", "buy", "policy")

Doubts = dict[str, tuple[str, float]]  # a limit in words, its message, and the log-odds it needs


@dataclass(frozen=True)
class LimitCheck:
    templates: Templates
    search: ProductSearch
    history: History
    model: Model
    is_english: bool

    def checked(self, steps: Sequence[Step]) -> list[Step]:
        """Where the plan and the message's cues differ on a limit, the model is asked about that."""
        message = self.history.asked[-1]
        cued = cued_limits(message, self.search).each()
        if all(step.action in _ASKING_ABOUT_AMOUNTS for step in steps):
            said = _without_asked_no(message) if all(map(self._is_on_known, steps)) else message
            cued = cued_limits(said, self.search).exclusions().each()
        planned = [limit for step in steps for limit in step.limits.each()]
        missed = [limit for limit in cued if not _twin(limit, planned)]
        doubts, baseless = self._doubts(planned)
        doubts = {_in_words(limit): (message, _CUED_ABOVE) for limit in missed} | doubts
        doubts |= {_order_of(step): (message, _UNCUED_ABOVE) for step in steps if step.order}
        renamed = self._refused_but_named(steps)
        doubts |= {_in_words(limit): (message, _CHOSEN_ABOVE) for limit in renamed}
        denied = baseless | self._denied(doubts)
        missed = [limit for limit in missed if _in_words(limit) not in denied]
        shared = [x for x in (*planned, *missed) if x.exclusions() and _in_words(x) not in denied]
        taken_back = tuple(limit.facets[0] for limit in renamed if _in_words(limit) in denied)
        wants_stock = "stock" in stems(" ".join(self.history.asked))
        checked = []
        for step, own in zip(steps, _shared_out(missed, steps), strict=True):
            limits = Limits(in_stock=step.limits.in_stock and wants_stock)
            for limit in (*own, *step.limits.each(), *shared):
                if _in_words(limit) not in denied:
                    # "Under 24" leaves out 24, though the plan may have "up to".
                    limits = limits.then((limit.bounds and _twin(limit, cued)) or limit)
            order = None if _order_of(step) in denied else step.order
            step = replace(step, limits=limits, order=order, taken_back=taken_back)
            checked.append(replace(step, lifts_price=step.lifts_price and lifts_price(message)))
        return checked

    def _is_on_known(self, step: Step) -> bool:
        """Any other step may become a search."""
        products, unknown = products_meant(step.references, self.history, self.search)
        return step.action == "question" and not unknown and GONE not in products

    def _doubts(self, planned: Sequence[Limits]) -> tuple[Doubts, set[str]]:
        """The plan's limits that no cue bears out, and those with no word of the shopper's at all."""
        asked, doubts, baseless = self.history.asked, Doubts(), set()
        in_force = [limit for search in self.history.searches for limit in search.limits.each()]
        for limit in (limit for limit in planned if not _twin(limit, in_force)):
            source = next((text for text in reversed(asked) if _is_in(limit, text)), None)
            if source and not self._is_cued(limit, source):
                doubts[_in_words(limit)] = source, self._odds_needed(limit)
            elif not (source or self.is_english):  # it may have been translated
                doubts[_in_words(limit)] = asked[-1], self._odds_needed(limit)
            elif not source:
                baseless.add(_in_words(limit))
        return doubts, baseless

    def _is_cued(self, limit: Limits, message: str) -> bool:
        refused = [Limits(facets=(Facet(WORD, (word,)),)) for word in refused_words(message)]
        cued = [*cued_limits(message, self.search).each(), *refused]
        return any(_twin(each, [limit]) for each in cued)

    def _odds_needed(self, limit: Limits) -> float:
        if any(bound.subject == PRICE and not bound.is_upper for bound in limit.bounds):
            return _FLOOR_ABOVE
        is_strict = self.is_english and (limit.bounds or limit.exclusions())
        return _UNCUED_ABOVE if is_strict else _CHOSEN_ABOVE

    def _refused_but_named(self, steps: Sequence[Step]) -> list[Limits]:
        """Earlier exclusions whose very word the shopper now searches for."""
        message = self.history.asked[-1]
        searched = " ".join(step.words for step in steps if step.action == "search")
        named = content_stems(searched) & content_stems(message)
        if refused_words(message):
            return []
        return [
            limit
            for limit in self.history.lasting.exclusions().each()
            if any(named >= set(stems(value)) for value in limit.facets[0].values)
        ]

    def _denied(self, doubts: Doubts) -> set[str]:
        asked = list(doubts.items())[:_MOST_DOUBTS]
        prompts = [
            self.templates.prompt("chatbot/is_limit", message=message, limit=limit)
            for limit, (message, _) in asked
        ]
        odds = yes_log_odds(self.model, prompts)
        return {
            limit for (limit, (_, needed)), odd in zip(asked, odds, strict=True) if odd < needed
        }


def _without_asked_no(message: str) -> str:
    """ "So there is no charger?" refuses nothing."""
    return " ".join(
        " ".join(word for word in text.split() if word.lower() != "no" or text[-1] != "?")
        for text in sentences_of(message)
    )


def _shared_out(missed: Sequence[Limits], steps: Sequence[Step]) -> list[list[Limits]]:
    """Two bounds for two searches go to them in order. Otherwise each step gets all."""
    bounds = [limit for limit in missed if limit.bounds]
    if len(bounds) == len(steps) and all(step.action in SEARCHING for step in steps):
        return [[bound, *(limit for limit in missed if limit.facets)] for bound in bounds]
    return [[] if step.action in _ASKING_ABOUT_AMOUNTS else list(missed) for step in steps]


def _is_in(limit: Limits, message: str) -> bool:
    said = stems(message)
    for facet in limit.facets:
        if facet.name == SIZE:
            sizes = {*map(size_key, said), *(size_key(" ".join(pair)) for pair in pairwise(said))}
            return not sizes.isdisjoint(map(size_key, facet.values))
        spellings = filter(None, map(content_stems, facet.values))
        return any(
            all(get_close_matches(s, said, 1, _ALIKE_ABOVE) for s in each) for each in spellings
        )
    values = [amount.value for amount in quantities_in(message)]
    values += [round(ROUGHLY * value, 2) for value in values]
    return all(bound.amount.value in values for bound in limit.bounds)


def _twin(limit: Limits, others: Sequence[Limits]) -> Limits | None:
    """A bound of the same amount and direction, or a facet that has all of this one's values."""

    def keys(one: Limits) -> set[object]:
        bounds = {(b.subject == PRICE, b.is_upper, b.amount.value) for b in one.bounds}
        return {*bounds, *((facet.name, stems(v)) for facet in one.facets for v in facet.values)}

    return next((other for other in others if keys(limit) <= keys(other)), None)


def _order_of(step: Step) -> str:
    return f"{'lowest' if step.order[1] else 'highest'} {step.order[0]}" if step.order else ""


def _in_words(limit: Limits) -> str:
    is_a_price = any(bound.subject == PRICE and not bound.is_budget for bound in limit.bounds)
    return f"{PRICE} " * is_a_price + written("", limit)
