"""Pack totals and unit conversions, from the titles whose amounts can be read in one way only."""

import re
from collections.abc import Iterable, Iterator

from solution.methods.units import amounts_in, base_unit, convert
from solution.shop.evaluation.samples import ShopSample
from solution.training.convert.table.wordings import Asker

_PACK = re.compile(r"\b(?:pack|set|case) of (\d+)\b|\b(\d+)[ -]?(?:pack|pk)\b", re.I)
_UNITS = {
    "grams": "gram",
    "ounces": "ounce",
    "milliliters": "milliliter",
    "fluid ounces": "fluid_ounce",
}


def from_amounts(ask: Asker, titles: Iterable[str]) -> Iterator[ShopSample]:
    for title in ask.some(dict.fromkeys(titles)):
        amounts, pack = amounts_in(title), _PACK.search(title)
        measures = [amount for amount in amounts if amount.unit and amount.value > 0]
        if len(measures) != 1 or len(amounts) != 1 + bool(pack) or "total" in title.lower():
            continue
        [measure] = measures
        if measure.is_ambiguous:
            continue
        sizes = {
            name: convert(measure.value, measure.unit, unit)
            for name, unit in _UNITS.items()
            if measure.unit and base_unit(unit) == base_unit(measure.unit)
        }
        # An ounce in a title may be a weight or a volume, so it is converted to nothing else.
        is_ambiguous = measure.unit == "ounce"
        for name, size in sizes.items():
            is_own = _UNITS[name] == measure.unit
            if size and pack and (count := int(pack[1] or pack[2])) > 1 and is_own:
                wrong = (size, size + count, size * (count + 1), size * count * 2, size * count / 2)
                yield from _asked(ask, "pack_total", size * count, wrong, title, name)
            elif size and not (pack or is_own or is_ambiguous or name.endswith("ounces")):
                wrong = (measure.value, size * 10, size / 10, size * 2, size / 2)
                yield from _asked(ask, "conversion", size, wrong, title, name)


def _asked(
    ask: Asker, task: str, right: float, wrong: Iterable[float], title: str, unit: str
) -> Iterator[ShopSample]:
    answer, *others = dict.fromkeys(f"{round(value, 2):.12g} {unit}" for value in (right, *wrong))
    yield from ask.choice(
        task, answer, ask.chance.sample(others, len(others)), text=title, unit=unit
    )
