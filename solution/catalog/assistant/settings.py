"""The flags of the shopping assistant, and the assistant that they describe."""

from pathlib import Path

from pydantic import Field

from solution.catalog.assistant.products import Catalog
from solution.catalog.assistant.replying import ShopAssistant
from solution.catalog.assistant.search import ProductSearch
from solution.settings import Settings
from solution.templates import Templates


class CatalogSettings(Settings):
    catalog: Path | None = Field(None, description="A product feed, or any table of products.")
    title: str | None = Field(None, description="The catalogue's column of product names.")
    price: str | None = Field(None, description="The catalogue's column of prices.")
    show: list[str] = Field([], description="A withheld column to make public. Repeatable.")
    hide: list[str] = Field([], description="A column to withhold from shoppers. Repeatable.")
    policies: Path | None = Field(
        None, description="The shop's terms of delivery and returns, as text, Markdown or HTML."
    )

    def open_catalog(self) -> Catalog | None:
        """Quick beside loading a model, so call it first: a bad file is then refused at once."""
        return Catalog(self.catalog, self.title, self.encoding) if self.catalog else None


def shop_assistant(settings: CatalogSettings, catalog: Catalog) -> ShopAssistant:
    """Indexes the catalogue. Close the assistant when done with it."""
    return ShopAssistant(catalog, ProductSearch(catalog, settings), Templates(settings.templates))
