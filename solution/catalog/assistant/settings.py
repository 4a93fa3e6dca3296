"""The flags of the shopping assistant, and the assistant that they describe."""

from functools import partial
from pathlib import Path

from pydantic import Field

from solution.catalog.assistant.judge import Judge
from solution.catalog.assistant.policies import Policies
from solution.catalog.assistant.products import Catalog
from solution.catalog.assistant.relevance import Relevance
from solution.catalog.assistant.replying import ShopAssistant
from solution.catalog.assistant.watching import Shop
from solution.catalog.feeds.table import Choices
from solution.errors import InputError
from solution.notices import log
from solution.settings import Settings
from solution.templates import Templates


class CatalogSettings(Settings):
    catalog: Path | None = Field(None, description="A product feed, or any table of products.")
    title: str | None = Field(None, description="The catalogue's column of product names.")
    price: str | None = Field(None, description="The catalogue's column of prices.")
    show: list[str] = Field([], description="A withheld column to make public. Repeatable.")
    hide: list[str] = Field([], description="A column to withhold from shoppers. Repeatable.")
    link: str | None = Field(
        None, description="A product's address, such as https://shop.example/products/{Handle}."
    )
    policies: Path | None = Field(
        None, description="The shop's terms of delivery and returns, as text, Markdown or HTML."
    )

    def open_catalog(self) -> Catalog | None:
        """Quick beside loading a model, so call it first: a bad file is then refused at once."""
        if self.catalog is None:
            for name in ("price", "show", "hide", "link", "policies"):
                if getattr(self, name):
                    raise InputError(f"--{name} is for the shopping assistant; give --catalog too")
            return None
        _read_policies(self)
        catalog = _read_catalog(self, self.catalog)
        log.info("%s: %s", self.catalog, catalog.feed.summary())
        return catalog


def shop_assistant(settings: CatalogSettings, catalog: Catalog) -> ShopAssistant:
    """Indexes the catalogue. The assistant watches its files until it is closed."""
    read_again = partial(_read_catalog, settings, catalog.path)
    shop = Shop(catalog, _read_policies(settings), settings, read_again)
    templates = Templates(settings.templates)
    judge = Judge(templates)
    return ShopAssistant(shop, Relevance(judge.trials), judge, templates)


def _read_catalog(settings: CatalogSettings, path: Path) -> Catalog:
    choices = Choices(settings.title, settings.price, settings.show, settings.hide, settings.link)
    return Catalog(path, encoding=settings.encoding, choices=choices)


def _read_policies(settings: CatalogSettings) -> Policies | None:
    return Policies(settings.policies, settings.encoding) if settings.policies else None
