"""Telling a feed's format by its columns."""

from pathlib import Path

from solution.catalog.feeds import merchant, plain, shopify, woocommerce
from solution.catalog.feeds.product import Feed
from solution.catalog.feeds.table import Choices, key_of
from solution.catalog.feeds.xml_items import is_xml, read_items
from solution.files.sheets import read_sheet


def read_feed(path: Path, choices: Choices, encoding: str | None = None) -> Feed:
    if path.is_file() and is_xml(path):
        return merchant.read(read_items(path), choices)
    sheet = read_sheet(path, list(filter(None, [choices.title, choices.price])), encoding)
    keys = set(map(key_of, sheet.header))
    for known in (shopify, woocommerce, merchant):
        if known.recognises(keys):
            feed: Feed = known.read(sheet, choices)
            return feed
    return plain.read(sheet, choices)
