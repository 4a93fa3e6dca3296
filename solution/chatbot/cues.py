"""The limits that a message seems to state, going by the word before an amount or a name.

They decide nothing where there is a plan: one that the plan lacks is put to the model. With no
plan they all hold, since a limit too many is shown to the shopper, and one too few is not.
"""

from itertools import pairwise, takewhile

from solution.chatbot.amounts import Quantity, quantities_in
from solution.chatbot.conditions import AROUND, BUDGET, bound_on
from solution.chatbot.limits import COLOUR, SIZE, WORD, Facet, Limits, is_option_for
from solution.chatbot.search.index import ProductSearch
from solution.chatbot.search.terms import content_stems, stems
from solution.methods.words import FUNCTION_WORDS, words_of

_COMPARISONS = {
    "<": "under below less fewer cheaper lower lighter smaller unter weniger moins menos meno",
    "<=": "max maximum most up within budget limit afford spend pay got tops bis hasta jusqu",
    ">": "over above more bigger larger higher heavier longer über mehr plus más più",
    ">=": "least min minimum mindestens",
    AROUND: "around roughly approximately",
}
_CUES = {word: sign for sign, words in _COMPARISONS.items() for word in words.split()}
_AFTER = {"max": "<=", "tops": "<=", "budget": "<=", "less": "<=", "under": "<=", "too": "<"}
_AFTER |= {"more": ">=", "up": ">=", "over": ">=", "above": ">="}
_NEGATIONS = frozenset("no not nothing never t dont cant nicht pas".split())
_REFUSALS = frozenset(
    """nothing without except excluding avoid allergic allergy intolerant hate
    ohne kein keine außer allergisch sin excepto alérgico alérgica sans sauf allergique senza""".split()
)
_PLACES = 6  # "between 1 and 3" is of products in a list
_REACH = 3  # words between a cue and what it governs
_FILLERS = FUNCTION_WORDS | {
    "any",
    "containing",
    "contains",
    "contain",
    "please",
    "interested",
    "keen",
    "made",
    "de",
    "à",
    "aux",
    "al",
    "los",
    "las",
    "gegen",
    "auf",
}
_PAIRS = ("any but", "anything but", "other than", "rather than", "instead of", "apart from")
_FREE_OF_CHARGE = ("delivery", "shipping", "postage", "returns", "hands", "feel")
_OF_MONEY = frozenset("price budget cost money limit preis precio prix prezzo".split())
_LIFTING = _NEGATIONS | set(
    "any forget ignore regardless whatever drop egal importa importe".split()
)
_VERBS = frozenset("am m im is s are re was do does did".split())
_HEDGES = ("sure", "really", "exactly", "yet", "now", "bad", "enough")
_JOINING = ("and", "or", "nor", "und", "oder", "y", "ni", "et", "ou")


def cued_limits(message: str, search: ProductSearch) -> Limits:
    limits, quantities = Limits(), quantities_in(message)
    for at, amount in enumerate(quantities):
        if comparison := _comparison(amount, quantities[at - 1 : at], quantities[at + 1 :], search):
            near = content_stems(" ".join(amount.before[-_REACH:] + amount.after[:1]))
            column = next((c for c in search.catalog.numbers if near & content_stems(c)), "")
            column = BUDGET if BUDGET in (*amount.before, *amount.after[:3]) else column
            stated = bound_on(column.lower(), comparison, amount, search.catalog)
            limits = Limits((*limits.bounds, *stated.bounds))
    # To refuse what no product has would change nothing.
    refused = [word for word in refused_words(message) if search.has_part(word)]
    facets = [Facet(WORD, (word,)) for word in refused] + _chosen(message, refused, search)
    return Limits(limits.bounds, tuple(facets))


def lifts_price(message: str) -> bool:
    """A plan may drop a limit on price only where this holds too."""
    words = set(words_of(message))
    return bool(words & _OF_MONEY and words & _LIFTING)


