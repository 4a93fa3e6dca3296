"""What the shopper is looking for, and within which limits, as that builds up over a conversation."""

import re
from dataclasses import dataclass, field, replace

from solution.catalog.assistant.facets import without_facets
from solution.catalog.assistant.limits import Limits, read_limits
from solution.catalog.assistant.search import ProductSearch
from solution.catalog.assistant.terms import FOR_A_PURPOSE, head_of, stems, topic_stems, topic_words

_CLAUSE_END = re.compile(r"[.;!?]+(?:\s|$)|,\s|\b(?:but|because|so|and i)\b")
_JOINING = frozenset("for with to in that which".split())
_WORD = re.compile(r"\w+(?:[-.'’]\w+)*")
_STANDS_FOR_IT = re.compile(r"\b(?:ones?|(?:anything|something) \w+er)\b")
_A_NOUN = re.compile(r"\b(?:sell|stock|carry|too|also|as well|an?)\b")
_ANY_KIND = re.compile(r"\b(?:(?:some|any)thing (?!like)|made (?:of|from))")
_PURPOSE = re.compile(r"\b(?:some|any)thing ((?:\w+ )?(?:to|for|that) .+)")
OF_PRICE = re.compile(
    r"\b(?:cheap\w*|(?:more|most|less|least) expensive|pricier|priciest|dear\w+)\b"
)
_BUDGET = re.compile(r"\bbudget\b")
_LIFTED = re.compile(
    r"\bany price\b|\bno (?:price )?limit\b|\b(?:forget|ignore|never mind|regardless of|whatever)"
    r"(?: about)?(?: the| my)? (?:price|budget|limit)|\b(?:price|budget) (?:doesn.t|does not) matter"
)
_ANY_PRODUCT = re.compile(r"\bwhat (?:else )?do you (?:have|sell)\b|\b(?:products?|everything)\b")
_NEAREST = 30


@dataclass(frozen=True, slots=True)
class Topic:
    words: str = ""
    limits: Limits = field(default_factory=Limits)
    budget: Limits = field(default_factory=Limits)  # which outlasts a change of product
    stated: Limits = field(default_factory=Limits)  # by the last message alone
    said: str = ""  # that message's own words for a product
    is_new: bool = False

    def after(self, message: str, search: ProductSearch) -> "Topic":
        stated, rest = read_limits(message, search.catalog)
        rest, is_lifted = _LIFTED.subn(" ", rest)
        said = _wanted(OF_PRICE.sub(" ", rest), search.catalog.kinds)
        if (
            not self.words
            and _ANY_KIND.search(rest)
            and head_of(said) not in {"", *search.catalog.kinds}
        ):
            said = FOR_A_PURPOSE + said  # anything in leather
        before = (
            replace(self, limits=self.limits.off_price(), budget=Limits()) if is_lifted else self
        )
        is_budget = _BUDGET.search(message.lower()) or not (self.words or said)
        budget = before.budget.then(stated.on_price()) if is_budget or before.budget else Limits()
        is_browsing = not said and _ANY_PRODUCT.search(rest)
        if is_browsing or self._is_changed_by(rest, without_facets(said), search):
            limits = (budget if self.words else before.limits).then(stated)
            return Topic(said, limits, budget, stated, said, is_new=True)
        earlier = without_facets(self.words) if stated.facets else self.words
        if (brands := search.catalog.brand_stems) & set(stems(said)):  # a Nikon one, after Canon
            earlier = " ".join(word for word in earlier.split() if head_of(word) not in brands)
        names_it = head_of(earlier) in stems(said) or head_of(said) in search.catalog.kinds
        words = said if names_it else f"{said} {earlier}".strip()
        return Topic(words, before.limits.then(stated), budget, stated, said)

    def _is_changed_by(self, rest: str, said: str, search: ProductSearch) -> bool:
        """ "A teapot?" changes the subject from kettles, and "in glass?" does not."""
        head = head_of(said)
        if said.startswith(FOR_A_PURPOSE):
            return True
        if not (head and self.words):
            return bool(head)
        if head == head_of(self.words):
            return False
        if head in search.catalog.kinds:
            return True
        if _STANDS_FOR_IT.search(rest):
            return False
        if _A_NOUN.search(rest):
            return True
        texts = map(search.catalog.text, search.by_words(head_of(self.words), _NEAREST))
        return not any(set(topic_stems(said)) <= set(stems(text)) for text in texts)


def _wanted(text: str, kinds: set[str]) -> str:
    """The words of the last clause that names a product, or else of the last with any."""
    clauses = [clause for clause in _CLAUSE_END.split(text) if topic_words(clause)]
    naming = [clause for clause in clauses if head_of(clause) in kinds]
    clause = (naming or clauses or [""])[-1]
    if (
        (purpose := _PURPOSE.search(clause))
        and topic_words(purpose[1])
        and head_of(clause[: purpose.start()]) not in kinds
    ):
        return FOR_A_PURPOSE + " ".join(purpose[1].split())
    words = _WORD.findall(clause)
    kept = [word for word in words if word in _JOINING or topic_words(word)]
    places = [at for at, word in enumerate(kept) if word not in _JOINING]
    return " ".join(kept[places[0] : places[-1] + 1]) if places else ""
