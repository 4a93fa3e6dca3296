"""What a question asks for, from its text and `is_multiple_choice` alone.

Structure decides first: whether there is a list, how long it is, what is quoted. Words decide
second, and only those of the instruction.
"""

import re
from dataclasses import replace

from solution.shop.question import Kind, Option, Question
from solution.shop.routing.layout import Layout, read_layout, without_answer_cue
from solution.shop.routing.open_questions import route_open
from solution.shop.routing.options import OptionList, find_options

_RANKED_ITEMS = 5
_ORDERS = re.compile(
    r"permut|(?<!how to )\b(?:re-?)?(?:rank|sort(?!s? of)|arrang)|starting (?:with|from) the (?:most|best)|which next|\b(?:re-?)order|\bin (?:\w+ )?order (?!to)|\border(?:ing)? "
    r"(?:the|these|them|all)|(?:most|best|highest)\b.{0,40}\bto (?:the )?(?:least|worst|lowest)|"
    r"(?:best|most \w+|closest)(?: \w+)? first|prioriti[sz]e|\bordn|\bordena|\bordina|\bclassez|\btriez|並べ|順",
    re.I,
)
_SELECTS = re.compile(
    r"\b(?:select|choos|pick|retriev|which|wähl|choisi|elige|selecci|scegli|selezion)|選", re.I
)
_SOME_OF = re.compile(
    r"\b(?:top|best|first|select|choose|pick|output|return|give|list|which|name|identify|retrieve|find)"
    r"[ -](?:(?:only|the|just|exactly|top|up to|me) ){0,3}(?:[23]|two|three)\b"
    r"|\b(?:3|three) (?:most|best|numbers|indices)",
    re.I,
)
_WANTS_NUMBERS = re.compile(r"\b(?:numbers?(?! of)\b|indices|index(?:es)?|ids)\b", re.I)
_WANTS_PROSE = re.compile(
    r"\b(?:translat|summar|extract|describe|explain (?!your)|write|rewrite|compose|draft|title|headline|"
    r"answer (?:the|this|their) (?:\w+ )?question|entit)",
    re.I,
)
_MATERIAL_HEADING = re.compile(
    r"description|feature|review(?! snippet)|detail|specification|bullet", re.I
)
_SCALE = re.compile(
    r"(?<![\d.])(\d)(?: ?(?:stars?|\([^()]{1,30}\)))? ?(?:to|-|–|and|through|bis|à|a|から|〜) ?(\d{1,2})(?!\d)"
)
_RATES = re.compile(r"\b(?:rat(?:e|ing)|stars?|score|scale|sentiment|review)\b", re.I)
_NAMED_LABEL = re.compile(
    r"\b(\d)\W{1,3}(?:(?:for|if|means|=) (?:it is )?([a-z]+)|(yes|no|true|false)\b)", re.I
)
_POINT = re.compile(r"(\d{1,2})(?: ?stars?)?", re.I)


def route(text: str, is_multiple_choice: bool | None = None) -> Question:
    """With `is_multiple_choice` unknown, as in `ask`, the text decides that too."""
    body = without_answer_cue(text.replace("\r\n", "\n").replace("\r", "\n"))
    if is_multiple_choice is None:
        is_multiple_choice = _looks_like_choice(body)
    listed = find_options(body, is_choice=is_multiple_choice)
    if is_multiple_choice:
        return _route_choice(text, body, listed)
    if listed is not None:
        layout = read_layout(_around(listed))
        if kind := _list_kind(layout.instruction, listed):
            return layout.question(text, kind, listed.options)
    return route_open(text, read_layout(body))


def _around(listed: OptionList) -> str:
    """The text around a list, without a heading such as "Product List:" that has lost its items."""
    before = listed.before.rstrip()
    if re.fullmatch(r"[\w ]{1,30}[:：]", listed.heading.strip()):
        before = before.removesuffix(listed.heading)
    return f"{before}\n{listed.after}"


def _list_kind(instruction: str, listed: OptionList) -> Kind | None:
    """None for a list that is only part of the material, such as a product's features."""
    count = len(listed.options)
    orders, selects = _ORDERS.search(instruction), _SELECTS.search(instruction)
    if orders and count <= _RANKED_ITEMS and not selects:
        return Kind.RANKING
    if _SOME_OF.search(instruction) and count > 3 and "permutation" not in instruction:
        return Kind.RETRIEVAL
    if orders and (count <= _RANKED_ITEMS or not selects):
        return Kind.RANKING
    if not _WANTS_NUMBERS.search(instruction):
        is_material = _MATERIAL_HEADING.search(listed.heading) or count < _RANKED_ITEMS
        if (is_material and not selects) or (
            _WANTS_PROSE.search(instruction) and (is_material or not selects)
        ):
            return None
    return Kind.RANKING if count <= _RANKED_ITEMS and not selects else Kind.RETRIEVAL


def _route_choice(text: str, body: str, listed: OptionList | None) -> Question:
    if listed is None or listed.options[0].label > 0:
        whole = read_layout(body)
        scale = _scale(whole.instruction)
        if listed is None or (
            scale and _RATES.search(whole.instruction) and _is_inside_review(listed, scale)
        ):
            return _route_unlisted(text, whole, scale)
    question = read_layout(_around(listed)).question(text, Kind.CHOICE, listed.options)
    points = (_POINT.fullmatch(option.text) for option in listed.options)
    is_rating = [point and int(point[1]) for point in points] == question.labels
    return replace(question, is_rating=is_rating)


def _route_unlisted(text: str, layout: Layout, scale: range | None) -> Question:
    named = {
        int(label): (word or yes_no).lower()
        for label, word, yes_no in _NAMED_LABEL.findall(layout.instruction)
    }
    if len(named) > 1 and (scale is None or len(scale) == len(named)):
        return layout.question(
            text, Kind.CHOICE, tuple(Option(*pair) for pair in sorted(named.items()))
        )
    points = scale or (range(1, 6) if _RATES.search(layout.instruction) else range(4))
    question = layout.question(text, Kind.CHOICE, tuple(Option(n, str(n)) for n in points))
    return replace(question, is_rating=True, source=question.source or layout.stem)


def _scale(instruction: str) -> range | None:
    for found in _SCALE.finditer(instruction):
        low, high = int(found[1]), int(found[2])
        if low <= 1 and low < high <= 10:
            return range(low, high + 1)
    return None


def _is_inside_review(listed: OptionList, scale: range) -> bool:
    """A reviewer's own numbered points, as against a list that names the scale's points."""
    return (
        [option.label for option in listed.options] != list(scale)
        or any(len(option.text) > 30 for option in listed.options)
        or len(listed.after.strip()) > 80
    )


def _looks_like_choice(body: str) -> bool:
    listed = find_options(body, is_choice=True)
    instruction = read_layout(_around(listed) if listed else body).instruction
    if listed is None:
        return bool(_scale(instruction) and _RATES.search(instruction))
    several = (
        _ORDERS.search(instruction) or _SOME_OF.search(instruction) or "indices" in instruction
    )
    asks_one = listed.options[0].label == 0 or _SELECTS.search(instruction) or "?" in instruction
    return bool(asks_one) and not several and len(listed.options) <= 9
