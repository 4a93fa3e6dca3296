"""A field's amount in the unit that the shop filters by: "0,75 Ltr" as "750 ml"."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress

from solution.methods.units import Amount, amounts_in, base_unit, convert, unit_named

_SIGNIFICANT_FIGURES = 3
_ROUNDING = 0.05  # by which an amount may differ from itself in another system of units


def converted(written: str, unit: str, decimals: int | None = None) -> str | None:
    """None unless `written` is one amount of that kind: not a bare number, a range or "2 x 1 L"."""
    wanted, amounts = unit_named(unit), amounts_in(written)
    values = [value for amount in amounts if (value := _value(amount, wanted)) is not None]
    if not amounts or len(values) < len(amounts):
        return None
    if not all(_restates(amounts[0], other) for other in amounts[1:]):
        return None
    exact = [v for a, v in zip(amounts, values, strict=True) if _is_decimal_shift(a.unit, wanted)]
    return f"{_shown((exact or values)[0], decimals, is_exact=bool(exact))} {unit}"


def bare_number(value: str, unit: str, own_unit: str = "") -> str | None:
    """For a column that names its `unit`. A value in its field's `own_unit` has a decimal point."""
    with suppress(ValueError):
        number, given = float(value.removesuffix(f" {own_unit}")), unit_named(own_unit)
        wanted = unit_named(unit)
        if given and wanted and (amount := convert(number, given, wanted)) is not None:
            return _shown(amount, None, is_exact=_is_decimal_shift(given, wanted))
    return (converted(value, unit) or "").removesuffix(f" {unit}") or None


def with_whole_amounts(span: str, text: str) -> str:
    """A model may copy "20 °C" out of "−20 °C", or a number without its unit."""
    amounts, wholes = amounts_in(text), set()
    for place in re.finditer(rf"(?<!\d){re.escape(span)}(?!\d)", text):
        met = [a for a in amounts if a.start < place.end() and place.start() < a.end]
        ends = [*place.span(), *(end for a in met for end in (a.start, a.end))]
        wholes.add(text[min(ends) : max(ends)])
    return span if span in wholes or not wholes else "; ".join(sorted(wholes))


def spellings_in(text: str, value: str, unit: str, decimals: int | None) -> Iterator[str]:
    """The amounts of the text that convert to what `value` does."""
    if wanted := converted(value, unit, decimals):
        written = (text[amount.start : amount.end] for amount in amounts_in(text))
        yield from (each for each in written if converted(each, unit, decimals) == wanted)


def _value(amount: Amount, wanted: str | None) -> float | None:
    if not (amount.unit and wanted) or amount.is_ambiguous:
        return None
    # Before a weight or a length, the sign may be a dash.
    is_signed = amount.value < 0 and base_unit(amount.unit) != "kelvin"
    return None if is_signed else convert(amount.value, amount.unit, wanted)


def _restates(first: Amount, second: Amount) -> bool:
    """As in "12 oz (355 ml)". Within one system nothing is rounded: "1 m, 98 cm" is two lengths."""
    value = _value(second, first.unit) if first.unit != second.unit else None
    tolerance = 1e-9 if _is_decimal_shift(first.unit, second.unit) else _ROUNDING
    return value is not None and math.isclose(first.value, value, rel_tol=tolerance)


def _is_decimal_shift(unit: str | None, wanted: str | None) -> bool:
    factor = convert(1, unit, wanted) if unit and wanted else None
    shift = math.log10(factor) if factor and factor > 0 else 0.5
    return abs(shift - round(shift)) < 1e-9


def _shown(value: float, decimals: int | None, *, is_exact: bool) -> str:
    if decimals is None:
        whole_digits = math.floor(math.log10(abs(value))) + 1 if abs(value) > 1e-9 else 1
        # A float has 15 digits, and the rest are noise.
        decimals = max(0, (12 if is_exact else _SIGNIFICANT_FIGURES) - whole_digits)
    number = f"{value:z.{decimals}f}"
    return number.rstrip("0").rstrip(".") if "." in number else number
