"""A reply as it grows: lines in fixed words, with the products and cards that go with them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from solution.chatbot.catalog import PRICE, Catalog, label_of, one_line, options_of
from solution.chatbot.conditions import written
from solution.chatbot.limits import Limits, Offer
from solution.chatbot.passages import is_about_payment
from solution.methods.model import StreamCallback
from solution.methods.sentences import sentences_of
from solution.products.amounts import NUMBER
from solution.runs.family import Answer
from solution.templates import Templates

_MOST_VARIANTS_NAMED = 12


class Reply:
    def __init__(
        self,
        templates: Templates,
        catalog: Catalog,
        numbers: Mapping[int, int],
        translate: Callable[[str], str] | None = None,
        on_text: StreamCallback = lambda _: True,
    ) -> None:
        """`numbers` are products' places in earlier lists. With no `translate`, it is English."""
        self._templates, self._catalog, self._numbers = templates, catalog, dict(numbers)
        self._translate, self._on_text = translate, on_text
        self._lines: list[str] = []
        self._offers: dict[int, Offer] = {}
        self._listed, self._method = 0, ""
        self.is_heard = True

    def stock(
        self,
        kind: str,
        offers: Sequence[Offer] = (),
        words: str = "",
        limits: Limits | None = None,
        lacking: str | None = None,
    ) -> None:
        """A heading, and the offers in a numbered list, which goes on from an earlier one."""
        currency, first = self._catalog.feed.currency, self._listed + 1
        offers = [offer for offer in offers if offer.product not in self._offers]
        if kind in ("search", "closest") and not offers:
            return
        self._numbers |= {offer.product: number for number, offer in enumerate(offers, first)}
        self._listed += len(offers)
        self._add(
            "catalog/stock_replies",
            kind,
            offers,
            named=[(self._catalog.names[offer.product], self.price(offer)) for offer in offers],
            first=first,
            searched=self.searched(words, limits or Limits()),
            limits=limits,
            lacking=lacking,
            currency=currency.text if currency else "",
        )

    def note(self, kind: str, offers: Sequence[Offer] = (), quotation: str = "") -> None:
        names = [self._catalog.names[offer.product] for offer in offers]
        self._add("catalog/notes", kind, offers, names=names, quotation=quotation)

    def say(self, kind: str, offer: Offer | None = None, **values: Any) -> None:
        """A line of `chatbot/sentences`, on the shop or on one product."""
        if offer:
            name, link = self._catalog.names[offer.product], offer.variants[0].link
            values |= {"name": name, "price": self.price(offer), "link": link}
            values |= {"in_stock": offer.in_stock}
        offers = [offer] if offer else []
        self._add(
            "chatbot/sentences", kind, offers, departments=self._catalog.departments, **values
        )

    def listing(self, offer: Offer) -> None:
        """All that the feed says."""
        variants = self._catalog.products[offer.product].variants
        facts = self._catalog.facts(offer.product)
        del facts[self._catalog.title]
        prices = facts.pop(PRICE, "")
        sold_out = [label_of(variant) for variant in variants if variant.in_stock is False]
        self._add(
            "catalog/listing",
            "about",
            [offer],
            name=self._catalog.names[offer.product],
            price=self.price(offer),
            was=(price := offer.variants[0].price) and price.was,
            prices=prices if len({v.price.text for v in variants if v.price}) > 1 else "",
            facts={name: kept for name, text in facts.items() if (kept := _harmless(text))},
            in_stock=offer.in_stock,
            sold_out=list(filter(None, sold_out))[:_MOST_VARIANTS_NAMED],
        )

    def searched(self, words: str, limits: Limits) -> str:
        # Only plain words, since a model wrote them.
        plain = (
            word
            for word in words.split()
            if word.replace("-", "").replace("'", "").isalnum() or NUMBER.fullmatch(word)
        )
        return one_line(written(" ".join(plain), limits, is_english=self._translate is None))

    def price(self, offer: Offer) -> str | None:
        """With the variants that it is for, unless it is for all."""
        price, variants = offer.variants[0].price, self._catalog.products[offer.product].variants
        alike = [variant for variant in offer.variants if variant.price == price]
        whole, narrowed = options_of(variants), options_of(alike)
        only = "; ".join(", ".join(v) for name, v in narrowed.items() if len(v) < len(whole[name]))
        return one_line(f"{price.text if price else ''} {f'({only})' if only else ''}") or None

    def answer(self, **details: Any) -> Answer:
        offers = self._offers.values()
        products = [dict(offer.variants[0].columns) for offer in offers]
        shown = {
            "method": self._method,
            "products": products,
            "cards": list(map(self._card, offers)),
        }
        return Answer("\n".join(self._lines), shown | details)

    def _add(self, template: str, kind: str, offers: Sequence[Offer], /, **values: Any) -> None:
        for line in self._templates.lines(template, kind=kind, t=self._translate or str, **values):
            if line not in self._lines:
                self.is_heard = self._on_text("\n" * bool(self._lines) + line) and self.is_heard
                self._lines.append(line)
        self._offers |= {offer.product: offer for offer in offers}
        self._method = self._method or kind

    def _card(self, offer: Offer) -> dict[str, Any]:
        return {
            "number": self._numbers.get(offer.product),
            "name": self._catalog.names[offer.product],
            "price": self.price(offer),
            "in_stock": offer.in_stock,
            "link": offer.variants[0].link,
            "image": offer.variants[0].image,
        }


def _harmless(text: str) -> str:
    return " ".join(sentence for sentence in sentences_of(text) if not is_about_payment(sentence))
