"""A feed as the assistant uses it: names to say, facts to read, and amounts to filter by."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from solution.methods.encoder import Vector
from solution.products.amounts import read_amounts
from solution.products.choices import ColumnChoices
from solution.products.export import Export, read_export
from solution.products.feed import feed_of
from solution.products.product import Variant

PRICE = "price"
_NAME_CHARACTERS = 70
_HEADING_CHARACTERS = 100
_CELL_CHARACTERS = 400
_ROW_CHARACTERS = 800
_INDEXED_CHARACTERS = 4000
_DEPARTMENTS = 10
_UNIT_IN_A_NAME = re.compile(r"([^\W_]+)\W*$")
_CATEGORY_BREAK = re.compile(r"\s*(?:>|»|/|\|)\s*")
# A product's text must not pass for our own marks: “a name” and [1].
_ESCAPED = str.maketrans("“”[]", '""()')


class Catalog:
    def __init__(
        self,
        path: Path,
        title: str | None = None,
        encoding: str | None = None,
        choices: ColumnChoices | None = None,
        export: Export | None = None,
    ) -> None:
        self._encoding, choices = encoding, choices or ColumnChoices(title)
        export = export or read_export(path, choices, encoding)
        self.path, self.stamp, self.ends_a_line = path, export.stamp, export.ends_a_line
        self.feed = feed_of(export, choices)
        self._choices = replace(choices, fixed=choices.fixed or self.feed.columns)
        self._export = export if self.feed.valid_until else None
        self.products, self.title = self.feed.products, self.feed.columns.title
        self.price = PRICE if self.feed.columns.prices else None
        self.numbers: dict[str, Vector] = {}
        self.units: dict[str, str] = {}
        for name in set(self.feed.columns.public) - {self.title}:
            cells = [product.facts.get(name, "").removesuffix("/5") for product in self.products]
            if amounts := read_amounts(cells):
                self.numbers[name] = np.array(amounts[0])
                self.units[name] = amounts[1] or "".join(_UNIT_IN_A_NAME.findall(name)).lower()
        prices = [[v.price for v in product.variants if v.price] for product in self.products]
        self.lowest = np.array([min((p.low for p in ps), default=np.nan) for ps in prices])
        self.highest = np.array([max((p.high for p in ps), default=np.nan) for ps in prices])
        self.options = options_of([v for product in self.products for v in product.variants])
        self.names = _distinct_names([product.title for product in self.products])
        self.by_name = {name: product for product, name in enumerate(self.names)}

    def reread(self) -> "Catalog":
        """The file as it is now, in which nothing is public that was not at start-up."""
        return Catalog(self.path, encoding=self._encoding, choices=self._choices)

    def repriced(self) -> "Catalog":
        """The same rows, after a sale has started or ended."""
        return Catalog(self.path, None, self._encoding, self._choices, self._export)

    def __len__(self) -> int:
        return len(self.products)

    def facts(self, product: int) -> dict[str, str]:
        """What the model is shown: the title first, and no identifier or link."""
        variants = self.products[product].variants
        prices = {label_of(v): v.price.text for v in variants if v.price}
        if len(set(prices.values())) > 1:
            price = "; ".join(f"{label} {text}" for label, text in prices.items())
        else:
            price = next(iter(prices.values()), "")
        return self._described(product) | ({PRICE: one_line(price)} if price else {})

    def text(self, product: int) -> str:
        """What is encoded. It has no price or stock, which change too often to encode."""
        return ". ".join(v for n, v in self._described(product).items() if n not in self.numbers)

    def whole_text(self, product: int) -> str:
        """What is indexed by its words."""
        whole = self.products[product]
        options = [value for values in options_of(whole.variants).values() for value in values]
        return " ".join([*(text[:_INDEXED_CHARACTERS] for text in whole.facts.values()), *options])

    def heading(self, product: int) -> str:
        """Enough to tell what kind of thing it is."""
        title = one_line(self.products[product].title[:_HEADING_CHARACTERS])
        return title + "".join(f" ({one_line(name)})" for name in self.categories(product)[-1:])

    def categories(self, product: int) -> list[str]:
        """The widest first."""
        return list(filter(None, _CATEGORY_BREAK.split(self.products[product].category)))

    @cached_property
    def departments(self) -> list[str]:
        """The largest categories, at the first level where the shop has more than one."""
        paths = Counter(product.category for product in self.products if product.category)
        names: Counter[str] = Counter()
        for level in range(3):
            if len(names) < 2:
                names = Counter()
                for path, count in paths.items():
                    names[one_line(_CATEGORY_BREAK.split(path)[: level + 1][-1])] += count
        return [name[:_NAME_CHARACTERS] for name, _ in names.most_common(_DEPARTMENTS) if name]

    def _described(self, product: int) -> dict[str, str]:
        facts, room = {}, _ROW_CHARACTERS
        for name, text in self.products[product].facts.items():
            cell = one_line(text[:_CELL_CHARACTERS])
            cell = cell if name in self.numbers else cell[: max(0, room)]
            if cell and not cell.startswith(("http://", "https://")):
                facts[name], room = cell, room - len(cell)
        for name, values in options_of(self.products[product].variants).items():
            facts[one_line(name)] = one_line(", ".join(values)[:_CELL_CHARACTERS])
        return facts


def options_of(variants: Sequence[Variant]) -> dict[str, list[str]]:
    options: dict[str, dict[str, None]] = {}
    for variant in variants:
        for name, values in variant.options.items():
            options.setdefault(name, {}).update(dict.fromkeys(values))
    return {name: list(values) for name, values in options.items()}


def label_of(variant: Variant) -> str:
    return one_line(" / ".join(each[0] for each in variant.options.values() if len(each) == 1))


def one_line(text: str) -> str:
    return " ".join(text.translate(_ESCAPED).split())


def _distinct_names(titles: Sequence[str]) -> list[str]:
    """Short enough to say, but whole where two would be alike, and numbered if they still are."""
    whole = [one_line(title[:_CELL_CHARACTERS]) for title in titles]
    short = [
        title
        if len(title) <= _NAME_CHARACTERS
        else title[:_NAME_CHARACTERS].rsplit(" ", 1)[0] + "…"
        for title in whole
    ]
    shorts, wholes, seen = Counter(short), Counter(whole), Counter[str]()
    names = []
    for name, title in zip(short, whole, strict=True):
        seen[name] += wholes[title] > 1
        numbered = title if wholes[title] == 1 else f"{name} ({seen[name]})"
        names.append(name if shorts[name] == 1 else numbered)
    return names
