"""What a shopper has ruled out. Code applies it to every list, on every path."""

import operator
import re
from dataclasses import dataclass, replace

import numpy as np

from solution.chatbot.amounts import Quantity, in_base_units, measures_in
from solution.chatbot.catalog import PRICE, Catalog
from solution.chatbot.search.index import Allowed
from solution.chatbot.search.terms import stems
from solution.methods.units import unit_named
from solution.methods.words import words_of
from solution.products.product import Variant

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COLOUR, SIZE, WORD, CURRENCY = "colour", "size", "word", "currency"

_OPTION_NAMES = {
    COLOUR: ("colo", "farbe", "couleur", "kleur", "cor"),
    SIZE: ("size", "größe", "taille", "talla", "taglia", "maat", "tamanho"),
}
_SAME_AS = {"gray": "grey", "navi": "blue", "oliv": "green", "burgundi": "red", "charcoal": "grey"}
_SIZE_LETTERS = {"extra": "x", "small": "s", "medium": "m", "larg": "l", "2xl": "xxl"}
_DENIALS = frozenset("not cannot never t nicht pas unsuitable".split())
_SAID_TO_LACK = re.compile(
    r"\b(?:(?:free (?:from|of)|no|non|without|ohne|sans|sin|senza)[ -]\w+"
    r"|\w+(?:[ -]free|frei)\b)",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Bound:
    subject: str  # the price, a column of amounts, or nothing for whatever has the amount's unit
    comparison: str
    amount: Quantity
    is_budget: bool = False  # it outlasts a change of product

    @property
    def text(self) -> str:
        return self.amount.text

    @property
    def is_upper(self) -> bool:
        return self.comparison.startswith("<")

    def admits(self, value: float) -> bool:
        return bool(COMPARISONS[self.comparison](value, self.amount.value))

    def as_a_budget(self) -> "Bound":
        return replace(self, is_budget=self.subject == PRICE and self.is_upper)

    def replaces(self, old: "Bound") -> bool:
        ours, theirs = self.amount.currency, old.amount.currency
        if (ours and theirs and not ours.may_be(theirs)) or (
            old.is_budget and self.is_upper and not self.is_budget and old.admits(self.amount.value)
        ):
            return False
        is_alike = (self.subject, self.amount.unit) == (old.subject, old.amount.unit)
        return is_alike and (self.is_upper == old.is_upper or not old.admits(self.amount.value))

    def holds(self, catalog: Catalog, product: int, variant: Variant) -> bool:
        """What does not state an amount is outside any bound on it."""
        if self.subject == PRICE:
            price = variant.price
            return price is not None and self.admits(price.low if self.is_upper else price.high)
        units = {name: unit_named(unit) for name, unit in catalog.units.items()}
        if not self.amount.unit or (self.subject and not units[self.subject]):
            return self.admits(catalog.numbers[self.subject][product])
        limit, base = self.amount.in_base_units()
        in_columns = [
            in_base_units(catalog.numbers[name][product], unit)
            for name, unit in units.items()
            if unit and self.subject in (name, "") and not np.isnan(catalog.numbers[name][product])
        ]
        stated = [value for value, unit in in_columns if unit == base]
        for text in (_options(variant), catalog.products[product].title, catalog.text(product)):
            stated = stated or [value for value, unit in measures_in(text) if unit == base]
        return any(COMPARISONS[self.comparison](value, limit) for value in stated)


@dataclass(frozen=True, slots=True)
class Facet:
    """A colour or a size that is wanted, or a word that is refused."""

    name: str
    values: tuple[str, ...]  # any of them
    is_loose: bool = False  # a product that has no such option passes

    @property
    def is_refused(self) -> bool:
        return self.name == WORD

    def holds(self, catalog: Catalog, product: int, variant: Variant) -> bool:
        if self.is_refused:
            facts = catalog.products[product].facts.values()
            return not self.is_in(_what_it_has(" ; ".join([*facts, _options(variant)])))
        chosen = option_values(self.name, variant)
        if self.name == SIZE:
            sizes = chosen or catalog.products[product].title.split()
            is_met = not set(map(size_key, sizes)).isdisjoint(map(size_key, self.values))
        else:
            has = _colours(" ".join(chosen) or catalog.text(product))
            is_met = any(set(stems(value.replace("gray", "grey"))) <= has for value in self.values)
        return is_met or (self.is_loose and not chosen)

    def is_in(self, text: str) -> bool:
        """Also as the end or the start of a compound: "nut" is in hazelnuts."""
        had = set(stems(text))

        def has(stem: str) -> bool:
            return stem in had or any(
                len(stem) > 2 and (word.endswith(stem) or _opens(word, stem)) for word in had
            )

        return any(stems(value) and all(map(has, stems(value))) for value in self.values)


@dataclass(frozen=True, slots=True)
class Offer:
    """A product, in those of its variants that suit the shopper."""

    product: int
    variants: tuple[Variant, ...]  # the cheapest first

    @property
    def price(self) -> float:
        return self.variants[0].price.low if self.variants[0].price else np.inf

    @property
    def in_stock(self) -> bool | None:
        states = {variant.in_stock for variant in self.variants}
        return True if True in states else None if None in states else False


@dataclass(frozen=True, slots=True)
class Limits:
    bounds: tuple[Bound, ...] = ()
    facets: tuple[Facet, ...] = ()
    in_stock: bool = False  # what is sold out is never offered, and now not even mentioned

    def __bool__(self) -> bool:
        return bool(self.bounds or self.facets or self.in_stock)

    def each(self) -> "list[Limits]":
        bounds = [Limits(bounds=(bound,)) for bound in self.bounds]
        return bounds + [Limits(facets=(facet,)) for facet in self.facets]

    def then(self, later: "Limits") -> "Limits":
        """A later limit replaces one of its kind, and any that it contradicts. Exclusions add up."""
        bounds = [b for b in self.bounds if not any(new.replaces(b) for new in later.bounds)]
        renewed = {facet.name for facet in later.facets} - {WORD}
        facets = dict.fromkeys([*(f for f in self.facets if f.name not in renewed), *later.facets])
        return Limits((*bounds, *later.bounds), tuple(facets), self.in_stock or later.in_stock)

    def exclusions(self) -> "Limits":
        return Limits(facets=tuple(facet for facet in self.facets if facet.is_refused))

    def lasting(self) -> "Limits":
        return replace(self.exclusions(), bounds=tuple(b for b in self.bounds if b.is_budget))

    def off_price(self) -> "Limits":
        return replace(self, bounds=tuple(bound for bound in self.bounds if bound.subject != PRICE))

    def applicable(self, catalog: Catalog) -> tuple["Limits", str | None]:
        """Without a limit on what no product states, and the name of that."""
        prices = [bound.amount for bound in self.bounds if bound.subject == PRICE]
        if prices and not catalog.price:
            return self.off_price().applicable(catalog)[0], PRICE
        shops = catalog.feed.currency
        foreign = [p for p in prices if shops and p.currency and not p.currency.may_be(shops)]
        if foreign:
            comparable = tuple(bound for bound in self.bounds if bound.amount not in foreign)
            return replace(self, bounds=comparable).applicable(catalog)[0], CURRENCY
        if not catalog.options and any(f.name == SIZE and not f.is_loose for f in self.facets):
            loosened = (replace(f, is_loose=True) if f.name == SIZE else f for f in self.facets)
            return replace(self, facets=tuple(loosened)), SIZE
        return self, None

    def allowed(self, catalog: Catalog) -> Allowed:
        """A quick first cut. `offer` has the last word."""
        allowed = np.ones(len(catalog), dtype=bool)
        for bound in self.bounds:
            prices = catalog.lowest if bound.is_upper else catalog.highest
            if not bound.amount.unit:
                values = prices if bound.subject == PRICE else catalog.numbers[bound.subject]
                allowed &= COMPARISONS[bound.comparison](values, bound.amount.value)
        return allowed

    def offer(self, catalog: Catalog, product: int, *, sold_out: bool = False) -> Offer | None:
        limits: list[Bound | Facet] = [*self.bounds, *self.facets]
        variants = [
            variant
            for variant in catalog.products[product].variants
            if (variant.in_stock is False) == sold_out
            and all(limit.holds(catalog, product, variant) for limit in limits)
        ]
        variants.sort(key=lambda variant: variant.price.low if variant.price else np.inf)
        return Offer(product, tuple(variants)) if variants else None

    def nearest_offer(self, catalog: Catalog, product: int) -> Offer:
        """For a question on a product, which is answered even if nothing of it suits."""
        offers = (
            limits.offer(catalog, product, sold_out=sold_out)
            for limits in (self, Limits())
            for sold_out in (False, True)
        )
        return next(filter(None, offers))


def is_option_for(facet: str, option: str) -> bool:
    return any(word.startswith(_OPTION_NAMES[facet]) for word in option.lower().split())


def option_values(facet: str, variant: Variant) -> list[str]:
    options = variant.options.items()
    return [value for name, values in options if is_option_for(facet, name) for value in values]


def size_key(written: str) -> str:
    """The same for XL, X-Large and extra large, and for 9 and UK 9."""
    words = (_SIZE_LETTERS.get(stem, stem) for stem in stems(written))
    return "".join(word for word in words if word not in ("uk", "us", "eu", "cm"))


def _what_it_has(listing: str) -> str:
    """Without what it is said to lack, unless that is denied: "cannot be guaranteed nut-free"."""

    def kept(lack: re.Match[str]) -> str:
        clause = listing[: lack.start()].rpartition(". ")[2].rpartition(";")[2]
        return lack[0] if _DENIALS.intersection(words_of(clause)) else " "

    return _SAID_TO_LACK.sub(kept, listing)


def _opens(word: str, stem: str) -> bool:
    """Soy opens soybean, but nut does not open nutrit(ion)."""
    return word.startswith(stem) and (len(stem) > 4 or len(word) - len(stem) > 3)


def _options(variant: Variant) -> str:
    return " ; ".join(value for values in variant.options.values() for value in values)


def _colours(text: str) -> set[str]:
    return {*stems(text), *(_SAME_AS.get(stem, stem) for stem in stems(text))}
