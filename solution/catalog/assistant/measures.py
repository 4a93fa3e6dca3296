"""Weights, sizes and capacities in a message or a listing, in units that compare."""

import re
from functools import cache
from typing import Any

from solution.catalog.feeds.amounts import NUMBER, number_of

# As shoppers spell them, in either case: Pint would take "gb" for gram-barns.
_SPELLINGS = {
    "kilogram": r"kgs?|kilo(?:gram)?s?",
    "gram": r"g|grams?",
    "pound": r"lbs?|pounds?",
    "ounce": r"oz|ounces?",
    "liter": r"l|ltr|lit(?:re|er)s?",
    "milliliter": r"ml",
    "millimeter": r"mm",
    "centimeter": r"cm",
    "meter": r"m|met(?:re|er)s?",
    "inch": r"inch(?:es)?|\"",
    "foot": r"ft|foot|feet",
    "megabyte": r"mb",
    "gigabyte": r"gb|gig(?:abyte)?s?",
    "terabyte": r"tb|terabytes?",
    "watt": r"w|watts?",
    "milliampere_hour": r"mah",
    "hour": r"h|hrs?|hours?",
}
UNIT = re.compile(rf"(?:{'|'.join(_SPELLINGS.values())})(?![\w/])", re.I)
_MEASURE = re.compile(rf"(?<![\w.,])({NUMBER.pattern})[ -]?({UNIT.pattern})", re.I)


def in_base_units(value: float, unit: str) -> tuple[float, str]:
    factor, base = _base_of(unit.lower())
    return round(value * factor, 9), base


def measures_in(text: str) -> list[tuple[float, str]]:
    return [in_base_units(number_of(n, "."), unit) for n, unit in _MEASURE.findall(text)]


@cache
def _base_of(spelling: str) -> tuple[float, str]:
    name = next(name for name, pattern in _SPELLINGS.items() if re.fullmatch(pattern, spelling))
    quantity = _registry().Quantity(1, name).to_base_units()
    return float(quantity.magnitude), str(quantity.units)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
