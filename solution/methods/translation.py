"""Translations: how long one may be, and the ways in which a model's fails."""

import re
import unicodedata

_HAN_OR_KANA = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f]")
_IN_HAN_OR_KANA = re.compile("Chinese|Japanese|Mandarin|Cantonese", re.I)
# Vocabularies spend more tokens on these scripts than on the Latin one.
_OTHER_SCRIPTS = re.compile(
    f"{_IN_HAN_OR_KANA.pattern}|Korean|Arabic|Bulgarian|Greek|Hebrew|Hindi|Russian|Thai|Ukrainian",
    re.I,
)
_REPEATED = re.compile(r"(.{3,40}?)\1{2,}", re.S)
_LONGEST_NUMBER = 20
_WORD = re.compile(r"[^\W\d_]{3,}")
# No reference of EC-Guide's has more than a token for three bytes of its question.
_BYTES_A_TOKEN = 2
NUMBER = re.compile(r"\d+(?:[.,]\d+|[ \u202f]\d{3}\b)*")
# Capitals and then a digit, as in XT-200 or A7III. A number and its unit, as in 500ml, is no code.
_MODEL_CODE = re.compile(r"(?<![A-Za-z\d])[A-Z][A-Za-z-]*\d[A-Za-z\d]*(?:-[A-Z\d]+\b)*")


def translation_tokens(source: str, language: str) -> int:
    in_bytes = len(source.encode(errors="replace"))
    is_dense = _OTHER_SCRIPTS.search(language)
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


def is_only_codes(text: str) -> bool:
    """Whether it has no letter outside of model codes, and so nothing to translate."""
    return not any(map(str.isalpha, _MODEL_CODE.sub("", text)))


def plain_number(number: str) -> str:
    """With no marks between thousands, and a point before any decimals."""
    return re.sub(r"[.,\s](?=\d{3}(?!\d))", "", number).replace(",", ".")


def without_loop(written: str, source: str) -> str:
    """Up to where the model began to repeat itself. The thousands of 1.000.000.000 are no loop."""
    loop = _first_loop(written)
    return (
        written[: loop.end(1)].strip(" ,") if loop and not _first_loop(source[:2000]) else written
    )


def _first_loop(text: str) -> re.Match[str] | None:
    repeats = _REPEATED.finditer(text)
    return next(
        (r for r in repeats if any(map(str.isalpha, r[1])) or len(r[0]) > _LONGEST_NUMBER), None
    )


def should_differ(source: str, language: str) -> bool:
    """Whether a translation must change the text. One word, such as Laptop, may well stay."""
    if _IN_HAN_OR_KANA.search(language) and _HAN_OR_KANA.search(source):
        return False
    words = len(_WORD.findall(source)) + len(_HAN_OR_KANA.findall(source))
    return words >= (1 if _OTHER_SCRIPTS.search(language) else 2)


def tidy_translation(written: str, source: str, language: str) -> str | None:
    """None if the text cannot be a translation into `language`."""
    text = without_loop(written.strip(), source).strip(" ,")
    if text[:1] in "\"'“「" and text[-1:] in "\"'”」" and source[:1] != text[:1]:
        text = text[1:-1]
    # Codes and amounts, such as XT-200 or 350 ml, are the same in every script.
    has_words = not source or _WORD.search(_MODEL_CODE.sub(" ", source))
    if (
        "\ufffd" in text.rstrip("\ufffd")
        or (_IN_HAN_OR_KANA.search(language) and has_words and not _HAN_OR_KANA.search(text))
        # In bytes, of which a Chinese character has three, and says about as much.
        or len(text.encode(errors="replace")) * 6 < len(source[:600])
    ):
        return None
    return text.rstrip("\ufffd")
