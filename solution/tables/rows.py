"""A table's row as a sample, and which rows are one product."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic

from pydantic import BaseModel, Field
from typing_extensions import TypeAliasType

from solution.files.tables import Sheet
from solution.products.table import ProductTable
from solution.runs.family import Prediction, Question
from solution.tables.columns import texts_of
from solution.tables.settings import TableSettings


@dataclass(frozen=True, slots=True)
class Membership:
    """A row's part in a product that takes several."""

    head: int
    is_asked: bool = True
    # The head's unasked rows, by their place, when the whole table is answered.
    unasked: Sequence[tuple[int, "Row[Any]"]] = ()


class Row(BaseModel, Generic[Question]):
    cells: list[tuple[str, str]]
    asked: Question
    truth: Any = None
    product: Any = Field(None, exclude=True)  # a Membership


# Python sees no type variable inside a pydantic model, so this alias declares its own.
Answered = TypeAliasType(
    "Answered", Sequence[tuple[Row[Question], Prediction]], type_params=(Question,)
)


def join_products(
    rows: Sequence[Row[Any]], table: ProductTable, sheet: Sheet, settings: TableSettings
) -> None:
    texts = texts_of(sheet, settings)
    is_whole = not (settings.limit or getattr(settings, "sample", None))
    unasked: dict[int, list[tuple[int, Row[Any]]]] = defaultdict(list)
    for at, head in table.heads.items():
        rows[at].product = Membership(head, is_asked=any(texts[at]))
        if is_whole and not any(texts[at]):
            unasked[head].append((at, rows[at]))
    for head, others in unasked.items():
        rows[head].product = Membership(head, unasked=others)
