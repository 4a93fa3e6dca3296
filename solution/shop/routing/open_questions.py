"""Routing a question that has no options: entities, or which kind of writing."""

import re
from dataclasses import replace

from solution.shop.question import Kind, Question, Writing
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
_TRANSLATES = re.compile(r"transla|locali[sz]|übersetz|tradu|訳", re.I)
_RESTATES = re.compile(
    r"\b(?:title|name|listing|render|rewrite|convert|say|put|version|express|turn)", re.I
)
_ENTITY = re.compile(r"\bentit(?:y|ies|ät\w*|é|à)|\bentidad|\bNER\b|attribute values?", re.I)
_COPIES = re.compile(
    r"\b(?:extract|identif|locate|find|pull|pinpoint|spot|copy|quote|tag|pick|select|choose|highlight|"
    r"list|return|which (?:words?|part|phrases?|terms?)|what (?:words?|part)|extrahier|extrae|extra[iy]|estrai)|抽出",
    re.I,
)
_SPAN = re.compile(
    r"key ?-?phrase|\b(?:phrase|span|snippet|quote|excerpt|passage|words|verbatim)", re.I
)
_ATTRIBUTE = re.compile(
    r"\b(brand|colou?r|size|material|flavou?r|product type|audience|model|pattern|style|scent|quantity)s?\b",
    re.I,
)
_CATEGORISES = re.compile(
    r"categori[sz]e|classif|\bcategories\b|\b(?:which|what) category|taxonomy", re.I
)
_EXPLAINS = re.compile(
    r"\b(?:explain|explanation of|describe|define|definition|elaborat|meaning|means?\b|tell me|what (?:is|are)\b)",
    re.I,
)
_TITLES = re.compile(
    r"\b(?:headline|heading|caption|title (?:for|of) (?:the|this) (?:following )?review|(?<!product )(?<!the )title\b|subject line)",
    re.I,
)
_WRITES = re.compile(r"\b(?:write|creat|generat|produc(?!t)|compos|craft|suggest|come up)", re.I)
_ANSWERS = re.compile(r"\b(?:question|inquiry|enquiry|asks?|asked)\b", re.I)
_TYPE_BEFORE = rf"(?<!product )\b(?:type|attribute|entity|aspect|label|tag|class|corresponding to|as)[ :]+{QUOTED}"
_NAMED_ASPECT = re.compile(
    r"(?:about|on|regarding|mentions?|describes?|discuss\w*|concern\w*) (?:the |its )?([\w -]{2,30}?)"
    r"(?: aspect| of |[.?,:]|$)",
    re.I,
)
_SHORT_NAME_WORDS = 5
_LONGEST_TITLE = 400


def route_open(text: str, layout: Layout) -> Question:
    source = max(layout.passages, key=len, default="") or _after_colon(layout.stem)
    question = replace(layout.question(text, Kind.GENERATION), source=source)
    instruction = layout.instruction
    language = _target_language(layout)
    restates = language and source and _RESTATES.search(instruction)
    if _TRANSLATES.search(instruction) or (restates and not layout.field("review|question")):
        source = _text_to_translate(layout) or source
        return replace(
            question, writing=Writing.TRANSLATION, language=language or "English", source=source
        )
    if copied := _route_copying(question, layout):
        return copied
    asked = layout.field("question|inquiry") or (
        layout.field("input|query") if layout.quotes else ""
    )
    if asked:
        product = layout.field("product|title|item") or next(iter(layout.quotes), "")
        return replace(question, writing=Writing.ANSWER, source=product, target=asked)
    if _ANSWERS.search(instruction):
        return replace(question, writing=Writing.ANSWER)
    if _TITLES.search(instruction) and source:
        return replace(question, writing=Writing.TITLE)
    if _CATEGORISES.search(instruction) and source:
        return replace(question, writing=Writing.CATEGORIES)
    if _EXPLAINS.search(instruction) and (name := _name_to_explain(layout)):
        return replace(question, writing=Writing.EXPLANATION, source=name)
    return replace(question, writing=Writing.ANSWER)


def _route_copying(question: Question, layout: Layout) -> Question | None:
    instruction = layout.instruction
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
    if not source or layout.field("question|inquiry"):
        return None
    copies = _COPIES.search(instruction)
    about_review = bool(layout.field("review|aspect")) or re.search(
        "review|aspect", instruction, re.I
    )
    names_entity = _ENTITY.search(instruction) or layout.field("entity")
    if about_review and not names_entity:
        if _TITLES.search(instruction) or not (_SPAN.search(instruction) or (copies and target)):
            return None
        named = _NAMED_ASPECT.search(instruction)
        aspect = target or (named[1] if named else "")
        return replace(question, writing=Writing.EXTRACTION, source=source, target=aspect)
    if not names_entity and (_WRITES.search(instruction) or _ANSWERS.search(instruction)):
        return None
    attribute = _ATTRIBUTE.search(instruction)
    in_a_title = (
        re.search(r"\b(?:query|title|search)", instruction, re.I) and len(layout.quotes) > 1
    )
    asks_for_value = (
        (copies and (attribute or target))
        or (target and in_a_title)
        or (attribute and named_source)
    )
    if names_entity or (asks_for_value and len(source) <= _LONGEST_TITLE):
        wanted = target or (attribute[1] if attribute else "")
        return replace(question, kind=Kind.ENTITIES, source=source, target=wanted)
    if copies and _SPAN.search(instruction):
        return replace(question, writing=Writing.EXTRACTION, source=source, target=target)
    return None


def _target_language(layout: Layout) -> str | None:
    """One that a field gives, or the one after "into" or the like, or else the last one named."""
    words = f"{layout.instruction} into {layout.field('^(?!source|original).*language')}"
    named = list(_LANGUAGE.finditer(words))
    for cue in _TOWARDS:
        for found in reversed(named):
            if cue.search(words[max(0, found.start() - 16) : found.start()]):
                return found.lastgroup
    if _TRANSLATES.search(words) and (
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


def _name_to_explain(layout: Layout) -> str:
    named = re.search(
        r"\b(?:type|category|name|term|concept|is about):? (?!name|is\b|mean)([^\n.?]+)[.?]?$",
        layout.instruction,
    )
    name = layout.passages[0] if len(layout.passages) == 1 else named[1] if named else ""
    asks_about_a_product = re.search(
        r"\bof (?:the )?(?:product|item)\b(?! (?:type|categor))", layout.instruction
    )
    return name if len(name.split()) <= _SHORT_NAME_WORDS and not asks_about_a_product else ""
