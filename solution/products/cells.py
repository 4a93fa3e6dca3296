"""Column names and cells, whichever way a shop spells them."""

import re
import unicodedata
from functools import lru_cache

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_WEB_ADDRESS = re.compile(r"https?://[^\s<>\"]+", re.I)
_NEXT_ADDRESS = re.compile(r"\s*[,|;]\s*(?=https?://)")
_NEXT_VALUE = re.compile(r"(?<!\\),")
_NEXT_PAIR = re.compile(r"[,;|]\s*(?=\w+=)")
# With what a spreadsheet makes of TRUE and FALSE in its own language.
_YES = "true yes y x on ja j wahr waar oui vrai si verdadero vero sim verdadeiro tak 是 はい ✓ ✔"
_NO = "false no n off nein falsch nee onwaar non faux falso nao nie 否 いいえ ✗ ✘"
_FLAGS = dict.fromkeys(_YES.split(), "1") | dict.fromkeys(_NO.split(), "0")
YES, NO = "1", "0"


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """The same for `Sale Price`, `salePrice`, `sale_price` and Google's `g:sale_price`."""
    letters = unicodedata.normalize("NFKD", name.removeprefix("g:"))
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return _WORD_BREAK.sub("_", unaccented).strip("_").lower()


@lru_cache(maxsize=4096)
def flag_of(cell: str) -> str:
    """YES or NO for any of their spellings, a number as it is, and else the cell's key."""
    cell = unicodedata.normalize("NFKC", unescaped(cell)).replace("−", "-")
    if any(map(str.isdigit, cell)) and not any(map(str.isalpha, cell)):
        return cell.removesuffix(".0")  # as a data frame saves it
    key = key_of(cell) or cell
    return _FLAGS.get(key, key)


def unescaped(cell: str) -> str:
    """Without the ' that exporters put before what a spreadsheet would run."""
    cell = cell.strip()
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


def web_address(cell: str) -> str | None:
    """The first address in a cell, if it is http or https."""
    first = _NEXT_ADDRESS.split(cell, 1)[0].replace(" ", "%20")
    first = f"https://{first}" if first.startswith("www.") else first
    return first if _WEB_ADDRESS.fullmatch(first) else None


def listed(cell: str) -> list[str]:
    """Values between commas. A backslash keeps a comma inside one."""
    values = (value.replace("\\,", ",").strip() for value in _NEXT_VALUE.split(cell))
    return list(filter(None, values))


def pairs(cell: str) -> dict[str, str]:
    """Of `color=Red,size=M`."""
    split = (pair.partition("=") for pair in _NEXT_PAIR.split(cell))
    return {name.strip(): value.strip().strip('"') for name, has, value in split if has}
