"""Which products a message means by "the second", "the glass one" or "it".

A client sends back only the messages' text. Our replies put names in “quotes” and number their
lists, which is all the state that a conversation needs.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from solution.catalog.assistant.products import Catalog
from solution.catalog.assistant.terms import stems, topic_stems
from solution.methods.words import FUNCTION_WORDS

GONE = -1  # in place of a product that has left the feed, or of a place that the list does not have
_MOST_IN_VIEW = 6
_NAMED = re.compile(r"“([^“”]+)”")
_LISTED = re.compile(r"^\W{0,3}\d[.)][^“\n]{0,4}“([^“”]+)”", re.M)
_PLACES = {
    **dict.fromkeys(("first", "1st", "one", "1", "former"), 1),
    **dict.fromkeys(("second", "2nd", "two", "2", "middle"), 2),
    **dict.fromkeys(("third", "3rd", "three", "3"), 3),
    **dict.fromkeys(("fourth", "4th", "four", "4"), 4),
    **dict.fromkeys(("fifth", "5th", "five", "5"), 5),
    **dict.fromkeys(("last", "final", "latter"), 0),
}
_ORDINAL = r"first|second|third|fourth|fifth|1st|2nd|3rd|[45]th"
_PLACE = re.compile(
    rf"\b(?:the (?:very )?({_ORDINAL}|last|final|middle|former|latter)|(?:^|(?<=and )|(?<=or )|(?<=vs )"
    rf"|(?<=compare )|(?<=is )|(?<=does ))({_ORDINAL})(?![,:]| of all| i\b)|({_ORDINAL}|last)(?= ones?\b))"
    r"\b(?![ -](?:gen|hand|aid|time|edition|class|day|week|month|year))( two| three)?"
    r"|(?:#|\b(?:number|no\.|option|item) ?)([1-5]|one|two|three)\b"
)
_BARE_PLACES = re.compile(
    r"(?:^|\b(?:compare|about|between) )([1-5]|two|three)(?:\W*$| (?:and|or|vs\.?|with|to) ([1-5])\b)"
)
_DESCRIBED = re.compile(r"\b(?:the|that|this) (?=((?:[\w$.'’-]+ ?){1,6}))")
_THE_CHEAPER = re.compile(
    r"\b(?:the|which(?: one| of \w+(?: two)?)? is) (?:cheaper|less expensive)\b"
)
_THE_OTHER = re.compile(r"\bthe other(?: ones?\b|\W*$)")
_SEVERAL = re.compile(
    r"\b(?:both|either|the two|compare|differences?|which|(?:of|between) (?:them|these|those))\b"
)


@dataclass(frozen=True, slots=True)
class InView:
    products: list[int]  # the latest list in its order, then others that were named
    last_named: list[int]
    listed: int = 0  # the length of the latest list
    numbers: dict[int, int] = field(default_factory=dict)  # as each was last listed

    def at(self, place: int) -> int:
        """From 1, and 0 for the last."""
        is_there = self.listed and place <= self.listed
        return self.products[(place or self.listed) - 1] if is_there else GONE


def is_a_list(reply: str) -> bool:
    return bool(_LISTED.search(reply))


def names_in(reply: str) -> list[str]:
    return _LISTED.findall(reply) or _NAMED.findall(reply)


def products_in_view(catalog: Catalog, replies: Sequence[str]) -> InView:
    latest: list[int] = []
    last_named: list[int] = []
    seen: list[int] = []
    numbers: dict[int, int] = {}
    for reply in filter(names_in, replies):
        names = dict.fromkeys(names_in(reply))
        last_named = [catalog.by_name.get(name, GONE) for name in names][:_MOST_IN_VIEW]
        # A shop's own template may list without numbers.
        if is_a_list(reply) or not set(last_named) <= set(seen):
            latest = last_named
            numbers |= {product: number for number, product in enumerate(latest, 1)}
        seen = list(dict.fromkeys(last_named + seen))
    others = [product for product in seen if product not in (*latest, GONE)]
    return InView((latest + others)[:_MOST_IN_VIEW], last_named, len(latest), numbers)


def pointed_at(message: str, view: InView, catalog: Catalog) -> list[int]:
    """The products that a lower-case message singles out, by place or by description."""
    if not view.products:
        return []
    found = list(map(view.at, _places(message))) + _described(message, view, catalog)
    listed = [product for product in view.products[: view.listed] if product != GONE]
    if not found and len(listed) > 1 and catalog.price and _THE_CHEAPER.search(message):
        return [min(listed, key=lambda product: catalog.lowest[product])]
    if not found and _THE_OTHER.search(message):
        return [product for product in listed if product not in view.last_named]
    return list(dict.fromkeys(found))


def implied(message: str, view: InView) -> list[int]:
    """What "it" or "them" means: the products last spoken of."""
    if _SEVERAL.search(message) and len(view.last_named) < 2:
        return view.products[: view.listed]
    return view.last_named


def _places(message: str) -> list[int]:
    places: list[int] = []
    for found in _PLACE.finditer(message):
        place = _PLACES[found[1] or found[2] or found[3] or found[5]]
        count = _PLACES[found[4].strip()] if found[4] else 1
        places += range(place, place + count) if place else range(1 - count, 1)
    bare = _BARE_PLACES.search(message)
    return places or [_PLACES[place] for place in (bare.groups() if bare else ()) if place]


def _described(message: str, view: InView, catalog: Catalog) -> list[int]:
    """A name's words after "the", or any of a listing's before "one", that fit one product alone."""
    shown = [product for product in view.products if product != GONE]
    titles = {product: set(stems(catalog.products[product].title)) for product in shown}
    found = [p for p in shown if len(titles[p]) > 1 and catalog.names[p].lower() in message]
    for phrase in _DESCRIBED.findall(message):
        words, one, after = f" {phrase} ".replace(" ones ", " one ").partition(" one ")
        words = (
            after if not words and after.startswith(("with ", "that ", "in ", "for ")) else words
        )
        fitting = shown
        for stem in topic_stems(words) if one else stems(words):
            having = [product for product in fitting if stem in titles[product]]
            if one and not having:
                having = [p for p in fitting if stem in stems(" ".join(catalog.facts(p).values()))]
            if not having:
                goes_on = takewhile(lambda later: later not in FUNCTION_WORDS, stems(words))
                is_another = bool(
                    set(goes_on) & catalog.kinds
                )  # the Luma lamp is not the Luma kettle
                fitting = [] if one or is_another or fitting is shown else fitting
                break
            fitting = having
            if not one and stem in catalog.kinds:
                break
        latest = [product for product in fitting if product in view.products[: view.listed]]
        if len(latest or fitting) == 1 and fitting is not shown:
            found += latest or fitting
    return [] if _places(message) and not _SEVERAL.search(message) else found
