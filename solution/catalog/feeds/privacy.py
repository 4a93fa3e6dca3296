"""Which columns of a plain table are the shop's own business, going by their names."""

import re
from collections.abc import Iterable

from solution.catalog.feeds.table import key_of

_PRIVATE = re.compile(
    r"(?:^|_)(?:costs?|cogs|margins?|mark_?up|profits?|commission|wholesale\w*|landed|revenue"
    r"|(?:purchase|purchasing|buy|buying|buy_in|trade|dealer|floor|b2b)_(?:price|rate)"
    r"|suppliers?|vendors?|distributors?|sourced?|factory|reorder|warehouse|units_sold"
    r"|internal|private|confidential|secret|staff|admin|buyer|memo"
    r"|ek|marge|margen|margine|coste|costo|custo|co[uû]t|achat|compra|acquisto|kosten|intern[eo]?)"
    r"(?:_|$|\d)"
    r"|cost_?price|unitcost|einkauf|lieferant|fournisseur|proveedor|fornitore|fornecedor|inkoop"
    r"|leverancier|成本|进价|进货|采购|供应商|利润|毛利|内部|备注|原価|仕入|粗利"
)
_NOTES = re.compile(r"(?:^|_)(?:notes?|comments?|remarks?|notiz(?:en)?|bemerkung(?:en)?|notas?)$")
# Of a shopper's costs, a product's own notes, and parts that are inside it.
_PUBLIC_ALL_THE_SAME = re.compile(
    r"(?:shipping|delivery|postage)_costs?|(?:tasting|flavou?r|scent|fragrance|top|heart|middle|base"
    r"|care|fit|size|sizing|product)_notes?|(?:power|light|energy|heat)_source"
    r"|internal_(?:memory|storage|dimensions?|diameter|width|height|depth|length|volume)\w*"
)
_JSON_KEY = re.compile(r"[\"']([^\"']{1,40})[\"']\s*:")


def is_private(name: str, cells: Iterable[str] = ()) -> bool:
    """So is a column of JSON that has a private key."""
    key = key_of(name)
    if not _PUBLIC_ALL_THE_SAME.fullmatch(key) and (_PRIVATE.search(key) or _NOTES.search(key)):
        return True
    nested = (cell for cell in cells if cell.startswith(("{", "[")))
    return any(map(is_private, {inner for cell in nested for inner in _JSON_KEY.findall(cell)}))
