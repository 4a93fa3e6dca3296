"""Carrying out one step of a plan. With no writer, the model is not asked."""

from collections.abc import Sequence
from dataclasses import replace

from solution.chatbot.carry_over import with_earlier_limits
from solution.chatbot.cues import cued_limits
from solution.chatbot.history import GONE, History
from solution.chatbot.limits import Limits, Offer
from solution.chatbot.passages import without_payment
from solution.chatbot.plan import ON_PRODUCTS, SEARCHING, Step
from solution.chatbot.policies import Policies
from solution.chatbot.references import points_back, products_meant
from solution.chatbot.reply.advice import Advice
from solution.chatbot.reply.wording import Reply
from solution.chatbot.search.finder import Finder, Found, Verdicts
from solution.chatbot.search.index import NAMES_A_PRODUCT_ABOVE, ProductSearch, Query
from solution.chatbot.search.terms import content_stems
from solution.chatbot.unplanned import earlier_subject, own_search
from solution.methods.encoder import looks_foreign


class Actions:
    def __init__(
        self, search: ProductSearch, policies: Policies | None, history: History, verdicts: Verdicts
    ) -> None:
        self._search, self._catalog, self._policies = search, search.catalog, policies
        self._history, self._asked, self._verdicts = history, history.asked[-1], verdicts
        self._finders: dict[Step, Finder] = {}
        self.searches: list[tuple[str, Found]] = []  # for the log

    def take(self, planned: Step, advice: Advice) -> None:
        step = self._on_products(planned, advice) if planned.action in ON_PRODUCTS else planned
        is_headed = False
        if step.action in SEARCHING:
            found = self._find(step, advice)
            is_headed = found.outcome not in ("sold_out", "no_more")
            if step is planned:  # a name that fits no product may be a person's
                self.searches.append((step.words, found))
        elif step.action not in ON_PRODUCTS:
            self._aside(step, advice)
        if self._is_news(step) and not is_headed:  # or the next turn would not know of it
            earlier = " ".join(search.words for search in self._history.searches)
            words = step.words if step.action in SEARCHING else earlier
            advice.reply.say("noted", searched=advice.reply.searched(words, step.limits))

    def _is_news(self, step: Step) -> bool:
        return not set(step.limits.each()) <= set(self._history.limits.each())

    def _find(self, step: Step, advice: Advice) -> Found:
        reply = advice.reply
        found = self._judged(step) if advice.writer else self._finder(step).closest()
        if found.outcome in ("sold_out", "no_more"):
            reply.note(found.outcome, found.offers)
        elif found.outcome == "no_match":
            reply.stock("no_match", (), step.words, found.limits, found.lacking)
            self._name_the_nearest(found.offers, reply)
        else:
            kind = "search" if found.outcome == "found" else found.outcome
            reply.stock(kind, found.offers, step.words, found.limits, found.lacking)
            if len(found.offers) > 2 and self._is_vague(step):
                reply.say("narrow")
            if found.offers and advice.writer and advice.writer.voice and reply.is_heard:
                advice.remark(found.offers, step.words)
        return found

    def _is_vague(self, step: Step) -> bool:
        """It asks for a whole department."""
        departments = map(content_stems, self._catalog.departments)
        return not (step.limits or step.order) and content_stems(step.words) in departments

    def _finder(self, step: Step) -> Finder:
        if step not in self._finders:
            # A new limit already says what was wrong with those that were shown.
            is_turned_down = step.action == "more" and not self._is_news(step)
            seen = self._history.numbers if is_turned_down else ()
            self._finders[step] = Finder(self._search, step, seen)
        return self._finders[step]

    def _judged(self, step: Step) -> Found:
        """Words such as "one for my wife" miss the subject, so its products are judged before a No."""
        found = self._finder(step).judged(self._verdicts)
        subject = found.outcome == "no_match" and earlier_subject(self._history, self._search)
        if not subject:
            return found
        again = self._finder(replace(step, query=Query(subject, step.words))).judged(self._verdicts)
        return replace(again, outcome="closest") if again.outcome == "found" else found

    def _name_the_nearest(self, offers: Sequence[Offer], reply: Reply) -> None:
        """It is named, and not offered, so it gets no card."""
        if offers:
            product = offers[0].product
            department = "".join(self._catalog.categories(product)[-1:])
            reply.say("nearest", other=self._catalog.names[product], department=department)
        else:
            reply.say("ask")

    def _on_products(self, step: Step, advice: Advice) -> Step:
        """The step again, or a search if it names nothing that the shop is known to have."""
        products, unknown = products_meant(step.references, self._history, self._search)
        if unknown and not products:
            name, products = unknown[0], self._history.last_named
            if self._is_a_topic(name, step):
                step = replace(step, words=f"{step.words}, {name}")
            elif not self._stands_for_it(name):
                return self._as_a_search(Step("search", without_payment(name)), step)
            elif step.action == "buy":
                advice.reply.say("which_product")
                return step
        if not (self._history.last_named or set(products) - {GONE}):
            if (
                self._search.nearness(self._asked) < NAMES_A_PRODUCT_ABOVE
                and self._history.asked[1:]
            ):
                advice.reply.say("which_product")
                return step
            return self._as_a_search(own_search(self._history, self._search, Limits()), step)
        if step.action in ("compare", "recommend") and len(products) < 2 <= len(
            self._history.listed
        ):
            products = list(dict.fromkeys([*products, *self._history.listed]))
        offers = [step.limits.nearest_offer(self._catalog, at) for at in products if at != GONE]
        if step.action == "recommend" or (step.action == "compare" and len(offers) == 1):
            offers = [offer for offer in offers if step.limits.offer(self._catalog, offer.product)]
            if not offers and (subject := earlier_subject(self._history, self._search)):
                return Step("search", subject, limits=step.limits)
        if not offers:
            advice.reply.note("unknown_product")
        elif step.action == "buy" and len(offers) > len(step.references):
            advice.reply.say("which")
        elif step.action == "buy":
            for offer in offers:
                advice.reply.say("buy", offer)
        else:
            act = {"compare": advice.compare, "recommend": advice.recommend}
            act.get(step.action, advice.answer)(offers, step.words)
        return step

    def _stands_for_it(self, name: str) -> bool:
        """The model may write "the product" for "it", and that is nothing that the shop lacks."""
        is_own = looks_foreign(self._asked) or content_stems(name) & content_stems(self._asked)
        return not is_own and points_back(name, self._search)

    def _as_a_search(self, search: Step, planned: Step) -> Step:
        cued = cued_limits(self._asked, self._search)  # the plan has those exclusions that hold
        wanted = tuple(facet for facet in cued.facets if not facet.is_refused)
        limits = planned.limits.lasting().then(replace(cued, facets=wanted))
        return with_earlier_limits(replace(search, limits=limits), self._history, self._search)

    def _is_a_topic(self, name: str, step: Step) -> bool:
        """In "what is in the box?", a model may take the box for the product."""
        is_open = (
            step.action in ("question", "price") and name.islower() and self._history.last_named
        )
        return bool(is_open) and self._search.nearness(name) < NAMES_A_PRODUCT_ABOVE

    def _aside(self, step: Step, advice: Advice) -> None:
        """What concerns no product is answered by a quotation, or in words that claim nothing."""
        reply, policies = advice.reply, self._policies
        contact = policies.contact() if policies and step.action in ("policy", "human") else None
        if step.action == "policy":
            quotation = policies.answer(step.words or self._asked) if policies else None
            reply.note("policy" if quotation else "no_policy", quotation=quotation or "")
            if contact and not quotation:
                reply.say("contact", quotation=contact)
        elif step.action == "human":
            reply.say("contact" if contact else "no_contact", quotation=contact)
        elif step.action == "help":
            reply.say("ask")
        elif advice.writer and advice.writer.voice and (said := advice.writer.small_talk()):
            reply.say("small_talk", said=said)
        elif step.action == "hello":
            reply.stock("chat")
        else:
            reply.say(step.action)
