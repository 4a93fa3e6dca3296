"""What code can tell is wrong with a sentence of the model's, before the model is asked about it."""

from solution.chatbot.amounts import in_digits
from solution.chatbot.limits import Limits
from solution.chatbot.passages import ADDRESS, is_about_payment
from solution.chatbot.search.terms import stems
from solution.products.amounts import NUMBER, number_of

_OF_SAFETY = ("safe", "unsaf", "allerg", "alerg", "intoler", "sicher", "segur", "sicur", "danger")


def is_about_safety(text: str, limits: Limits) -> bool:
    """Such a question is answered only by quoting."""
    is_refused = any(facet.is_in(text) for facet in limits.exclusions().facets)
    return is_refused or any(stem.startswith(_OF_SAFETY) for stem in stems(text))


def fault_of(sentence: str, source: str, limits: Limits, *, is_english: bool) -> str | None:
    """`source` is all that the model was shown of the product, or of the shop."""
    if any(address not in source.lower() for address in ADDRESS.findall(sentence.lower())):
        return "an address"
    if is_about_payment(ADDRESS.sub(" ", sentence.lower())):
        return "a price"
    if is_about_safety(sentence, limits):
        return "a claim of safety"
    stated = _values(in_digits(source))
    for number in NUMBER.findall(in_digits(sentence)):
        if not _values(number) & stated:
            return f"the number {number}"
    known = {"i", *stems(source)}
    for word in sentence.split()[1:] if is_english else ():  # German capitalises every noun
        if word[0].isupper() and stems(word)[:1] and stems(word)[0] not in known:
            return f"the name {word.strip('.,')}"
    return None


def _values(text: str) -> set[float]:
    """The same for 25, 25.0 and 25,00. A number such as 1.299 counts as both that it may be."""
    return {number_of(number, mark) for number in NUMBER.findall(text) for mark in ".,"}
