"""Which columns shoppers may see: those known to be for them, and those that the shop names."""

from collections.abc import Collection
from typing import get_args

from solution.errors import InputError
from solution.files.tables import Sheet
from solution.products.choices import ColumnChoices
from solution.products.layout import PlatformLayout
from solution.products.platform import PublicRole, Role

# A second column with such a name is not known to be the same thing, and so is withheld.
_SINGLE: tuple[Role, ...] = ("title", "price", "sale_price", "was", "currency", "link")


class PublicColumns:
    """Columns are known by their place."""

    def __init__(self, sheet: Sheet, layout: PlatformLayout, choices: ColumnChoices) -> None:
        self._sheet, self._layout = sheet, layout
        self.shown = [self.place_of(name) for name in choices.show]
        named: dict[Role, str | None] = {"title": choices.title, "price": choices.price}
        self._given = {role: self.place_of(name) for role, name in named.items() if name}
        self._asked = {*self.shown, *self._given.values()}
        self._hidden = set(map(self.place_of, choices.hide))
        if both := sorted(self._asked & self._hidden):
            raise InputError(
                f"--hide {sheet.header[both[0]]}: another flag makes it public; drop one of them"
            )
        self._fixed, roles = choices.fixed, get_args(PublicRole)
        self._known = layout.keys_of(*roles)
        self._by_role = {role: self._choose(role) for role in roles}
        if choices.price or self._by_role["sale_price"] == self._by_role["price"]:
            self._by_role["sale_price"] = []
        self.places = sorted(self._asked.union(*self._by_role.values()))

    def of(self, *roles: Role) -> list[int]:
        return list(dict.fromkeys(place for role in roles for place in self._by_role[role]))

    def first(self, *roles: Role) -> int | None:
        return next(iter(self.of(*roles)), None)

    def names(self, places: Collection[int]) -> list[str]:
        return [self._sheet.header[place] for place in places]

    def place_of(self, name: str) -> int:
        self._sheet.require([name])
        return self._sheet.place_of(name) or 0

    def _choose(self, role: Role) -> list[int]:
        if role in self._given:
            return [self._given[role]]
        places = [place for place in self._layout.places(role) if self._may_be_public(place)]
        return places[:1] if role in _SINGLE else places

    def _may_be_public(self, place: int) -> bool:
        sheet = self._sheet
        if place in self._asked:
            return True
        is_hidden = place in self._hidden or place in sheet.hidden_columns
        if is_hidden or (self._fixed and not self._fixed.admits(sheet.header[place], sheet.header)):
            return False
        # Nobody has looked at the keys of a nested object.
        is_nested = any(
            row[place].lstrip("[ \n")[:2] in ('{"', "{'", "{\n", "{ ") for row in sheet.rows
        )
        return not is_nested and self._layout.is_in_a_known_group(place, self._known)
