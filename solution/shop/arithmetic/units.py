"""Numbers and units in shopping text. Pint knows the units; only cleaned words reach it."""

import math
import re
import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

# A comma or a stop straight after a letter is punctuation, as in "Myrrh,64 fl oz".
_START = r"(?:(?<![\d.,/])(?!(?<=[^\W\d])[.,])|(?<=[^\W\d][.,])(?=\d))"
NUMBER = (
    _START + r"(?:\d{1,3}(?:,\d{3}){1,4}(?!\d)|\d{1,12})?[.,]?\d{1,12}(?:/\d{1,2}(?!\d))?(?!\d)"
)
_NUMBER = re.compile(
    rf"(?:(?<![\w)])-)?(?:\d{{1,3}}(?:,\d{{3}}){{1,4}}(?!\d)(?:\.\d{{1,12}})?|{NUMBER})(?:e[-+]?\d\d?\b)?"
)
_UNIT_WORDS = re.compile(r'[ -]?((?:°?[A-Za-zµ]+[23²³]?\.?(?:[ /-]|(?![\w])) ?){1,4}|")')
_SPELLINGS = (
    (r"\bfl(?:uid)?\.? ?(?:oz|ounce)s?\b", "fluid_ounce"),
    (r"\bsq\b\.?", "square"),
    (r"\bcu\b\.?", "cubic"),
    (r"\b(?:degrees? |°)?(?:fahrenheit)\b|(?:degrees? |°)f\b", "degF"),
    (r"\b(?:degrees? |°)?(?:celsius|centigrade)\b|(?:degrees? |°)c\b", "degC"),
    (r"\b(?:imperial|uk) (?=\w)", "imperial_"),
    (r"\bus (?=\w)", ""),
    (r"\b(milli)?amp(?:ere)?s?[ -]hours?\b", r"\1ampere_hour"),
    (r"\b(kilo)?watts?[ -]hours?\b", r"\1watt_hour"),
    (r"^gr$", "gram"),
    (r'^"$', "inch"),
    (r"^(k|m|g|t)b$", lambda found: {"k": "kB"}.get(found[1], found[0].upper())),
    (r"^mah$", "milliampere_hour"),
    (r"^kwh$", "kilowatt_hour"),
    (r"^(k|m)?(w|v)$", lambda found: (found[1] or "") + found[2].upper()),
    (r"^([kmg]?)hz$", lambda found: {"m": "M", "g": "G"}.get(found[1], found[1]) + "Hz"),
    (r"\b(c?m|mm|km|ft|in)[2²]$", r"square \1"),
    (r"\b(c?m|mm|ft|in)[3³]$", r"cubic \1"),
)
# Pint knows these as units too (a carat, a year, a bag of cement), but shoppers do not mean them.
_NOT_UNITS = frozenset(
    "a am are as at b c count counts ct d e k pc pcs pk pm pack point points r u x case dozen sheet "
    "bag bags m_us".split()
)
# Pint reads "pins" as pico-inches and "cats" as centi-atmospheres.
_FALSE_PREFIX = re.compile(
    r"pico|femto|atto|nano|ronto|(?:milli|centi|deci|hecto|kilo)(?:year|technical|day)"
)
_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class Amount:
    value: float
    unit: Any | None  # a Pint unit, or None for a bare number or a count
    start: int
    end: int


def amounts_in(text: str) -> list[Amount]:
    amounts: list[Amount] = []
    for number in _NUMBER.finditer(text):
        unit, length = unit_at(text, number.end())
        value, start = _as_float(number[0]), number.start()
        if math.isnan(value):
            continue
        if (
            "/" in number[0]
            and value < 1
            and amounts
            and text[amounts[-1].end : start] in (" ", "-")
            and not amounts[-1].unit
        ):
            whole = amounts.pop()  # as in "2 1/2 lb"
            value, start = whole.value + value, whole.start
        amounts.append(Amount(value, unit, start, number.end() + length))
    return amounts


def unit_at(text: str, position: int) -> tuple[Any | None, int]:
    """The longest unit that starts at `position`, and how many characters it takes."""
    found = _UNIT_WORDS.match(text, position)
    if found:
        ends = [word.end() for word in re.finditer(r"[^ /-]+", found[1])]
        for end in reversed(ends):
            if (unit := _parse_unit(found[1][:end].lower())) is not None:
                return unit, found.start(1) + end - position
    return None, 0


def convert(value: float, unit: Any, wanted: Any) -> float | None:
    """None if the units measure different things. Shops write "oz" for fluid ounces as well."""
    import pint

    names = {"ounce": "fluid_ounce", "fluid_ounce": "ounce"}
    for source in (unit, names.get(str(unit), unit)):
        try:
            with _lock:
                return float(_registry().Quantity(value, source).to(wanted).magnitude)
        except pint.PintError:
            continue
    return None


def load_units() -> None:
    """Take the registry's second of loading now, before any sample's clock starts."""
    _registry()


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@lru_cache(maxsize=4096)
def _parse_unit(words: str) -> Any | None:
    for pattern, spelling in _SPELLINGS:
        words = re.sub(pattern, spelling, words)
    words = words.replace(".", "").replace("/", " per ").strip()
    above, per, below = words.partition(" per ")
    parts = [_named_unit(part) for part in ([above, below] if per else [above])]
    if any(part is None for part in parts):
        return None
    return parts[0] / parts[1] if per else parts[0]  # type: ignore[operator]


def _named_unit(words: str) -> Any | None:
    import pint

    first, _, rest = words.strip().partition(" ")
    power = {"square": 2, "cubic": 3}.get(first, 1) if rest else 1
    name = re.sub(r"[ -]+", "_", rest.strip() if power > 1 else words.strip())
    if name in _NOT_UNITS or not name.isidentifier():
        return None
    try:
        with _lock:
            unit = _registry().Unit(_registry().get_name(name))
    except (pint.PintError, ValueError):
        return None
    if _FALSE_PREFIX.match(str(unit)) and not _FALSE_PREFIX.match(name):
        return None
    return unit**power if power > 1 else unit


def _as_float(text: str) -> float:
    top, _, bottom = text.partition("/")
    has_thousands = re.match(r"-?[1-9]\d{0,2}(?:,\d{3})+(?!\d)", top)
    # Several commas that part no thousands, as in 0,255,255, make a list and not a number.
    digits = top.replace(",", "" if has_thousands else ".")
    value = float(digits) if digits.count(".") < 2 else math.nan
    return value / int(bottom) if bottom and int(bottom) else value
