"""What a shop says of its feed, which goes before what its platform does."""

from collections.abc import Sequence
from dataclasses import dataclass

from solution.products.product import Columns


@dataclass(frozen=True, slots=True)
class ColumnChoices:
    title: str | None = None
    price: str | None = None
    show: Sequence[str] = ()
    hide: Sequence[str] = ()
    link: str | None = None  # an address, with {column} for a product's cell
    platform: str | None = None  # a shipped one's name, or a file
    currency: str | None = None
    decimal_mark: str | None = None
    all_published: bool = False
    fixed: Columns | None = None  # those of start-up, when the feed is read again
