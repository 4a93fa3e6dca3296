"""Limits as text, such as "kettle; under $30; without glass".

A plan is written so, and a reply repeats it, which is how a later turn knows what is in force.
"""

from dataclasses import replace

from solution.chatbot.amounts import Quantity, quantities_in
from solution.chatbot.catalog import PRICE, Catalog
from solution.chatbot.limits import COLOUR, SIZE, WORD, Bound, Facet, Limits
from solution.chatbot.passages import is_about_payment
from solution.methods.words import FUNCTION_WORDS, words_of

SEPARATOR, OR, IN_STOCK, AROUND, BUDGET = "; ", " or ", "in stock", "around", "budget"
# The words for an English reply, and the signs for any other.
COMPARISON_WORDS = {"<": "under", "<=": "up to", ">": "over", ">=": "at least"}
FACET_WORDS = {WORD: "without", COLOUR: "colour", SIZE: "size"}
_SIGNS = {"<": "<", "<=": "≤", ">": ">", ">=": "≥", WORD: "✗", COLOUR: "✓", SIZE: "size"}
_SYNONYMS = {"color": "colour", "no": "without", "not": "without", "except": "without"}
_PADDING = FUNCTION_WORDS | {"any", "allergy", "allergies", "brand", "free", "ones", "products"}
_MOST_WORDS, _MOST_VALUES = 3, 6
ROUGHLY = 1.2  # "around $50" allows $60


def written(words: str, limits: Limits, *, is_english: bool = True) -> str:
    names = COMPARISON_WORDS | FACET_WORDS if is_english else _SIGNS
    parts = [words]
    for bound in limits.bounds:
        subject = BUDGET * bound.is_budget if bound.subject == PRICE else bound.subject
        parts.append(f"{subject} {names[bound.comparison]} {bound.text}".strip())
    parts += [f"{names[facet.name]} {OR.join(facet.values)}" for facet in limits.facets]
    return SEPARATOR.join(filter(None, [*parts, IN_STOCK * limits.in_stock]))


def read_condition(text: str, catalog: Catalog) -> Limits:
    """Empty if the text is no limit."""
    opening, _, rest = text.strip().lower().partition(" ")
    if rest in ("colour", "color"):
        opening, rest = rest, opening
    opening = _SYNONYMS.get(opening, opening)
    if f"{opening} {rest}" == IN_STOCK:
        return Limits(in_stock=True)
    for name, word in FACET_WORDS.items():
        if rest and opening in (word, _SIGNS[name]):
            values = _values(rest, name)
            return Limits(facets=(Facet(name, values),) * bool(values))
    spellings = [(word, sign) for sign, word in COMPARISON_WORDS.items()]
    spellings += [(_SIGNS[sign], sign) for sign in COMPARISON_WORDS] + [(AROUND, AROUND)]
    for word, comparison in spellings:
        subject, found, amount = f" {opening} {rest}".partition(f" {word} ")
        if found and (quantities := quantities_in(amount)):
            return bound_on(subject.strip(), comparison, quantities[0], catalog)
    if opening in (BUDGET, PRICE, "max") and (quantities := quantities_in(rest)):
        return bound_on(BUDGET if opening == BUDGET else PRICE, "<=", quantities[-1], catalog)
    return Limits()


def _values(text: str, facet: str) -> tuple[str, ...]:
    """A few plain words each, since a model wrote them and a reply repeats them."""
    values = []
    for value in text.replace(",", OR).replace(" and ", OR).split(OR):
        words = (
            value.split() if facet == SIZE else [w for w in words_of(value) if w not in _PADDING]
        )
        if 0 < len(words) <= _MOST_WORDS and not is_about_payment(value):
            values.append(" ".join(words))
    return tuple(values[:_MOST_VALUES])


def bound_on(subject: str, comparison: str, amount: Quantity, catalog: Catalog) -> Limits:
    """The amount's unit decides what it bounds, and else the subject."""
    if subject == BUDGET:
        return Limits(
            tuple(map(Bound.as_a_budget, bound_on(PRICE, comparison, amount, catalog).bounds))
        )
    column = next((name for name in catalog.numbers if name.lower() == subject), "")
    if not (column or amount.unit or amount.currency or subject in (PRICE, "")):
        return Limits()
    column = PRICE if amount.currency or not (column or amount.unit) else column
    amount = replace(amount, before=(), after=())
    if comparison != AROUND:
        return Limits((Bound(column, comparison, amount),))
    most = round(amount.value * ROUGHLY, 2)
    text = amount.currency.written_with(f"{most:g}") if amount.currency else f"{most:g}"
    roughly = Bound(PRICE, "<=", replace(amount, value=most, text=text))
    return Limits((roughly,) * (column == PRICE))