def _comparison(
    amount: Quantity, earlier: list[Quantity], later: list[Quantity], search: ProductSearch
) -> str | None:
    is_bare = not (amount.unit or amount.currency)
    if later and _is_a_range(amount, later[0]):
        return ">="
    if earlier and _is_a_range(earlier[0], amount):
        return "<="
    if is_bare and amount.after and _is_counted(amount.after[0], search):
        return None
    reach = list(takewhile(lambda word: not word.isdigit(), reversed(amount.before[-_REACH:])))
    if cue := next((_CUES[word] for word in reach if word in _CUES), None):
        is_negated = _NEGATIONS & set(amount.before[-(7 if cue == ">" else 3) :]) - {"nothing"}
        is_turned = is_negated or (cue == ">" and "nothing" in amount.before)
        return {">": "<=", "<": ">="}.get(cue, cue) if is_turned else cue
    trailing = next((_AFTER[word] for word in amount.after[:2] if word in _AFTER), None)
    return trailing or ("<=" if amount.currency and amount.before[-1:] != ("the",) else None)


def _is_a_range(low: Quantity, high: Quantity) -> bool:
    between = low.after[: len(low.after) - len(high.after) - len(words_of(high.text))]
    is_money = low.currency or high.currency
    is_announced = low.before[-1:] in (("between",), ("from",), ("zwischen",), ("entre",))
    is_joined = len(between) <= 1 and (is_announced or (is_money and between in ((), ("to",))))
    return bool(is_joined and low.value < high.value and (is_money or high.value > _PLACES))


def _is_counted(word: str, search: ProductSearch) -> bool:
    """In "under 50 headphones", unlike "under 50 pages", 50 is a price."""
    is_plural = word.endswith("s") and word not in (*FUNCTION_WORDS, *_AFTER, "thanks", "pls")
    is_sold = set(stems(word)) <= set(stems(" ".join(search.catalog.departments)))
    return word in ("people", "person") or (is_plural and not is_sold)


def refused_words(message: str) -> list[str]:
    for link in [word for word in message.split() if "://" in word]:
        message = message.replace(link, " ")
    refused = []
    for sentence in message.replace("!", ".").replace("?", ".").replace("\n", ".").split("."):
        words = [w for part in sentence.split(",") for w in (*words_of(part), ",")]
        for at, word in enumerate(words):
            if word in ("free", "allergy", "allergies", "intolerance") and at:
                refused += [words[at - 1]] * (words[at - 1] not in _FREE_OF_CHARGE)
            if _refuses(["", "", *words[:at]][-2:], word, "".join(words[at + 1 : at + 2])):
                refused += _governed(words[at + 1 :])
    return [
        w
        for w in dict.fromkeys(refused)
        if w.isalpha() and w not in (*_FILLERS, *_CUES, *_NEGATIONS)
    ]


def _refuses(before: list[str], word: str, after: str) -> bool:
    if word == "not":  # unlike in "I'm not sure" and "it does not matter"
        return after not in _HEDGES and (before[1] not in _VERBS or before[0] in ("that", "which"))
    if word in ("no", "want", "like", "eat", "have", "contain"):
        is_negated = word == "no" or before[1] in ("t", "not", "dont", "cant", "cannot", "doesnt")
        return is_negated and after not in FUNCTION_WORDS - {"a", "an"}
    return word in _REFUSALS or f"{before[1]} {word}" in _PAIRS


def _governed(words: list[str]) -> list[str]:
    """The first content word, and those joined to it: no nuts, milk or soy."""
    words = [w for w, later in pairwise([*words, ""]) if not (w == "," and later in _JOINING)]
    rest = [word for word in words if word in _JOINING or word not in _FILLERS]
    found, at = rest[:1], 1
    while rest[:1] != [","] and at + 2 < len(rest) and rest[at] in (*_JOINING, ","):
        is_listed = rest[at] != "," or any(word in _JOINING for word in rest[at + 2 : at + 5 : 2])
        found, at = found + [rest[at + 1]] * is_listed, at + 2 if is_listed else len(rest)
    return found


def _chosen(message: str, refused: list[str], search: ProductSearch) -> list[Facet]:
    """A size after the word itself, and any colour that the catalogue has as an option."""
    words, options = words_of(message), search.catalog.options
    sizes = [after for word, after in pairwise(words) if word == "size"]
    sizes = [size for size in sizes if size[0].isdigit() or size[0] in "smlx"]
    known = {v.lower() for name in options if is_option_for(COLOUR, name) for v in options[name]}
    colours = [word for word in words if word in known and word not in refused]
    chosen = {SIZE: sizes, COLOUR: colours}
    return [Facet(name, tuple(said), name == COLOUR) for name, said in chosen.items() if said]
