"""The one model that every format is read into. It holds nothing private."""

from dataclasses import dataclass, field
from datetime import datetime

Row = dict[str, str]


@dataclass(frozen=True, slots=True)
class Price:
    low: float
    high: float  # above `low` for a range
    text: str
    was: str | None = None  # during a sale, the usual price


@dataclass(frozen=True, slots=True)
class Variant:
    """One thing that can be bought."""

    columns: Row  # the public ones, under the feed's own names
    price: Price | None = None
    in_stock: bool | None = None
    options: dict[str, tuple[str, ...]] = field(default_factory=dict)  # any of each may be chosen
    link: str | None = None
    image: str | None = None


@dataclass(frozen=True, slots=True)
class Product:
    title: str
    category: str
    facts: Row  # the public columns that describe it, the title first
    variants: tuple[Variant, ...]  # at least one


@dataclass(frozen=True, slots=True)
class Feed:
    format: str
    products: list[Product]
    title_column: str
    price_columns: list[str]
    public: list[str]
    withheld: list[str]
    unpublished: int  # products left out
    rows: int
    ends_in_a_cell: bool  # the last row fills the last column, as one that was cut off does not
    valid_until: datetime | None  # when a sale next starts or ends

    def summary(self) -> str:
        prices = " or ".join(map(repr, self.price_columns))
        return "; ".join(
            [
                f"read as {self.format}: {len(self.products):,} products"
                + (f", and {self.unpublished:,} unpublished left out" if self.unpublished else ""),
                f"names from {self.title_column!r}",
                f"prices from {prices}" if prices else "no prices (see --price)",
                f"public: {', '.join(self.public)}",
                f"withheld: {', '.join(self.withheld) or 'nothing'} (see --show and --hide)",
            ]
        )
