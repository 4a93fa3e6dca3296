"""One turn of the shopping assistant: plan, search, weigh what was found, then write and check."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from solution.catalog.assistant.checking import Checker
from solution.catalog.assistant.planning import InView, Plan, products_in_view, read_plan
from solution.catalog.assistant.products import Catalog
from solution.catalog.assistant.search import ProductSearch
from solution.catalog.grounding import UNGROUNDED, is_supported
from solution.catalog.ranking import Match, Ranker
from solution.engine.contract import Prompt
from solution.methods.model import Model
from solution.methods.talk import Speech, Talk
from solution.methods.write import SENTENCE_END
from solution.runs.family import UNUSABLE, Answer, Answerer
from solution.templates import Templates

_WEIGHED, _WEIGHED_FOR_AN_EXTREME, _OFFERED = 4, 10, 3
_WEIGHED_CHARACTERS = 200
_PLAN_TOKENS, _REPLY_TOKENS = 32, 120
_WRITING_SHARE = 0.75  # of the time left, so that what was written can still be checked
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
        if plan.kind == "search":
            most = _WEIGHED_FOR_AN_EXTREME if plan.sort_keys else _WEIGHED
            found = self._search.find(plan.words, most, plan.allowed)
            yield self._stock("closest", found[:_OFFERED]) if found else self._apology
            plan.products = self._fitting(plan, found, model)
            if not plan.products:
                yield self._stock("no_match" if plan.allowed is None else "none_within_limits")
                return
        listing = self._stock(plan.kind, plan.products, plan.lacking)
        yield listing
        if plan.kind != "search":
            yield self._reply(question, plan, asked[-1], model, listing)
            return
        is_heard = all(map(model.audience, listing.output.splitlines(keepends=True)))
        # A remark on a list adds little but the shop's voice, and is where a model most invents.
        if is_heard and question.persona and not plan.lacking:
            yield self._remark(question, plan, asked[-1], model, listing)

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
        plan = read_plan(line, self._catalog, view)
        if plan is None:
            model.marks.update(UNUSABLE)  # the message's limits, such as a price, are not applied
        return plan or Plan("search", asked[-1])

    def _fitting(self, plan: Plan, found: list[int], model: Model) -> list[int]:
        """A search always finds something, so the model says which of it is what was asked for."""
        matches = [Match(plan.words, self._catalog.text(at)[:_WEIGHED_CHARACTERS]) for at in found]
        log_odds = dict(zip(found, self._ranker.log_odds(matches, model), strict=True))
        keys = plan.sort_keys
        # By their facts, so that a row that the catalogue has twice is offered once.
        fitting: dict[str, int] = {}
        for product in found:
            if log_odds[product] > 0:
                fitting.setdefault(repr(self._catalog.facts(product)), product)
        ordered = sorted(fitting.values(), key=lambda at: keys[at] if keys else -log_odds[at])
        return ordered[:_OFFERED]

    def _reply(self, talk: Talk, plan: Plan, asked: str, model: Model, stock: Answer) -> Answer:
        said, checker = self._speak(talk, plan, asked, model, is_listed=False)
        if said:
            answer = self._written(said, checker.cited or plan.products)
        elif plan.kind == "about" and checker.dropped:
            answer = self._stock("not_said", plan.products)
        else:
            answer = replace(stock, marks=UNUSABLE)
        return _with_checks(answer, plan, checker)

    def _remark(self, talk: Talk, plan: Plan, asked: str, model: Model, listing: Answer) -> Answer:
        said, checker = self._speak(talk, plan, asked, model, is_listed=True)
        answer = self._written(listing.output + said, plan.products) if said else listing
        return _with_checks(answer, plan, checker)

    def _speak(
        self, talk: Talk, plan: Plan, asked: str, model: Model, *, is_listed: bool
    ) -> tuple[str, Checker]:
        """Each sentence is told as it passes its checks."""
        rows = list(map(self._catalog.facts, plan.products))
        checker = Checker(self._catalog, plan.products, plan.limits, talk.persona, is_listed)
        prompt = self._templates.prompt(
            "catalog/reply",
            voice=talk.persona,
            rows=rows,
            asked=asked,
            is_listed=is_listed,
            has_prices=self._catalog.price is not None,
        )
        tokens = min(talk.max_tokens or _REPLY_TOKENS, _REPLY_TOKENS)
        speech = Speech(model.audience)

        def rows_say(sentence: str) -> bool:
            return not rows or is_supported(model, self._templates, rows, sentence)

        def tell(sentence: str) -> bool:
            passed = checker.passed(sentence, rows_say)
            if passed and not speech.said:
                passed = "\n" * is_listed + passed.lstrip()
            return speech.add(passed or "")

        _write_sentences(model, prompt, tokens, tell, at_once=not rows)
        return speech.said, checker

    def _written(self, text: str, products: Sequence[int]) -> Answer:
        return Answer(text, {"method": "written", **self._shown(products)})

    def _shown(self, products: Sequence[int]) -> dict[str, object]:
        cards = [self._catalog.card(at, number) for number, at in enumerate(products, 1)]
        return {"products": list(map(self._catalog.row, products)), "cards": cards}

    def _stock(self, kind: str, products: Sequence[int] = (), lacking: str | None = None) -> Answer:
        """A reply in fixed words, made from the rows alone."""
        catalog = self._catalog
        named = [(catalog.names[at], catalog.facts(at).get(catalog.price or "")) for at in products]
        lines = self._templates.lines(
            "catalog/stock_replies", kind=kind, named=named, lacking=lacking
        )
        return Answer("\n".join(lines), {"method": kind, **self._shown(products)})


def _with_checks(answer: Answer, plan: Plan, checker: Checker) -> Answer:
    details = {"plan": plan.kind, "search": plan.words, "dropped": checker.dropped}
    marks = (UNGROUNDED,) * bool(checker.dropped)
    return Answer(answer.output, {**answer.details, **details}, marks + answer.marks)


def _write_sentences(
    model: Model, prompt: Prompt, tokens: int, tell: Callable[[str], bool], *, at_once: bool
) -> None:
    """`tell` hears each whole sentence: `at_once`, or else when the engine is free to be asked again."""
    told = 0

    def hear(text: str) -> bool:
        nonlocal told
        for end in SENTENCE_END.finditer(text, told):
            sentence, told = text[told : end.end()], end.end()
            if not tell(sentence):
                return False
        return model.audience("")

    writer = model if at_once else model.within(_WRITING_SHARE * model.deadline.left)
    listener = hear if at_once else lambda _: model.audience("")
    hear(writer.stream(prompt, tokens, listener, stop=("\n\n",)) + " ")
