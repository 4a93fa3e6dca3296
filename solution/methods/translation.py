"""Translations: how long one may be, and the ways in which a model's fails."""

import re
import unicodedata

_JAPANESE = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]")
_REPEATED = re.compile(r"(.{3,40}?)\1{2,}.*", re.S)
# No reference of EC-Guide's has more than a token for three bytes of its question.
_BYTES_A_TOKEN = 2
NUMBER = re.compile(r"\d+(?:[.,]\d+|[ \u202f]\d{3}\b)*")
# Capitals and then a digit, as in XT-200 or A7III. A number and its unit, as in 500ml, is no code.
_MODEL_CODE = re.compile(r"(?<![A-Za-z\d])[A-Z][A-Za-z-]*\d[A-Za-z\d]*(?:-[A-Z\d]+\b)*")


def translation_tokens(source: str, language: str) -> int:
    in_bytes = len(source.encode(errors="replace"))
    is_dense = language in ("Japanese", "Chinese", "Korean")
    return 16 + (in_bytes if is_dense else in_bytes // _BYTES_A_TOKEN)


def lost_figures(source: str, translation: str) -> list[str]:
    """Model codes and numbers that did not come through. 1.5 may have become 1,5."""
    source, translation = (unicodedata.normalize("NFKC", text) for text in (source, translation))
    codes = [c for c in _MODEL_CODE.findall(source) if c.casefold() not in translation.casefold()]
    kept = set(map(plain_number, NUMBER.findall(translation))) | set(
        re.findall(r"\d+", translation)
    )
    numbers = NUMBER.findall(_MODEL_CODE.sub(" ", source))
    return list(dict.fromkeys(codes + [n for n in numbers if plain_number(n) not in kept]))


def plain_number(number: str) -> str:
    """With no marks between thousands, and a point before any decimals."""
    return re.sub(r"[.,\s](?=\d{3}(?!\d))", "", number).replace(",", ".")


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
    return text.rstrip("\ufffd")
