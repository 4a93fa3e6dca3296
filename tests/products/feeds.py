from datetime import date, timedelta
from pathlib import Path

from solution.products import feed as reader
from solution.products.choices import ColumnChoices
from solution.products.export import read_export
from tests.support import ROOT

FEEDS = ROOT / "tests" / "cases" / "feeds"
YESTERDAY, TODAY, TOMORROW = (date.today() + timedelta(days) for days in (-1, 0, 1))


def feed_of(source, **choices):
    """A file among the cases, or the text of one."""
    if "\n" in str(source):
        Path("feed.txt").write_text(source)
        source = Path("feed.txt").resolve()
    chosen = ColumnChoices(**choices)
    return reader.feed_of(read_export(FEEDS / source, chosen), chosen)


def offers(feed):
    return {
        product.title: [(v.price and v.price.low, v.in_stock) for v in product.variants]
        for product in feed.products
    }


def prices(feed):
    return [v.price and v.price.low for product in feed.products for v in product.variants]


def told(feed, *secrets):
    """Those of `secrets` that a shopper could learn."""
    return [secret for secret in secrets if secret in repr(feed.products)]
