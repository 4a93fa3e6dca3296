"""The model's plan for a turn: its form as a grammar, and reading it. `planner` checks it.

The plan has the search words too, since a prompt that only rewrote the conversation did no better.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from solution.chatbot.catalog import PRICE, Catalog
from solution.chatbot.conditions import read_condition
from solution.chatbot.history import History
from solution.chatbot.limits import Facet, Limits
from solution.chatbot.passages import without_payment
from solution.chatbot.search.index import Query
from solution.methods.grammar import one_of
from solution.methods.words import words_of

ENGLISH, ANYTHING, LAST_NAMED, ANY_PRICE = "English", "anything", "it", "any price"
# Each is one token, so that any engine can score them at once.
SEARCHING = ("search", "cheap", "more")
ON_PRODUCTS = ("question", "price", "compare", "recommend", "buy")
SMALL_TALK = ("hello", "thanks", "okay")
ACTIONS = (*SEARCHING, *ON_PRODUCTS, "policy", "help", "human", *SMALL_TALK)
_AND, _LETTER = " + ", r'[^ ;,:+()?!"\n]'
_WORD = _LETTER + "{1,24}"
# Any text: held to the forms of a limit, a model turns a mere wish into one.
_CONDITION = r"[^;+\n]{1,39} [^ ;+\n]"
_MOST_STEPS, _MOST_WORDS = 2, 7
_FEWEST_WORDS_FOR_TWO = 6  # requests in one message


@dataclass(frozen=True, slots=True)
class Step:
    action: str
    words: str = ""  # what to search for, or the topic of a question, in the catalogue's language
    references: tuple[str, ...] = ()  # places in the latest list, names, or LAST_NAMED
    limits: Limits = field(default_factory=Limits)
    lifts_price: bool = False
    order: tuple[str, bool] | None = None  # what to sort by, and whether the lowest comes first
    taken_back: tuple[Facet, ...] = ()  # exclusions that the shopper now asks for
    wishes: tuple[str, ...] = ()  # preferred, and not required
    query: Query | None = None  # with no plan, the shopper's own words


@dataclass(frozen=True, slots=True)
class Plan:
    steps: Sequence[Step]
    language: str = ENGLISH  # the shopper's


def plan_grammar(action: str, history: History, languages: Sequence[str]) -> str:
    """A line that opens with `action`."""
    earlier = [search.words for search in history.searches if search.words]
    products = '" about " name (", " name){0,3}'
    rests = {
        "search": '" " words conditions',
        **dict.fromkeys(
            ("cheap", "more"), f'" " {one_of(earlier) if earlier else "words"} conditions'
        ),
        **dict.fromkeys(("price", "buy"), products),
        **dict.fromkeys(("compare", "recommend"), f'{products} (": " words)?'),
        "question": f'{products} ": " words (", " words){{0,2}}',
        "policy": '" " words',
    }
    rest = rests.get(action, "")
    if rest and len(words_of(history.asked[-1])) >= _FEWEST_WORDS_FOR_TWO:
        second = " | ".join(
            f'("{name}" {rests[name]})' for name in ("search", "question", "policy")
        )
        rest += f' ("{_AND}" ({second}))?'
    return "\n".join(
        [
            f'root ::= "{action} (" {one_of(languages)} ")" {rest}',
            f'conditions ::= ("; " {_CONDITION}){{0,4}}',
            f'words ::= {_WORD} (" " {_WORD}){{0,{_MOST_WORDS - 1}}}',
            f'name ::= [1-9] | {_LETTER} {_WORD} (" " {_WORD}){{0,{_MOST_WORDS - 1}}}',
        ]
    )


def read_plan(text: str, catalog: Catalog, languages: Sequence[str]) -> Plan | None:
    """Not every engine takes the grammar, so a part that is no step is passed over."""
    language = next((name for name in languages if f"({name})" in text), ENGLISH)
    parts = dict.fromkeys(text.replace(f"({language})", "").split(_AND))
    steps = [step for part in parts if (step := _step(part, catalog))][:_MOST_STEPS]
    return Plan(steps, language) if steps else None


def _step(part: str, catalog: Catalog) -> Step | None:
    action, _, rest = part.strip().partition(" ")
    if action in ON_PRODUCTS:
        products, _, topic = rest.strip().removeprefix("about").partition(": ")
        named = tuple(filter(None, map(str.strip, products.split(","))))
        return Step(action, PRICE if action == PRICE else topic.strip(), named or (LAST_NAMED,))
    if action not in ACTIONS:
        return None
    words, *conditions = map(str.strip, rest.split(";"))
    limits, order, wishes = Limits(), None, []
    columns = {name.lower(): name for name in (PRICE, *catalog.numbers)}
    for condition in conditions:
        limits = limits.then(limit := read_condition(condition, catalog))
        extreme, _, column = condition.lower().partition(" ")
        if extreme in ("lowest", "highest") and column in columns:
            order = columns[column], extreme == "lowest"
        elif not (limit or condition == ANY_PRICE):
            wishes.append(condition)
    words = "" if words == ANYTHING else without_payment(words)
    return Step(action, words, (), limits, ANY_PRICE in conditions, order, wishes=tuple(wishes))
