"""What the shopper's last message asks for. The model writes it as one line, which is read here."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from solution.catalog.assistant.products import Catalog
from solution.catalog.assistant.search import Allowed
from solution.files.tables import column_name
from solution.methods.translation import plain_number

_MOST_IN_VIEW = 6
_BOUND = re.compile(r"(.+?)\s*([<>])=?\s*(?:\[(\d)\]|\D{0,3}(\d+(?:[.,]\d+)*))")
_EXTREME = re.compile(r"(lowest|highest) (.+)")
_PLAN = re.compile(r"\W*(search|about|compare|chat)\b:?(.*)", re.I)


@dataclass(frozen=True, slots=True)
class InView:
    """The products that "the second" or "that one" may mean."""

    products: list[int]
    last_named: list[int]


@dataclass
class Plan:
    kind: Literal["search", "about", "compare", "chat"]
    words: str = ""
    products: list[int] = field(default_factory=list)
    allowed: Allowed | None = None
    limits: list[str] = field(default_factory=list)  # the numbers that `allowed` was made from
    sort_keys: Sequence[float] | None = None  # for each product; the lowest comes first
    lacking: str | None = None  # a column to filter on that the catalogue does not have


def products_in_view(catalog: Catalog, replies: Sequence[str]) -> InView:
    """A list keeps its order while the talk stays within it. A new one goes before it."""
    products: list[int] = []
    last_named: list[int] = []
    for named in filter(None, map(catalog.named_in, replies)):
        if not set(named) <= set(products):
            products = list(dict.fromkeys(named + products))[:_MOST_IN_VIEW]
        last_named = [product for product in named if product in products]
    return InView(products, last_named)


def read_plan(line: str, catalog: Catalog, view: InView) -> Plan | None:
    found = _PLAN.match(line)
    if found is None:
        return None
    kind, rest = found[1].lower(), found[2].strip()
    if kind == "chat":
        return Plan("chat")
    if kind == "search":
        words, *conditions = map(str.strip, rest.split(";"))
        plan = Plan("search", words)
        for condition in conditions:
            _narrow(plan, condition, catalog, view)
        return plan if words else None
    numbers = dict.fromkeys(map(int, re.findall(r"\b\d\b", rest)))
    products = [view.products[n - 1] for n in numbers if 0 < n <= len(view.products)]
    return Plan("about" if kind == "about" else "compare", "", products) if products else None


def _narrow(plan: Plan, condition: str, catalog: Catalog, view: InView) -> None:
    bound, extreme = _BOUND.match(condition), _EXTREME.match(condition)
    asked = bound[1] if bound else extreme[2] if extreme else None
    if asked is None:
        plan.words += f" {condition}"
        return
    columns = {column_name(name): name for name in catalog.numbers}
    column = columns.get(column_name(asked), catalog.price if asked == "price" else None)
    if column not in catalog.numbers:
        if asked == "price":
            plan.lacking = asked
        else:
            plan.words += f" {condition}"  # a title may still say "64 GB"
        return
    values = catalog.numbers[column]
    allowed = ~np.isnan(values)
    if extreme:
        plan.sort_keys = (values if extreme[1] == "lowest" else -values).tolist()
    elif bound and bound[4]:
        plan.limits.append(plain_number(bound[4]))
        limit = float(plan.limits[-1]) if plan.limits[-1].count(".") < 2 else np.nan
        allowed = (operator.le if bound[2] == "<" else operator.ge)(values, limit)
    elif bound and 0 < int(bound[3]) <= len(view.products):
        other = values[view.products[int(bound[3]) - 1]]
        allowed = (operator.lt if bound[2] == "<" else operator.gt)(values, other)
    plan.allowed = allowed if plan.allowed is None else plan.allowed & allowed
