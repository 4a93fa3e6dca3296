"""Checking a translation, and putting back the brands, numbers and units that it lost."""

import re

from solution.shop.arithmetic.units import unit_at

_JAPANESE = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]")
_TERM = re.compile(r"[A-Za-z0-9]+(?:[.,/&-][A-Za-z0-9]+)*%?")
_REPEATED = re.compile(r"(.{3,40}?)\1{2,}.*", re.S)
_MOST_RESTORED = 4


def tidy_translation(written: str, source: str, language: str) -> str | None:
    """None if the text cannot be a translation into `language`."""
    text = written.strip()
    if not _REPEATED.search(source[:2000]):
        text = _REPEATED.sub(r"\1", text).strip(" ,")
    if text[:1] in "\"'“「" and text[-1:] in "\"'”」" and source[:1] != text[:1]:
        text = text[1:-1]
    has_script = bool(_JAPANESE.search(text))
    wants_script = language in ("Japanese", "Chinese")
    if (
        "\ufffd" in text.rstrip("\ufffd")
        or (wants_script and not has_script)
        or len(text) * 6 < len(source[:600])
    ):
        return None
    return _with_fixed_terms(text.rstrip("\ufffd"), source)


def _with_fixed_terms(text: str, source: str) -> str:
    present = _squeezed(text)
    lost = [
        term
        for term in _TERM.finditer(source)
        if _is_fixed(term[0], source) and _key(term[0]) not in present
    ]
    for term in lost[:_MOST_RESTORED]:
        _, unit_length = unit_at(source, term.end()) if term[0][-1].isdigit() else (None, 0)
        words = source[term.start() : term.end() + unit_length]
        text = f"{words} {text}" if term.start() == 0 else f"{text} {words}"
    return text


def _is_fixed(term: str, source: str) -> bool:
    """A number, a model code, or a name spelt as only brands are: DEWALT, iPhone."""
    if re.fullmatch(r"\d+(?:st|nd|rd|th)", term):
        return False
    # Later in a title, capitals are as often shouting, as in FREE SHIPPING.
    is_brand = term.isupper() and source.startswith(term) and term != "NEW"
    in_capitals = is_brand and len(term) > 2 and not source.isupper()
    return any(map(str.isdigit, term)) or in_capitals or bool(re.search(r"[a-z][A-Z]", term))


def _key(term: str) -> str:
    """In "4-pack" only the number has to survive."""
    number = re.match(r"[\d.,]+(?=-?[A-Za-z][a-z]{2})", term)
    return _squeezed(number[0] if number else term)


def _squeezed(text: str) -> str:
    return re.sub(r"[\s.,/-]", "", text.lower())
