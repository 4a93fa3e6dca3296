"""What a question is about, in words, for the signals that need no language model."""

import html
import re

from solution.methods.words import FUNCTION_WORDS, words_of
from solution.shop.question import Kind, Question

# The vocabulary of asking about shopping, which says nothing about which option is right.
_ASKING_WORDS = frozenset(
    """following below above given here provided list listed numbered number numbers option options
    choice choices candidate candidates select choose pick identify determine rank order output answer
    respond only most more best likely probably possible potential suitable appropriate applicable apply
    applies relevant relevance according based among one ones two three five ten please product products
    item items category categories type types kind attribute attributes value values user users customer
    customers shopper buyer consumer query keyword keywords search searched online shopping shop store
    website platform e commerce appears exists title description review reviews snippet snippets aspect
    aspects sentiment write wants want express bought buy purchased purchase made describe describes
    event personx persony x separated comma commas indices whose not""".split()
)
_RECENT_PASSAGES = 3
_ASKING = re.compile(r"\b(?:which|what|select|choose|pick|identify|find|all)\b([^.?!\n]*)", re.I)
# What follows these says something about the shopper or the format, not about the options.
_ASIDE = re.compile(
    r"\b(?:who|so|if|because|when|where|since|but|and (?:do|no)|or not)\b|, (?:and|not)\b|\band don't",
    re.I,
)
_NEGATION = re.compile(
    r"n't\b|\b(?:not|cannot|never|except|(?<!at )(?<!to )least|incompatible|inapplicable|unrelated|"
    r"irrelevant|unlikely|unsuitable|odd one)\b",
    re.I,
)
_NO_ANSWER = re.compile(
    r"(?:cannot|can't|can not|not) be (?:inferred|determined|known|told)|none of (?:the|these)|"
    r"not (?:mentioned|specified|stated|enough info)|does(?: not|n't) say|^(?:unknown|n/a)\W*$",
    re.I,
)


def clean(text: str) -> str:
    return " ".join(html.unescape(re.sub(r"<br\s*/?>", " ", text)).split())


def asked_about(question: Question) -> str:
    """The instruction's content words: "closure tent" for "Which value suits the closure of a tent?"."""
    words = words_of(question.instruction)
    return " ".join(
        w for w in words if w not in FUNCTION_WORDS and w not in _ASKING_WORDS and not w.isdigit()
    )


def focus_of(question: Question) -> str:
    """What the options should be like. In a long history, that is its latest steps."""
    latest = list(dict.fromkeys(reversed(question.passages)))[:_RECENT_PASSAGES]
    is_history = len(question.passages) > _RECENT_PASSAGES
    material = " ".join(latest if is_history else question.passages)
    return clean(material or asked_about(question) or question.stem)


def is_negated(question: Question) -> bool:
    """Whether the question wants the option that does not fit."""
    clauses = (_ASIDE.split(clause)[0] for clause in _ASKING.findall(question.instruction))
    return question.kind is not Kind.RANKING and any(map(_NEGATION.search, clauses))


def is_no_answer(option: str) -> bool:
    return len(option) < 80 and bool(_NO_ANSWER.search(option))
