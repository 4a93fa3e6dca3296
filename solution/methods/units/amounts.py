"""The numbers of a text, each with its unit if it has one."""

import math
import re
import unicodedata
from dataclasses import dataclass, replace

from solution.methods.units.spellings import unit_at

_NUMBER = re.compile(
    r"""
    (?P<minus> (?<![\w)"'”%]) [-−–] )?
    (?:
        (?: (?P<whole>\d{1,9}) [ -]? )??
        (?: (?P<glyph>[¼½¾⅓⅔⅛⅜⅝⅞]) | (?<![\d/]) (?P<top>\d\d?) [/⁄] (?P<bottom>\d\d?) (?![\d/]) )
      # A plain space parts thousands only before a zero: "2 500 ml" may be two bottles.
      | (?P<digits> (?:(?<![\w.,)])[.,])? \d++ (?: [.,]\d++ | (?:[\xa0\u202f'’]|[ ](?=0))\d{3}(?!\d) )*+ )
        (?P<exponent> e[-+]?\d\d?\b )?
    )
    """,
    re.X,
)
_DIGITS = re.compile(r"\d+")
_THOUSANDS = re.compile(
    r"[1-9]\d{0,2}(?P<mark>[.,])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[.,]\d+)?"
)
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_LOOSE_SIGNS = ("- ", "− ", "– ", "minus ")
_LONGEST_NUMBER = 24
_LARGEST_DENOMINATOR = 64
# Those who use these write English numbers.
_ENGLISH = (
    "inch",
    "foot",
    "yard",
    "mile",
    "ounce",
    "fluid",
    "pound",
    "gallon",
    "quart",
    "imperial",
)
# Nobody gives these to three decimal places, so 1,500 of them is fifteen hundred.
_SMALL = ("milli", "centi", "gram", "watt", "lumen", "kelvin", "hertz", "revolutions", "british")
# A unit, and the smaller one that may complete it, with how many of those it holds.
_PARTS = {
    ("meter", "centimeter"): 100,
    ("kilogram", "gram"): 1000,
    ("liter", "milliliter"): 1000,
    ("foot", "inch"): 12,
    ("pound", "ounce"): 16,
    ("stone", "pound"): 14,
    ("hour", "minute"): 60,
}


@dataclass(frozen=True, slots=True)
class Amount:
    value: float
    unit: str | None  # None for a bare number or a count
    start: int
    end: int
    is_ambiguous: bool = False  # 1.500 l has another value outside English; this is the English one


def amounts_in(text: str) -> list[Amount]:
    """An amount in two parts, such as "1 lb 4 oz", is one."""
    amounts: list[Amount] = []
    position = 0
    while number := _NUMBER.search(text, position):
        if number["top"] and not _is_fraction(int(number["top"]), int(number["bottom"])):
            first = next(_DIGITS.finditer(text, number.start()))  # of two, as in 12/24 V
            amounts.append(Amount(float(first[0]), None, *first.span()))
            position = first.end()
            continue
        unit, position = unit_at(text, number.end())
        if (value := _value(number)) is None:
            continue
        start = number.start()
        if unit in ("degC", "degF"):  # in "Bag - 20 °C" the dash may be a sign
            before = text[max(0, start - 6) : start].lower()
            start -= next((len(sign) for sign in _LOOSE_SIGNS if before.endswith(sign)), 0)
        is_ambiguous = start < number.start() or _is_ambiguous(number, unit or "", position)
        amount = Amount(value, unit, start, position, is_ambiguous)
        if amounts and (whole := _completed(amounts[-1], amount, text)):
            amounts[-1] = whole
        else:
            amounts.append(amount)
    return amounts


def _is_fraction(top: int, bottom: int) -> bool:
    return 0 < top < bottom <= _LARGEST_DENOMINATOR and math.gcd(top, bottom) == 1


def _value(number: re.Match[str]) -> float | None:
    sign = -1 if number["minus"] else 1
    if not number["digits"]:
        glyph = number["glyph"]
        part = unicodedata.numeric(glyph) if glyph else int(number["top"]) / int(number["bottom"])
        return sign * (int(number["whole"] or 0) + part)
    digits = "".join(c for c in number["digits"] if c.isdecimal() or c in ".,")
    if (grouped := _THOUSANDS.fullmatch(digits)) and not (
        grouped["mark"] == "." and _THOUSANDS_OR_DECIMALS.fullmatch(digits)
    ):
        digits = digits.replace(grouped["mark"], "")
    digits = digits.replace(",", ".")
    # Marks that part no thousands, as in 0,255,255, make a list or a version.
    is_number = digits.count(".") < 2 and len(digits) <= _LONGEST_NUMBER
    return sign * float(digits + (number["exponent"] or "")) if is_number else None


def _is_ambiguous(number: re.Match[str], unit: str, end: int) -> bool:
    if number.string.endswith(("mb/s", "gb/s"), 0, end):
        return True  # bits or bytes
    if number["top"]:  # 6/7 years and 15/16 cm are sizes
        top, is_an_age = int(number["top"]), unit in ("month", "year")
        is_a_pair = int(number["bottom"]) == top + 1 and (top > 3 or is_an_age)
        return is_a_pair and bool(unit) and not unit.startswith(_ENGLISH)
    digits = number["digits"] or ""
    is_settled = unit.startswith(_ENGLISH) or ("," in digits and unit.startswith(_SMALL))
    return not is_settled and bool(_THOUSANDS_OR_DECIMALS.fullmatch(digits))


def _completed(first: Amount, second: Amount, text: str) -> Amount | None:
    parts = _PARTS.get((first.unit or "", second.unit or ""), 0)
    is_next = not text[first.end : second.start].strip(" .")
    if not (is_next and first.value.is_integer() and first.value > 0 and 0 < second.value < parts):
        return None
    return replace(second, value=first.value * parts + second.value, start=first.start)
