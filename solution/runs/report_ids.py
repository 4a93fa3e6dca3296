"""The user's own id for each sample, from among their columns."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

from solution.files.tables import column_name

_ID_NAMES = {"id", "gid", "productid", "itemid", "handle", "urlhandle", "asin", "artikelnummer"}
_ID_ENDINGS = ("id", "code", "number", "ref", "reference", "ean", "gtin", "upc", "mpn")


def own_ids(rows: Sequence[Sequence[tuple[str, Any]]]) -> list[str]:
    """Each row's first filled cell among the id columns, or nothing if there is no such column.

    A column that is named as an id goes first. The first column, and one such as `order_code`,
    count only if their cells are single words that all differ.
    """
    letters = cache(lambda name: "".join(filter(str.isalnum, column_name(name))))
    is_named = cache(lambda name: letters(name) in _ID_NAMES or letters(name).endswith("sku"))
    may_be = cache(lambda name: is_named(name) or letters(name).endswith(_ID_ENDINGS))
    columns: dict[str, dict[int, str]] = defaultdict(dict)
    for at, row in enumerate(rows):
        for place, (name, cell) in enumerate(row):
            if (not place or may_be(name)) and cell not in ("", None):
                columns[name][at] = str(cell)
    distinct = {name: len(set(cells.values())) for name, cells in columns.items()}
    names = [
        name
        for name, cells in columns.items()
        if is_named(name)
        or (distinct[name] == len(rows) and all(len(c.split()) == 1 for c in cells.values()))
    ]
    if not names:
        return []
    names.sort(key=lambda name: (not is_named(name), not may_be(name), -distinct[name]))
    return [
        next((columns[name][at] for name in names if at in columns[name]), "")
        for at in range(len(rows))
    ]
