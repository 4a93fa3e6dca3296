"""What is said of particular products: answers, comparisons and picks. Code writes every price."""

from collections.abc import Sequence
from dataclasses import dataclass

from solution.chatbot.catalog import PRICE, one_line
from solution.chatbot.limits import Limits, Offer
from solution.chatbot.passages import passages_of, similarities
from solution.chatbot.reply.checker import is_about_safety
from solution.chatbot.reply.wording import Reply
from solution.chatbot.reply.writer import SILENT, Excerpt, Writer
from solution.chatbot.search.index import ProductSearch
from solution.chatbot.search.terms import content_stems
from solution.methods.pick import best_first

DETAILS = "details"  # the topic of "tell me more"
_LINKS, _STOCK = {"link", "photo", "pictur", "imag"}, {"stock", "avail"}
_PASSAGES, _FEWEST_PASSAGES = 4, 2  # for all the products together, and for each
_TITLE_CHARACTERS = 140
_QUOTED_ABOVE = 0.35


@dataclass(frozen=True)
class Advice:
    search: ProductSearch
    reply: Reply
    limits: Limits
    writer: Writer | None

    def answer(self, offers: Sequence[Offer], topics: str) -> None:
        """The model is asked only what the feed's own columns leave open."""
        rest = [t for t in map(str.strip, topics.split(",")) if not self._from_columns(offers, t)]
        if rest:
            self._describe("answer", offers, ", ".join(rest) or DETAILS)

    def compare(self, offers: Sequence[Offer], topics: str) -> None:
        self._price_difference(offers)
        if topics:
            self.answer(offers, topics)
        else:
            self._describe("compare", offers, "")

    def recommend(self, offers: Sequence[Offer], topic: str) -> None:
        excerpts = self._excerpts(offers, topic)
        place, reason = self.writer.on_one("pick", excerpts, topic) if self.writer else (0, None)
        quotation = "" if reason else "".join(excerpts[place].passages[:1])
        self.reply.say("pick", offers[place], said=reason, quotation=quotation)

    def remark(self, offers: Sequence[Offer], words: str) -> None:
        """On a list, in the shop's voice."""
        if self.writer:
            place, said = self.writer.on_one("pick", self._excerpts(offers, words), words)
            if said:
                self.reply.say("remark", number=place + 1, said=said)

    def _price_difference(self, offers: Sequence[Offer]) -> None:
        priced = sorted(
            (offer for offer in offers if offer.variants[0].price), key=lambda o: o.price
        )
        if len(priced) > 1:
            low, high, currency = priced[0], priced[-1], self.search.catalog.feed.currency
            gap = high.price - low.price
            amount = f"{gap:.3f}".removesuffix("0").removesuffix(".00")
            self.reply.say(
                "price_difference" if gap else "same_price",
                low,
                other=self.search.catalog.names[high.product],
                difference=currency.written_with(amount) if currency else amount,
            )

    def _from_columns(self, offers: Sequence[Offer], topic: str) -> bool:
        catalog, asked = self.search.catalog, content_stems(topic)
        column = next((c for c in catalog.numbers if asked and asked == content_stems(c)), None)
        if asked and asked <= {PRICE, "cost"}:
            kind = "price"
        elif asked and asked <= _STOCK:
            kind = "stock"
        elif asked & _LINKS:
            kind = "link"
        elif column:
            kind = "column"
        else:
            return False
        for offer in offers:
            cell = one_line(catalog.products[offer.product].facts.get(column or "", ""))
            self.reply.say(kind, offer, column=column, cell=cell)
        if kind == "price" and len(offers) == 2:
            self._price_difference(offers)
        return True

    def _describe(self, task: str, offers: Sequence[Offer], topic: str) -> None:
        excerpts = self._excerpts(offers, topic)
        if self.writer and not is_about_safety(f"{topic} {self.writer.asked}", self.limits):
            sentences = self.writer.on_each(task, excerpts, topic)
        else:
            sentences = [None] * len(offers)
        for offer, excerpt, said in zip(offers, excerpts, sentences, strict=True):
            if said and said != SILENT:
                self.reply.say("said", offer, said=said)
            elif quotation := self._quotation(excerpt, topic, is_doubted=said == SILENT):
                self.reply.say("quoted", offer, quotation=quotation)
            elif self.writer and topic not in ("", DETAILS):
                self.reply.say("silent", offer)
            else:
                self.reply.stock("compare" if task == "compare" else "about")
                self.reply.listing(offer)

    def _quotation(self, excerpt: Excerpt, topic: str, *, is_doubted: bool) -> str:
        """A model may call a listing silent that is not, so the topic's very words overrule it."""
        if topic in ("", DETAILS):
            return " ".join(excerpt.passages[:2])
        passages, asked = [*excerpt.passages, excerpt.title], content_stems(topic)
        if is_doubted:
            return next((text for text in passages if asked <= content_stems(text)), "")
        scores = similarities(topic, excerpt.passages, self.search.encoder)
        floor = _QUOTED_ABOVE if self.search.encoder else 0
        return " ".join(excerpt.passages[at] for at in best_first(scores)[:2] if scores[at] > floor)

    def _excerpts(self, offers: Sequence[Offer], topic: str) -> list[Excerpt]:
        """Passages near the topic. With none, the first that set a product apart from the others."""
        catalog = self.search.catalog
        listings = [passages_of(catalog, offer.product) for offer in offers]
        most, excerpts = max(_FEWEST_PASSAGES, _PASSAGES // len(offers)), []
        for offer, passages in zip(offers, listings, strict=True):
            if topic in ("", DETAILS):
                own = [p for p in passages if len(offers) == 1 or not all(p in e for e in listings)]
                chosen = sorted(own, key=lambda text: ": " in text[:20])[:most]  # prose first
            else:
                nearest = best_first(similarities(topic, passages, self.search.encoder))
                chosen = [passages[at] for at in nearest[:most]]
            title = one_line(catalog.products[offer.product].title[:_TITLE_CHARACTERS])
            excerpts.append(Excerpt(title, chosen))
        return excerpts
