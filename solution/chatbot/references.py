"""The products that a plan means: by place in the latest list, as "it", or by name."""

from collections.abc import Sequence
from itertools import islice

from solution.chatbot.history import GONE, History
from solution.chatbot.plan import LAST_NAMED
from solution.chatbot.search.index import NAMES_A_PRODUCT_ABOVE, ProductSearch, Query
from solution.chatbot.search.terms import content_stems, stems
from solution.methods.words import share_of

ORDINALS = {"first": "1", "second": "2", "third": "3", "1st": "1", "2nd": "2", "3rd": "3"}
_DEFINITE = ("the", "this", "that", "these", "those")
_MOST_PRODUCTS, _NAMES_LOOKED_AT = 4, 5
# The share of a name's words that a title must have, if it has been spoken of and if not.
_NAMED_ABOVE, _NEWLY_NAMED_ABOVE = 0.6, 0.7


def products_meant(
    references: Sequence[str], history: History, search: ProductSearch
) -> tuple[list[int], list[str]]:
    """The products, and the names that fit none."""
    products, unknown = [], []
    for reference in (part for text in references for part in _parts(text, search)):
        if len(reference) == 1 and reference.isdecimal():
            products.append(history.at(int(reference)))
        elif reference == LAST_NAMED or not content_stems(reference):
            products += history.last_named or [GONE]
        elif (named := _named(reference, history, search)) is not None:
            products.append(named)
        elif points_back(reference, search) and (places := _places(reference)):
            products += map(history.at, places)
        else:
            unknown.append(reference)
    return list(dict.fromkeys(products))[:_MOST_PRODUCTS], unknown


def points_back(reference: str, search: ProductSearch) -> bool:
    """ "The product" and "that second option" name nothing that could be searched for."""
    is_definite = reference.islower() and reference.split()[0] in _DEFINITE
    return is_definite and search.nearness(reference) < NAMES_A_PRODUCT_ABOVE


def _places(reference: str) -> list[int]:
    return [int(ORDINALS[word]) for word in reference.split() if word in ORDINALS]


def _parts(reference: str, search: ProductSearch) -> list[str]:
    """Two names joined by "and", unless a title has it."""
    if " and " not in reference:
        return [reference]
    titles = (search.catalog.products[at].title.lower() for at in search.by_words(reference, 1))
    return [reference] if any(reference.lower() in t for t in titles) else reference.split(" and ")


def _named(name: str, history: History, search: ProductSearch) -> int | None:
    """Of titles that fit as well, the one that was spoken of last. With none such, it is no name."""
    spoken_of = [*history.last_named, *history.listed, *reversed(history.numbers)]
    others = () if points_back(name, search) else search.find(Query(name))
    candidates = [at for at in (*spoken_of, *islice(others, _NAMES_LOOKED_AT)) if at != GONE]
    asked = content_stems(name)
    shares = {
        at: share_of(asked, set(stems(search.catalog.products[at].title))) for at in candidates
    }
    best = max(shares, key=shares.__getitem__, default=None)
    if best is None or shares[best] <= (_NAMED_ABOVE if best in spoken_of else _NEWLY_NAMED_ABOVE):
        return None
    is_a_kind = best not in spoken_of and list(shares.values()).count(shares[best]) > 1
    return None if is_a_kind else best
