"""The script that a reference is written in, which decides what metric can read it."""

import re

_KANA = re.compile(r"[\u3041-\u30fa]")
_UNSPACED = re.compile(r"[\u3041-\u30fa\u3400-\u9fff]")
# From Greek on, but for the accented Latin and the signs, such as ™, that lie among them.
_OTHER_LETTER = re.compile(r"[^\W\d\x00-\u036f\u1e00-\u2bff\uff00-\uff5f]")


def has_kana(text: str) -> bool:
    return _KANA.search(text) is not None


def is_unspaced(text: str) -> bool:
    """Whether it holds Chinese or Japanese."""
    return _UNSPACED.search(text) is not None


def is_latin(text: str) -> bool:
    """A stray Ω or μ in English does not count."""
    others = len(_OTHER_LETTER.findall(text))
    return not is_unspaced(text) and 4 * others <= sum(map(str.isalpha, text))
