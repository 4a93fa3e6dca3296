"""What a question with no options is about: its source text, its target and its language."""

import re
from dataclasses import replace

from solution.shop.question import Form, Kind, Question, Writing
from solution.shop.routing.layout import QUOTED, Layout

_LANGUAGE_NAMES = {
    "English": "english|englisch|anglais|inglés|inglese|英語",
    "German": "german|germany|deutsch|allemand|alemán|tedesco|ドイツ語",
    "Spanish": "spanish|spain|spanisch|espagnol|español|spagnolo|スペイン語",
    "French": "french|france|französisch|français|francés|francese|フランス語",
    "Italian": "italian|italy|italienisch|italien|italiano|イタリア語",
    "Japanese": "japanese|japan|japanisch|japonais|japonés|giapponese|日本語",
    **{name: name for name in ("Chinese", "Portuguese", "Dutch", "Korean", "Polish", "Swedish")},
}
_LANGUAGE = re.compile(
    "|".join(
        f"(?P<{name}>(?<![a-z])(?:{words})e?(?![a-z]))" for name, words in _LANGUAGE_NAMES.items()
    ),
    re.I,
)
_TOWARDS = [
    re.compile(rf"\b(?:{words})(?: the| an?| a\(n\))? $", re.I)
    for words in ("into|to|ins|auf|al", "in|en|for")
]
_ATTRIBUTE = re.compile(
    r"\b(brand|colou?r|size|material|flavou?r|product type|audience|model|pattern|style|scent|quantity)s?\b",
    re.I,
)
_TYPE_BEFORE = rf"(?<!product )\b(?:type|attribute|entity|aspect|label|tag|class|corresponding to|as)[ :]+{QUOTED}"
_NAMED_ASPECT = re.compile(
    r"(?:about|on|regarding|mentions?|describes?|discuss\w*|concern\w*) (?:the |its )?([\w -]{2,30}?)"
    r"(?: aspect| of |[.?,:]|$)",
    re.I,
)
_SHORT_NAME_WORDS = 5


def with_material(text: str, layout: Layout, form: Form) -> Question:
    kind, writing = (Kind.GENERATION, form) if isinstance(form, Writing) else (form, None)
    source = max(layout.passages, key=len, default="") or _after_colon(layout.stem)
    question = replace(layout.question(text, kind), writing=writing, source=source)
    if form is Writing.TRANSLATION:
        language = target_language(layout) or "English"
        return replace(question, language=language, source=_text_to_translate(layout) or source)
    if form is Writing.EXPLANATION:
        return replace(question, language=target_language(layout))
    if form in (Kind.ENTITIES, Writing.EXTRACTION):
        return _with_source_and_target(question, layout)
    asked = layout.field("question|inquiry" + ("|input|query" if layout.quotes else ""))
    if form is Writing.ANSWER and asked:
        product = layout.field("product|title|item") or next(iter(layout.quotes), "")
        return replace(question, source=product, target=asked)
    return question


def _with_source_and_target(question: Question, layout: Layout) -> Question:
    named_source = layout.quote_near(rf"\b(?:query|title|search|text)[ :]+{QUOTED}")
    target = (
        layout.field("aspect|entity|attribute|label")
        or layout.quote_near(_TYPE_BEFORE)
        or layout.field("type")
    )
    if not target and len(layout.passages) > 1:
        shortest = min(
            (quote for quote in layout.quotes if quote != named_source), key=len, default=""
        )
        target = shortest if len(shortest.split()) <= _SHORT_NAME_WORDS else ""
    others = [passage for passage in layout.passages if passage != target]
    longest = max(others, key=len, default=question.source)
    source = layout.field("(?:review|query|text)$") or named_source or longest
    pattern = _NAMED_ASPECT if question.writing else _ATTRIBUTE
    named = pattern.search(layout.instruction)
    return replace(question, source=source, target=target or (named[1] if named else ""))


def target_language(layout: Layout) -> str | None:
    """One that a field gives, or the one after "into" or the like, or else the last one named."""
    words = f"{layout.instruction} into {layout.field('^(?!source|original).*language')}"
    named = list(_LANGUAGE.finditer(words))
    for cue in _TOWARDS:
        for found in reversed(named):
            if cue.search(words[max(0, found.start() - 16) : found.start()]):
                return found.lastgroup
    if "transla" in words.lower() and (
        unlisted := re.search(r"\b(?:into|to) ([A-Z][a-z]+)\b", words)
    ):
        return unlisted[1]
    return named[-1].lastgroup if named else None


def _text_to_translate(layout: Layout) -> str:
    """The field that the instruction names; a field of no usual name is a title with a colon in it."""
    fields = [(name, value) for name, value in layout.fields if "language" not in name]
    named = [value for name, value in fields if name.split()[-1] in layout.instruction.lower()]
    if named or layout.quotes or not fields:
        return max(named or layout.quotes, key=len, default="")
    return layout.field("title|text|name|sent|input|source$|descr|product|review") or _after_colon(
        layout.stem
    )


def _after_colon(stem: str) -> str:
    """Material that is neither quoted nor a field follows a colon or stands on its own lines."""
    parts = re.split(r"[:：]\s+|\n", stem, maxsplit=1)
    return parts[1].strip() if len(parts) > 1 else ""
