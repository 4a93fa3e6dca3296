"""The options of a choice: those that it lists, or else the points of its scale."""

import re
from dataclasses import replace

from solution.methods.written_labels import named_labels
from solution.shop.question import Kind, Option, Question
from solution.shop.routing.cues import SELECTS, asks_for_several
from solution.shop.routing.layout import Layout, read_layout
from solution.shop.routing.options import OptionList, find_options

_SCALE = re.compile(
    r"(?<![\d.])(\d)(?: ?(?:stars?|\([^()]{1,30}\)))? ?(?:to|-|–|and|through|bis|à|a|から|〜) ?(\d{1,2})(?!\d)"
)
_RATES = re.compile(r"\b(?:rat(?:e|ing)|stars?|score|scale|sentiment|review)\b", re.I)
_NAMED_LABEL = re.compile(
    r"\b(\d)\W{1,3}(?:(?:for|if|means|=) (?:it is )?([a-z]+)|(yes|no|true|false)\b)", re.I
)
_ABOUT_LABEL = re.compile(r"\b(?:answer|choose|output|option|item)(?: is| with)? \(?\w\b.*", re.I)
_POINT = re.compile(r"(\d{1,2})(?: ?stars?)?", re.I)


def as_choice(text: str, body: str, listed: OptionList | None, layout: Layout) -> Question:
    if listed is None:
        return _unlisted(text, layout)
    if listed.options[0].label > 0:
        whole = read_layout(body)
        scale = _scale(whole.instruction)
        if scale and _RATES.search(whole.instruction) and _is_inside_review(listed, scale):
            return _unlisted(text, whole)
    question = layout.question(text, Kind.CHOICE, listed.options)
    points = (_POINT.fullmatch(option.text) for option in listed.options)
    is_rating = [point and int(point[1]) for point in points] == question.labels
    is_fixed = is_rating or _explains_labels(layout.instruction, question.labels)
    is_fixed = is_fixed or _singles_out_labels(question)
    return replace(question, is_rating=is_rating, has_fixed_labels=is_fixed)


def looks_like_choice(body: str) -> bool:
    listed = find_options(body, is_choice=True)
    instruction = read_layout(listed.around if listed else body).instruction
    if listed is None:
        return bool(_scale(instruction) and _RATES.search(instruction))
    items = len(listed.options)
    asks_one = listed.options[0].label == 0 or SELECTS.search(instruction) or "?" in instruction
    return bool(asks_one) and items <= 9 and not asks_for_several(instruction, items)


def _unlisted(text: str, layout: Layout) -> Question:
    scale = _scale(layout.instruction)
    named = {
        int(label): (word or yes_no).lower()
        for label, word, yes_no in _NAMED_LABEL.findall(layout.instruction)
    }
    if len(named) > 1 and (scale is None or len(scale) == len(named)):
        options = tuple(Option(label, word) for label, word in sorted(named.items()))
        return layout.question(text, Kind.CHOICE, options)
    points = scale or (range(1, 6) if _RATES.search(layout.instruction) else None)
    options = tuple(Option(point, str(point)) for point in points or range(10))
    question = layout.question(text, Kind.CHOICE, options)
    return replace(
        question, is_rating=True, source=question.source or layout.stem, lacks_options=not points
    )


def _explains_labels(instruction: str, labels: list[int]) -> bool:
    """Labels from 0 are a choice's usual ones, so a range of them is no scale."""
    is_scale = labels[0] > 0 and list(_scale(instruction) or ()) == labels
    return (
        bool(is_scale and _RATES.search(instruction)) or len(_NAMED_LABEL.findall(instruction)) > 1
    )


def _singles_out_labels(question: Question) -> bool:
    """As "If none fits, answer 3" does. "From 0 to 3" holds for any order of the options."""
    labels = [option.shown_label for option in question.options]
    named, _ = named_labels("\n".join(_ABOUT_LABEL.findall(question.instruction)), labels, 1)
    return bool(named) and not {0, len(labels) - 1} <= set(named)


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
