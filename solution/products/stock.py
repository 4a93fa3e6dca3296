"""Whether a variant can be bought. What is not understood is unknown."""

import re

from solution.products.amounts import NUMBER, number_of
from solution.products.cells import NO, YES, flag_of, key_of
from solution.products.layout import Cells, PlatformLayout


def _keys(phrases: str) -> tuple[str, ...]:
    return tuple(map(key_of, phrases.split(",")))


# A shop takes orders for what is on preorder or backorder.
_ON_HAND = _keys(
    "in stock,instock,available,available now,low stock,limited stock,limited availability,few left,"
    "preorder,pre order,backorder,back order,on backorder,onbackorder,made to order,unlimited,"
    "available for order,auf lager,vorrätig,lieferbar,sofort lieferbar,verfügbar,en stock,disponible,"
    "disponibile,disponível,em estoque,op voorraad,有货,在庫あり"
)
_SOLD_OUT = _keys(
    "out of stock,outofstock,oos,sold out,soldout,unavailable,discontinued,none,ausverkauft,"
    "vergriffen,épuisé,rupture,rupture de stock,indisponible,agotado,sin stock,esaurito,esgotado,"
    "indisponível,sem estoque,sem stock,fora de estoque,uitverkocht,缺货,售罄,在庫なし"
)
_NEGATIONS = {"not", "no", "none", "nicht", "non", "pas", "nao", "niet"}
_AROUND_A_COUNT = {"", "only", "left", "units", "unit", "pcs", "pieces", "items", "stuck", "stk"}
_COUNT = re.compile(rf"([^\d<(−-]*)([−-]?)({NUMBER.pattern})([^\d-]*)")


def read_stock(cell: str) -> bool | None:
    flag = flag_of(cell.rpartition("schema.org/")[2])
    if flag in (YES, NO):
        return flag == YES
    if count := _COUNT.fullmatch(cell):
        words = key_of(f"{count[1]} {count[4]}")
        for phrase in _ON_HAND:
            words = words.removesuffix(phrase)
        is_plain = _AROUND_A_COUNT.issuperset(words.split("_"))
        return not count[2] and number_of(count[3]) > 0 if is_plain else None
    words, is_negated = f"_{flag}", not _NEGATIONS.isdisjoint(flag.split("_"))
    if flag in _SOLD_OUT or (not is_negated and any(f"_{p}_" in f"{words}_" for p in _SOLD_OUT)):
        return False
    if is_negated and words.endswith(tuple(f"_{phrase}" for phrase in (*_ON_HAND, "stock"))):
        return None if any(phrase in flag for phrase in _SOLD_OUT[:5]) else False
    return True if flag in _ON_HAND else None


class StockReader:
    def __init__(self, layout: PlatformLayout) -> None:
        self._layout, self._places = layout, layout.places("stock", "quantity")
        self._statuses = {condition.place for condition in layout.rules["live"]}
        self._known: dict[str, bool | None] = {}

    def of(self, head: Cells, row: Cells) -> bool | None:
        layout = self._layout
        if layout.any_holds("sold_out", head) or layout.any_holds("sold_out", row):
            return False
        # Where variants inherit, only the product's row says how its stock is tracked.
        tracking = head if layout.platform.unpriced_variant == "inherits" else row
        if layout.any_holds("sells_on", tracking):
            return True
        counted = head if layout.any_holds("stock_by_product", head) else row
        for place in self._places:
            cell = counted[place]
            if cell not in self._known:
                self._known[cell] = read_stock(cell)
            is_a_status = place in self._statuses and flag_of(cell).isdigit()
            if self._known[cell] is not None and not is_a_status:
                return self._known[cell]
        return None
