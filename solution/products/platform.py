"""A platform's export, described as data: which column is what, and what its values mean."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from solution.errors import InputError, suggest
from solution.files.records import describe_invalid
from solution.files.text import read_toml

FORMAT = 1
PLAIN = "plain"
_SHIPPED = Path(__file__).with_name("platforms")

PublicRole = Literal[
    "title", "description", "category", "brand", "detail", "reference", "link", "image",
    "variant_image", "option", "option_name", "option_value", "price", "sale_price", "was",
    "currency", "stock",
]  # fmt: skip
PrivateRole = Literal[
    "id", "sku", "group", "parent", "children", "members", "kind", "store_view", "taxonomy",
    "options", "option_visible", "pairs", "structured", "quantity", "sale_start", "sale_end",
    "sale_period", "expires", "other_date", "discount_amount", "discount_percent", "tax",
]  # fmt: skip
Role = Literal[PublicRole, PrivateRole]
RuleKind = Literal[
    "live", "listed", "priced", "on_sale", "sold_out", "sells_on", "stock_by_product"
]


def _texts(given: Any) -> Any:
    """One stands for a list of it, and TOML's 1 and true for their text."""
    values = given if isinstance(given, list) else [given]
    return [str(value) if isinstance(value, int) else value for value in values]


Texts = Annotated[list[str], BeforeValidator(_texts)]


class Rule(BaseModel):
    """Holds where a column has one of `is`, or without those, none of `is_not`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    column: Texts
    values: Texts = Field([], alias="is")
    other_values: Texts = Field([], alias="is_not")


class Platform(BaseModel):
    """docs/exports.md explains each field."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: int
    name: str
    extends: str | None = None

    signs: Texts = []
    cell_signs: dict[str, Texts] = {}
    fewest_signs: int = 2
    needs: list[Literal["price", "live"]] = []
    advice: str = "export it with all its columns, or describe it with --platform"
    refused: str | None = None

    columns: dict[Role, Texts] = {}
    prefixes: Texts = []
    suffixes: Texts = []

    variants: Literal["alike", "grouped", "repeated", "parent", "children", "following"] = "alike"
    main_view: str | None = None
    kinds: dict[Literal["product", "variant", "variable", "rule"], Texts] = {}
    unpriced_variant: Literal["unknown", "inherits", "unsold"] = "unknown"
    option_pattern: re.Pattern[str] | None = None
    no_option: Texts = []

    live: list[Rule] = []
    listed: list[Rule] = []
    priced: list[Rule] = []
    on_sale: list[Rule] = []
    sold_out: list[Rule] = []
    sells_on: list[Rule] = []
    stock_by_product: list[Rule] = []
    draft_words: Texts = []
    status_may_mean_sold_out: bool = False

    decimal_marks: Literal["", ".", ",", ".,"] = ""
    price_note: dict[str, str] = {}
    escapes_line_breaks: bool = False
    category_separator: str = " > "
    category_root: str = ""
    category_form: Literal["path", "last", "id"] = "path"
    category_escapes: str = ""
    category_drops: str = ""
    no_category: Texts = []
    list_columns: Texts = []
    number_columns: Texts = []
    feature_columns: Texts = []
    variant_columns: Texts = []
    handle_columns: Texts = []

    @field_validator("option_pattern")
    @classmethod
    def _has_two_groups(cls, pattern: re.Pattern[str]) -> re.Pattern[str]:
        if pattern.groups != 2:
            raise ValueError("should have a group for the name and one for the value")
        return pattern


def shipped_names() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.toml"))


@cache
def shipped(name: str) -> Platform:
    if name not in shipped_names():
        raise InputError(f"no platform is called '{name}'; {suggest(name, shipped_names())}")
    return _extended(read_platform(_SHIPPED / f"{name}.toml"))


def platform_named(given: str) -> tuple[Platform, Platform | None]:
    """A shipped one's name, or a file. Of a file, also what it says by itself."""
    if not given.endswith(".toml"):
        return shipped(given), None
    own = read_platform(Path(given))
    return _extended(own), own


def read_platform(path: Path) -> Platform:
    stored = read_toml(path)
    if isinstance(stored.get("format"), int) and stored["format"] > FORMAT:
        raise InputError(f"{path}: has format {stored['format']}, from a newer Shoptalk; upgrade")
    try:
        return Platform.model_validate({"name": f"{path.name} describes it", **stored})
    except ValidationError as error:
        raise InputError(f"{path}: {describe_invalid(error)}") from None


def _extended(own: Platform) -> Platform:
    """Its names and rules go before those of the platform that it extends."""
    if own.extends is None:
        return own
    base = shipped(own.extends)
    changes = {name: getattr(own, name) for name in own.model_fields_set}
    changes["columns"] = base.columns | {
        role: names + base.columns.get(role, []) for role, names in own.columns.items()
    }
    for kind in get_args(RuleKind):
        changes[kind] = getattr(own, kind) + getattr(base, kind)
    return base.model_copy(update=changes)
