"""The flags of the shopping assistant, and the assistant that they describe."""

from dataclasses import fields
from pathlib import Path
from typing import Literal

from pydantic import Field

from solution.chatbot.catalog import Catalog
from solution.chatbot.policies import Policies
from solution.chatbot.search_log import SearchLog
from solution.chatbot.shop import Shop
from solution.chatbot.turn import Chatbot
from solution.errors import InputError
from solution.notices import log
from solution.products.choices import ColumnChoices
from solution.settings import Cost, Settings
from solution.templates import Templates

_CHOICES = [field.name for field in fields(ColumnChoices) if field.name != "fixed"]


class CatalogSettings(Settings):
    cost = Cost(prefill=3000, decode=300)

    catalog: Path | None = Field(None, description="A product feed, or any table of products.")
    title: str | None = Field(None, description="The catalogue's column of product names.")
    price: str | None = Field(None, description="The catalogue's column of prices.")
    show: list[str] = Field([], description="A withheld column to make public. Repeatable.")
    hide: list[str] = Field([], description="A column to withhold from shoppers. Repeatable.")
    link: str | None = Field(
        None, description="A product's address, such as https://shop.example/products/{Handle}."
    )
    platform: str | None = Field(
        None,
        description="The feed's platform, or a .toml file that describes it. Default: told from its columns.",
    )
    currency: str | None = Field(None, description="The shop's money, such as EUR or $.")
    decimal_mark: Literal[".", ","] | None = Field(
        None, description="For prices such as 1.299, where no other price shows it."
    )
    all_published: bool = Field(
        False, description="An export that cannot tell drafts from published products holds none."
    )
    policies: Path | None = Field(
        None, description="The shop's terms of delivery and returns, as text, Markdown or HTML."
    )
    log: Path | None = Field(None, description="Add each search to this file, for `unmet` to read.")

    def open_catalog(self) -> Catalog | None:
        """Quick beside loading a model, so call it first: a bad file is then refused at once."""
        if self.catalog is None:
            for name in (*_CHOICES[1:], "policies", "log"):
                if getattr(self, name):
                    flag = name.replace("_", "-")
                    raise InputError(f"--{flag} is for the shopping assistant; give --catalog too")
            return None
        _read_policies(self)
        _open_log(self)
        choices = ColumnChoices(**{name: getattr(self, name) for name in _CHOICES})
        catalog = Catalog(self.catalog, encoding=self.encoding, choices=choices)
        # A warning, so that it also reaches a Python program that has set up no logging.
        log.warning("%s: %s", self.catalog, catalog.feed.summary())
        return catalog


def shop_assistant(settings: CatalogSettings, catalog: Catalog) -> Chatbot:
    """Indexes the catalogue. The assistant watches its files until it is closed."""
    shop = Shop(catalog, _read_policies(settings), settings)
    return Chatbot(shop, Templates(settings.templates), _open_log(settings))


def _read_policies(settings: CatalogSettings) -> Policies | None:
    return Policies(settings.policies, settings.encoding) if settings.policies else None


def _open_log(settings: CatalogSettings) -> SearchLog | None:
    return SearchLog(settings.log) if settings.log else None
