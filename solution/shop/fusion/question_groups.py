"""Features of a question that decide which weights its signals get. Never its task's name."""

import re
from enum import StrEnum

from solution.shop.question import Kind, Question, Writing

_SHORT_OPTION_WORDS = 6
_PASSAGE_WORDS = 7
_RELATIONS = {
    "unrelated": re.compile(r"irrelevant|unrelated|not (?:relevant|related)|no relation", re.I),
    "substitute": re.compile(r"substitut|alternative|replace|somewhat relevant", re.I),
    "complement": re.compile(r"complement|combination|together|accessor", re.I),
    "match": re.compile(r"narrow|exact|more specific|refine|satisf|\brelevant", re.I),
}
_SENTIMENT = re.compile(r"review|sentiment|stars?\b", re.I)
_REVERSED_SCALE = re.compile(
    r"\b1\b[^.,;\d]{0,24}\b(?:best|positive|good|excellent)|helpful(?:ness| is)", re.I
)


class Pass(StrEnum):
    """A reading by the model. Every signal from one has a name that starts with the pass's."""

    LABEL = "label"  # the probability of each option's label, in the chat template
    QUIZ = "quiz"  # the same, in a plain document with few-shot examples
    TEXT = "text"  # the probability of each candidate's own words


class QuestionGroup(StrEnum):
    KNOWLEDGE = "short options, no passage"
    GROUNDED = "short options about a passage"
    LONG = "long options"
    SEVERAL_SHORT = "several of short options"
    SEVERAL_LONG = "several of long options"
    RELATION = "relation between two texts"
    SENTIMENT = "rating of a review"
    SCALE = "other scale"
    ENTITY = "entity"
    KEYPHRASE = "keyphrase"


CONTENT_GROUPS = (
    QuestionGroup.KNOWLEDGE,
    QuestionGroup.GROUNDED,
    QuestionGroup.LONG,
    QuestionGroup.SEVERAL_SHORT,
    QuestionGroup.SEVERAL_LONG,
)


def group_of(question: Question) -> QuestionGroup:
    if question.kind is Kind.ENTITIES:
        return QuestionGroup.ENTITY
    if question.writing is Writing.EXTRACTION:
        return QuestionGroup.KEYPHRASE
    if question.is_rating:
        words = question.instruction
        is_sentiment = _SENTIMENT.search(words) and not _REVERSED_SCALE.search(words)
        return (
            QuestionGroup.SENTIMENT
            if is_sentiment and len(question.options) == 5
            else QuestionGroup.SCALE
        )
    words_an_option = sum(len(o.text) for o in question.options) / 6 / len(question.options)
    is_short = words_an_option <= _SHORT_OPTION_WORDS
    if question.kind is not Kind.CHOICE:
        return QuestionGroup.SEVERAL_SHORT if is_short else QuestionGroup.SEVERAL_LONG
    relations = {relation_of(option.text) for option in question.options} - {None}
    if len(question.passages) > 1 and len(relations) >= max(2, len(question.options) - 1):
        return QuestionGroup.RELATION
    if not is_short:
        return QuestionGroup.LONG
    has_passage = any(len(passage) >= 6 * _PASSAGE_WORDS for passage in question.passages)
    return QuestionGroup.GROUNDED if has_passage else QuestionGroup.KNOWLEDGE


def relation_of(option: str) -> str | None:
    return next((name for name, words in _RELATIONS.items() if words.search(option)), None)
