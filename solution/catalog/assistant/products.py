"""A shop's catalogue: any table with a row for each product."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from solution.errors import InputError
from solution.files.sheets import read_sheet
from solution.files.tables import column_name
from solution.methods.encoder import Vector
from solution.notices import say_once

_TITLES = ("title", "product_title", "name", "product_name", "item_name", "product", "item")
_IDENTIFIER = re.compile(r"(?:^|_)(?:id|sku|asin|upc|ean|gtin|isbn|mpn|barcode|code)$")
_PRICE = re.compile(r"price|preis|prix|precio|prezzo|价格|価格")
_AMOUNT = re.compile(r"([^\d\s-]{0,4})\s*(-?\d+(?:[.,'\s]\d+)*)\s*([^\d\s]{0,8})")
_NUMERIC_SHARE = 0.8
_NAME_CHARACTERS = 70
_CELL_CHARACTERS = 400
_ROW_CHARACTERS = 800
_NAMED = re.compile(r"“([^“”]+)”")
# A product's text must not pass for our own marks: “a name” and [1].
_DEFUSED = str.maketrans("“”[]", '""()')


class Catalog:
    def __init__(self, path: Path, title: str | None = None, encoding: str | None = None) -> None:
        self.path = path
        sheet = read_sheet(path, [title] if title else [], encoding)
        self._header, self._rows = sheet.header, sheet.rows
        columns = {name: sheet.column(name) for name in sheet.header if name.strip()}
        described = {n: c for n, c in columns.items() if not _IDENTIFIER.search(column_name(n))}
        self.numbers = {n: v for n, c in described.items() if (v := _numbers(c)) is not None}
        self.price = next((n for n in described if _PRICE.search(column_name(n))), None)
        places = (sheet.place_of(name) for name in ([title] if title else _TITLES))
        place = next((place for place in places if place is not None), None)
        worded = [name for name in described if name not in self.numbers]
        if place is None and not worded:
            raise InputError(f"{path}: has no column of words; name the products' with --title")
        self.title = worded[0] if place is None else sheet.header[place]
        if place is None:
            say_once(f"{path}: products are named by the column '{self.title}'; see --title")
        self._shown = [
            (name, sheet.header.index(name)) for name in dict.fromkeys([self.title, *described])
        ]
        self.names = _distinct_names(columns[self.title])
        self._by_name = {name: product for product, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self._rows)

    def row(self, product: int) -> dict[str, str]:
        return dict(zip(self._header, self._rows[product], strict=True))

    def card(self, product: int, number: int) -> dict[str, object]:
        """What a page shows of a product that a reply gives this `number`."""
        row = {column_name(name): cell for name, cell in self.row(product).items()}
        links = {n: c for n, c in row.items() if c.startswith(("http://", "https://"))}
        return {
            "number": number,
            "name": self.names[product],
            "price": self.facts(product).get(self.price or ""),
            "in_stock": None,
            "link": links.get("link"),
            "image": links.get("image"),
        }

    def facts(self, product: int) -> dict[str, str]:
        """What the model is shown of a row: the title first, and no identifier or link."""
        facts, room = {}, _ROW_CHARACTERS
        for name, place in self._shown:
            cell = _one_line(self._rows[product][place][:_CELL_CHARACTERS])
            cell = cell if name in self.numbers or name == self.price else cell[: max(0, room)]
            if cell and not cell.startswith(("http://", "https://")):
                facts[name], room = cell, room - len(cell)
        return facts

    def text(self, product: int) -> str:
        return ". ".join(v for name, v in self.facts(product).items() if name not in self.numbers)

    def named_in(self, reply: str) -> list[int]:
        """Our replies put names in “quotes”, which is all the state that a conversation needs."""
        names = dict.fromkeys(_NAMED.findall(reply))
        return [self._by_name[name] for name in names if name in self._by_name]

    @cached_property
    def brands(self) -> set[str]:
        """Words that open several titles and are never written in lower case."""
        openers = Counter(name.partition(" ")[0] for name in self.names)
        plain = {
            word for row in self._rows for cell in row for word in cell.split() if word.islower()
        }
        return {word for word, count in openers.items() if count > 1 and word.lower() not in plain}


def _one_line(text: str) -> str:
    return " ".join(text.translate(_DEFUSED).split())


def _distinct_names(titles: Sequence[str]) -> list[str]:
    """Short enough to say, but whole where two would be alike, and numbered if they still are."""
    whole = [_one_line(title[:_CELL_CHARACTERS]) or "(no title)" for title in titles]
    short = [
        title
        if len(title) <= _NAME_CHARACTERS
        else title[:_NAME_CHARACTERS].rsplit(" ", 1)[0] + "…"
        for title in whole
    ]
    shorts, wholes = Counter(short), Counter(whole)
    return [
        name if shorts[name] == 1 else title if wholes[title] == 1 else f"{name} (row {row})"
        for row, (name, title) in enumerate(zip(short, whole, strict=True), 1)
    ]


def _numbers(cells: Sequence[str]) -> Vector | None:
    """If the column holds amounts in one unit: each of them, and NaN for a cell that does not."""
    found = [_AMOUNT.fullmatch(cell.strip()) for cell in cells]
    amounts = [amount for amount in found if amount]
    units = {(amount[1] + amount[3]).lower() for amount in amounts} - {""}
    filled = sum(bool(cell.strip()) for cell in cells)
    if not amounts or len(amounts) < _NUMERIC_SHARE * filled or len(units) > 1:
        return None
    has_decimal_comma = any(re.search(r",\d{1,2}$", amount[2]) for amount in amounts)
    return np.array([_value(a[2], has_decimal_comma) if a else np.nan for a in found])


def _value(written: str, has_decimal_comma: bool) -> float:
    digits = re.sub(r"[.'\s]" if has_decimal_comma else r"[,'\s]", "", written).replace(",", ".")
    return float(digits) if digits.count(".") < 2 else np.nan
