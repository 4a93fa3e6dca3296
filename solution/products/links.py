"""A product's address, from its own column or from the shop's pattern."""

import re
from urllib.parse import quote

from solution.errors import InputError
from solution.products.cells import web_address
from solution.products.layout import Cells, PlatformLayout
from solution.products.privacy import PublicColumns

_FIELD = re.compile(r"\{(.*?)\}")


class Links:
    def __init__(self, pattern: str | None, layout: PlatformLayout, public: PublicColumns) -> None:
        if pattern and not web_address(pattern):
            raise InputError("--link: give an http or https address, with {COLUMN} for a cell")
        self._pattern, self._own = pattern, public.first("link")
        self._fields = {name: public.place_of(name) for name in _FIELD.findall(pattern or "")}
        allowed = {*public.places, *layout.places("id", "sku")}
        if private := [name for name, place in self._fields.items() if place not in allowed]:
            raise InputError(f"--link: the column '{private[0]}' is withheld; add it to --show")
        # BigCommerce's `Product URL` is a path.
        self._paths = set(layout.places("link"))

    def of(self, row: Cells) -> str | None:
        if not self._pattern:
            return None if self._own is None else web_address(row[self._own])
        cells = {
            name: quote(row[place].strip("/"), "/")
            if place in self._paths
            else quote(row[place], "")
            for name, place in self._fields.items()
        }
        return web_address(_FIELD.sub(lambda field: cells[field[1]], self._pattern))
