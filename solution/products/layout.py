"""Which platform a table comes from, and which of its columns is what."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from solution.errors import InputError, suggest
from solution.files.tables import Sheet
from solution.products.cells import flag_of, key_of
from solution.products.currency import currency_of
from solution.products.platform import (
    PLAIN,
    Platform,
    Role,
    RuleKind,
    platform_named,
    shipped,
    shipped_names,
)

Cells = Sequence[str]

_DIGITS = re.compile(r"\d+")
_ANY_NUMBER = "00000"
_SAMPLED_ROWS = 40
_LONGEST_SIGN = 40


@dataclass(frozen=True, slots=True)
class Condition:
    """A rule, on the column that it was found in."""

    place: int
    values: frozenset[str]
    other_values: frozenset[str]

    def holds(self, row: Cells) -> bool:
        flag = flag_of(row[self.place])
        return flag in self.values if self.values else flag not in self.other_values


class PlatformLayout:
    """A platform's roles and rules, found among a table's columns. A column is known by its place."""

    def __init__(self, sheet: Sheet, platform: Platform) -> None:
        self.platform, self.header = platform, sheet.header
        self._groups = sheet.groups
        self._by_key: dict[str, list[int]] = defaultdict(list)
        spellings = (
            (key not in _keys(name), place, key)
            for place, name in enumerate(self.header)
            for key in self._spellings(place)
        )
        for _, place, key in sorted(spellings):
            self._by_key[key].append(place)
        for name, place in _told_by_cells(sheet, platform):
            self._by_key[_key(name)].append(place)
        self._roles = {role: self.find(names) for role, names in platform.columns.items()}
        self.rules = {kind: self._conditions(kind) for kind in get_args(RuleKind)}

    def find(self, names: Sequence[str]) -> list[int]:
        """In the order of the names, and exact matches before shortened ones."""
        keys = dict.fromkeys(map(_key, names))
        found = (place for key in keys for place in self._by_key.get(key, ()))
        return list(dict.fromkeys(found))

    def places(self, *roles: Role) -> list[int]:
        return list(dict.fromkeys(p for role in roles for p in self._roles.get(role, ())))

    def cell(self, row: Cells, role: Role) -> str:
        places = self._roles.get(role)
        return row[places[0]].strip() if places else ""

    def numbered(self, role: Role) -> dict[str, int]:
        """The columns of a role such as `Option{n} Name`, by their number."""
        return {"".join(_DIGITS.findall(self.header[p])): p for p in self.places(role)}

    def is_of_kind(self, row: Cells, kind: str) -> bool:
        wanted = next((names for k, names in self.platform.kinds.items() if k == kind), ())
        return flag_of(self.cell(row, "kind").partition(",")[0]) in wanted

    def any_holds(self, kind: RuleKind, row: Cells) -> bool:
        conditions = self.rules[kind]
        return bool(conditions) and any(condition.holds(row) for condition in conditions)

    def is_in_a_known_group(self, place: int, known: Collection[str]) -> bool:
        """Under a two-row header's `Supplier`, `Name` is not the product's."""
        group = self._groups.get(place)
        if group is None or _key(group) in known or _key(group) in self.platform.prefixes:
            return True
        return any(key in known for key in self._shortened(_key(f"{group} {self.header[place]}")))

    def keys_of(self, *roles: Role) -> set[str]:
        return {_key(name) for role in roles for name in self.platform.columns.get(role, ())}

    def _spellings(self, place: int) -> Iterator[str]:
        name, group = self.header[place], self._groups.get(place)
        for spelling in (name, f"{group} {name}", f"{name} {group}") if group else (name,):
            for key in _keys(spelling):
                yield from self._shortened(key)

    def _shortened(self, key: str) -> Iterator[str]:
        """`Product Price (in EUR)` is also `price`."""
        words, platform = key.split("_"), self.platform
        for start in range(len(words)):
            for end in range(len(words), start, -1):
                yield "_".join(words[start:end])
                last = words[end - 1]
                is_money = len(last) == 3 and platform.suffixes and currency_of(last.upper())
                if not (is_money or last in platform.suffixes):
                    break
            if words[start] not in platform.prefixes:
                break

    def _conditions(self, kind: RuleKind) -> list[Condition]:
        """The first rule that names a column has it."""
        found: dict[int, Condition] = {}
        for rule in getattr(self.platform, kind):
            values, others = (frozenset(map(flag_of, v)) for v in (rule.values, rule.other_values))
            for place in self.find(rule.column):
                found.setdefault(place, Condition(place, values, others))
        return list(found.values())


def platform_of(sheet: Sheet, named: str | None = None) -> Platform:
    """The one that is named, or that the table shows most signs of, or else the plain one."""
    if named:
        platform, own = platform_named(named)
        if own:
            _require_columns(sheet, PlatformLayout(sheet, platform), own, named)
        return platform
    keys = {key for name in sheet.header for key in _keys(name)}

    def surplus(platform: Platform) -> int:
        signs = keys.intersection(map(_key, platform.signs))
        return len(signs) + len(dict(_told_by_cells(sheet, platform))) - platform.fewest_signs

    likeliest = max(map(shipped, shipped_names()), key=surplus)
    return likeliest if surplus(likeliest) >= 0 else shipped(PLAIN)


def _key(name: str) -> str:
    return key_of(name.replace("{n}", _ANY_NUMBER))


def _keys(column: str) -> list[str]:
    """Its own, that of a name with {n} for its number, and a metafield's, whose label varies."""
    own, path = key_of(column), column.rpartition("(")[2]
    metafield = [key_of(path)] * (".metafields." in path)
    return list(dict.fromkeys([own, _DIGITS.sub(_ANY_NUMBER, own), *metafield]))


def _told_by_cells(sheet: Sheet, platform: Platform) -> Iterator[tuple[str, int]]:
    """Columns whose values a platform never translates, and so are known under any name."""
    rows = sheet.rows[:_SAMPLED_ROWS]
    for name, values in platform.cell_signs.items():
        for place in range(len(sheet.header)):
            cells = Counter(row[place][:_LONGEST_SIGN].partition(",")[0].strip() for row in rows)
            if 2 * sum(cells[value] for value in values) > len(rows) - cells[""]:
                yield name, place
                break


def _require_columns(sheet: Sheet, layout: PlatformLayout, own: Platform, file: str) -> None:
    """A misspelt rule would otherwise publish every draft."""
    rules = (rule for kind in get_args(RuleKind) for rule in getattr(own, kind))
    for names in (*own.columns.values(), *(rule.column for rule in rules)):
        if names and not layout.find(names):
            near = suggest(names[0], filter(None, sheet.header))
            raise InputError(f"{file}: {sheet.path} has no column '{names[0]}'; {near}")
