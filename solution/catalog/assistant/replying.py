"""One turn of the shopping assistant: plan, search, weigh what was found, then write and check."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from solution.catalog.assistant.checking import Checker
from solution.catalog.assistant.planning import InView, Plan, products_in_view, read_plan
from solution.catalog.assistant.products import Catalog
from solution.catalog.assistant.search import ProductSearch
from solution.catalog.ranking import Match, Ranker
from solution.methods.model import Model
from solution.methods.pick import yes_log_odds
from solution.methods.talk import Speech, Talk
from solution.methods.write import SENTENCE_END
from solution.runs.family import UNUSABLE, Answer, Answerer
from solution.templates import Templates

UNGROUNDED = "ungrounded"  # a sentence of the model's failed the check, and was left out
_WEIGHED, _WEIGHED_FOR_AN_EXTREME, _OFFERED = 4, 10, 3
_WEIGHED_CHARACTERS = 200
_PLAN_TOKENS, _REPLY_TOKENS = 32, 120
_EARLIER_MESSAGES = 2
_MESSAGE_CHARACTERS = 1000


class ShopAssistant(Answerer[Talk]):
    def __init__(self, catalog: Catalog, search: ProductSearch, templates: Templates) -> None:
        self._catalog, self._search, self._templates = catalog, search, templates
        self._ranker = Ranker(templates, None)
        self._apology = self._stock("sorry")
        catalog.brands  # noqa: B018  (worked out now, and not on a shopper's clock)

    def last_resort(self, question: Talk) -> Answer:
        return self._apology

    def answers(self, question: Talk, model: Model) -> Iterator[Answer]:
        asked = [m.content[:_MESSAGE_CHARACTERS] for m in question.messages if m.role == "user"]
        replies = [message.content for message in question.messages if message.role == "assistant"]
        view = products_in_view(self._catalog, replies)
        yield self._apology
        plan = self._plan(asked, view, model)
        if plan.lacking:
            yield self._stock("no_column", column=plan.lacking)
            return
        if plan.kind == "search":
            most = _WEIGHED_FOR_AN_EXTREME if plan.sort_keys else _WEIGHED
            found = self._search.find(plan.words, most, plan.allowed)
            yield self._stock("closest", found[:_OFFERED]) if found else self._apology
            plan.products = self._fitting(plan, found, model)
            if not plan.products:
                yield self._stock("no_match" if plan.allowed is None else "none_within_limits")
                return
        values = {"rows": list(map(self._catalog.facts, plan.products)), "asked": asked[-1]}
        listing = self._stock(plan.kind, plan.products)
        yield listing
        if plan.kind == "about":
            prompt = self._templates.prompt("catalog/rows_say", **values)
            if yes_log_odds(model, [prompt])[0] < 0:
                yield self._stock("not_said", plan.products)
                return
        yield self._written(question, plan, values, model, listing)

    def _plan(self, asked: list[str], view: InView, model: Model) -> Plan:
        prompt = self._templates.prompt(
            "catalog/plan",
            columns=[name for name in self._catalog.numbers if name != self._catalog.price],
            shown=[self._catalog.names[product] for product in view.products],
            last_named=[view.products.index(product) + 1 for product in view.last_named],
            earlier=asked[-1 - _EARLIER_MESSAGES : -1],
            asked=asked[-1],
        )
        line = model.write(prompt, _PLAN_TOKENS, stop=("\n",))
        return read_plan(line, self._catalog, view) or Plan("search", asked[-1])

    def _fitting(self, plan: Plan, found: list[int], model: Model) -> list[int]:
        """A search always finds something, so the model says which of it is what was asked for."""
        matches = [Match(plan.words, self._catalog.text(at)[:_WEIGHED_CHARACTERS]) for at in found]
        log_odds = dict(zip(found, self._ranker.log_odds(matches, model), strict=True))
        keys = plan.sort_keys
        fitting = [product for product in found if log_odds[product] > 0]
        return sorted(fitting, key=lambda at: keys[at] if keys else -log_odds[at])[:_OFFERED]

    def _written(
        self, talk: Talk, plan: Plan, values: dict[str, Any], model: Model, listing: Answer
    ) -> Answer:
        """Each sentence is told as soon as it has passed the check."""
        checker = Checker(self._catalog, plan.products, plan.limits, talk.persona)
        speech, checked = Speech(model.audience), 0

        def hear(text: str) -> bool:
            nonlocal checked
            for end in SENTENCE_END.finditer(text, checked):
                sentence, checked = checker.passed(text[checked : end.end()]), end.end()
                if sentence and not speech.add(sentence if speech.said else sentence.lstrip()):
                    return False
            return model.audience("")

        prompt = self._templates.prompt("catalog/reply", voice=talk.persona, **values)
        tokens = min(talk.max_tokens or _REPLY_TOKENS, _REPLY_TOKENS)
        hear(model.stream(prompt, tokens, hear, stop=("\n\n",)) + " ")
        details = {"plan": plan.kind, "search": plan.words, "dropped": checker.dropped}
        marks = (UNGROUNDED,) * bool(checker.dropped)
        if not speech.said:
            return replace(listing, details={**listing.details, **details}, marks=marks + UNUSABLE)
        spoken_of = checker.cited or plan.products
        if plan.kind == "search" and not checker.cited:
            speech.add(f"\n{listing.output}")
        details |= {"method": "written", "products": list(map(self._catalog.row, spoken_of))}
        return Answer(speech.said, details, marks)

    def _stock(self, kind: str, products: Sequence[int] = (), column: str = "") -> Answer:
        """A reply in fixed words, made from the rows alone."""
        catalog = self._catalog
        named = [(catalog.names[at], catalog.facts(at).get(catalog.price or "")) for at in products]
        lines = self._templates.lines(
            "catalog/stock_replies", kind=kind, named=named, column=column
        )
        return Answer(
            "\n".join(lines), {"method": kind, "products": list(map(catalog.row, products))}
        )
