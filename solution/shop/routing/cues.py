"""A guess at the form of the answer, for when the model is not asked or cannot tell.

There is one cue for each form. A wording that they miss is the model's to decide: add none for it.
"""

import re
from dataclasses import dataclass

from solution.shop.question import Form, Kind, Writing
from solution.shop.routing.layout import Layout
from solution.shop.routing.material import target_language
from solution.shop.routing.options import OptionList

SELECTS = re.compile(
    r"\b(?:select|choos|pick|retriev|which|wähl|choisi|elige|selecci|scegli|selezion)|選", re.I
)
_ORDERS = re.compile(
    r"permut|(?<!how to )\b(?:re-?)?(?:rank(?!ed)|sort(?!s? of)|arrang|prioriti)|\b(?:re-?order|in (?:\w+ )?order (?!to))|"
    r"\border (?:the|all)|(?:most|least|est)\b.{0,40}(?:\bfirst|\bto (?:the )?(?:most|least|worst|\w+est))\b|"
    r"\bord(?:n|ena|ina)|\bclassez|\btriez|並べ|順",
    re.I,
)
_WANTS_NUMBERS = re.compile(
    r"\b(?:numbers?(?! of)|indices|index(?:es)?|ids|permutation|n[uú]m[eé]r[oi]s?|nummern)\b|番号",
    re.I,
)
_NUMBER_WORDS = {
    word: number
    for number, words in enumerate(
        (
            "one",
            "two zwei deux dos due",
            "three drei trois tres tre",
            "four vier quatre cuatro quattro",
            "five fünf cinq cinco cinque",
            *"six seven eight nine ten".split(),
        ),
        1,
    )
    for word in words.split()
}
_COUNT = re.compile(
    r"(?P<asked>\b(?:top|best|first|select|choose|pick|output|return|give|list|which|name|identify|retrieve|find)"
    r"[ -](?:(?:only|the|just|exactly|top|up to|me) ){0,3})?"
    rf"(?<![\d.$€£a-z-])(?<!\d to )(?P<count>\d{{1,2}}|{'|'.join(_NUMBER_WORDS)})"
    r"(?![\d%a-z-]|[.,]\d| (?:to|or) |[ ]?(?:year|month|star|inch|pack))",
    re.I,
)
_TRANSLATES = re.compile(r"transla|locali[sz]|übersetz|tradu|訳", re.I)
_ENTITY = re.compile(r"\bentit(?:y|ies|ät\w*|é|à)|\bentidad|\bNER\b|attribute values?", re.I)
_COPIES = re.compile(
    r"\b(?:extract|identif|locate|find|pull|pinpoint|spot|copy|quote|tag|pick|select|choose|highlight|"
    r"key ?-?phrase|phrase|span|verbatim|words|which part|extrahier|extrae|extra[iy]|estrai)|抽出",
    re.I,
)
_WRITINGS = {
    Writing.TITLE: re.compile(
        r"\b(?:headline|heading|caption|(?<!product )(?<!the )title)\b", re.I
    ),
    Writing.CATEGORIES: re.compile(
        r"categori[sz]e|classif|\bcategories\b|\b(?:which|what) category|taxonomy", re.I
    ),
    Writing.EXPLANATION: re.compile(
        r"\b(?:expla(?:in|nation of)|describe|defin|elaborat|mean|tell me what)", re.I
    ),
}
_RANKED_ITEMS = 5
_LONGEST_TITLE = 400


@dataclass(frozen=True, slots=True)
class Guess:
    form: Form
    is_cued: bool = True  # false for what is merely the usual form of such a question
    is_settled: bool = False  # the structure agrees, so that the model need not be asked


def guess_list_form(layout: Layout, listed: OptionList) -> Guess | None:
    """None for a list that seems to be part of the material, such as a product's features."""
    words, items = layout.instruction, len(listed.options)
    orders, selects = _ORDERS.search(words), SELECTS.search(words)
    by_number = wants_numbers(layout)
    some = asked_count(words, items, loosely=by_number and not orders)
    if some and "permutation" not in words:
        return Guess(Kind.RETRIEVAL, is_settled=by_number and bool(selects))
    if orders and (items <= _RANKED_ITEMS or not selects):
        return Guess(Kind.RANKING, is_settled=by_number and not selects and items <= _RANKED_ITEMS)
    otherwise = guess_open_form(layout)
    # "Pick" and "select" are cues of copying too, and say more about a list.
    is_prose = otherwise.is_settled or (otherwise.is_cued and not selects)
    if not by_number and (is_prose or not _is_offered(listed, words)):
        return None
    if selects:
        return Guess(Kind.RETRIEVAL, is_settled=by_number and not orders and items > _RANKED_ITEMS)
    return Guess(Kind.RANKING if items <= _RANKED_ITEMS else Kind.RETRIEVAL, is_cued=False)


def guess_open_form(layout: Layout) -> Guess:
    words = layout.instruction
    lowered = words.lower()
    is_about_a_review = bool(layout.field("review|aspect")) or "review" in lowered
    if _TRANSLATES.search(words):
        return Guess(Writing.TRANSLATION, is_settled=bool(target_language(layout)))
    if layout.field("question|inquiry"):
        return Guess(Writing.ANSWER, is_settled="answer" in lowered)
    if "title" in lowered and layout.passages and not is_about_a_review and target_language(layout):
        return Guess(Writing.TRANSLATION)
    copies = bool(_COPIES.search(words))
    if _ENTITY.search(words) or layout.field("entity"):
        return Guess(Kind.ENTITIES, is_settled=copies)
    cued = next((form for form, cue in _WRITINGS.items() if cue.search(words)), None)
    if is_about_a_review and copies and cued is not Writing.TITLE:
        return Guess(Writing.EXTRACTION, is_settled=bool(layout.field("aspect")))
    if copies and layout.passages and cued in (None, Writing.TITLE) and not is_about_a_review:
        is_short = max(map(len, layout.passages)) <= _LONGEST_TITLE
        return Guess(Kind.ENTITIES if is_short else Writing.EXTRACTION)
    return Guess(cued) if cued else Guess(Writing.ANSWER, is_cued=False)


def wants_numbers(layout: Layout) -> bool:
    return bool(_WANTS_NUMBERS.search(layout.instruction))


def asked_count(instruction: str, items: int, *, loosely: bool = True) -> int | None:
    """How many of the items are wanted: a number after "select" or the like, else a lone number."""
    counts = [
        (bool(found["asked"]), _NUMBER_WORDS.get(found["count"].lower()) or int(found["count"]))
        for found in _COUNT.finditer(instruction)
        if found["count"].isdecimal() or found["count"].lower() in _NUMBER_WORDS
    ]
    asked = [count for is_asked, count in counts if is_asked and 0 < count < items]
    others = {count for _, count in counts if 1 < count < items}
    return asked[0] if asked else others.pop() if loosely and len(others) == 1 else None


def asks_for_several(instruction: str, items: int) -> bool:
    count = asked_count(instruction, items, loosely=False) or 1
    return count > 1 or bool(_ORDERS.search(instruction)) or "indices" in instruction


def _is_offered(listed: OptionList, instruction: str) -> bool:
    is_material = any(word in listed.heading.lower() for word in ("feature", "description", "spec"))
    return not is_material and (
        len(listed.options) >= _RANKED_ITEMS or bool(SELECTS.search(instruction))
    )
