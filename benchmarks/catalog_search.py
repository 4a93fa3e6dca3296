"""Searching 100,000 products, remixed from a real catalogue, and reloading with 1% of them changed.

    python -m benchmarks.catalog_search catalog.csv

To save encoding them all, the first load gives each a random vector. Queries and changed products
are encoded for real, and a search's time does not depend on what the vectors hold.
"""

import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from solution.chatbot.catalog import Catalog
from solution.chatbot.conditions import read_condition
from solution.chatbot.plan import Step
from solution.chatbot.search.finder import Finder
from solution.chatbot.search.index import Query
from solution.chatbot.shop import Shop
from solution.files.tables import read_sheet
from solution.files.tables.cells import csv_text
from solution.methods.encoder import Encoder, load_encoder
from solution.settings import ENGLISH_ENCODER, Settings

PRODUCTS, CHANGED, SEARCHES = 100_000, 1000, 100


def seconds(job: Callable[[], object]) -> float:
    started = time.monotonic()
    job()
    return time.monotonic() - started


def main(source: Path, scratch: Path) -> None:
    os.environ["SHOPTALK_CACHE"] = str(scratch)
    titles, chance = read_sheet(source).column("title"), random.Random(0)
    feed, noise = scratch / "catalog.csv", np.random.default_rng(0)

    def row() -> tuple[str, int]:
        return f"{chance.choice(titles)[:60]} {chance.choice(titles)[-40:]}", chance.randrange(500)

    rows = [row() for _ in range(PRODUCTS)]
    feed.write_text(csv_text([("title", "price"), *rows]))
    width = load_encoder(ENGLISH_ENCODER).embed(["a"]).shape[1]
    started = time.monotonic()
    with patch.object(
        Encoder, "embed", lambda _, texts: noise.normal(0, 0.05, (len(texts), width))
    ):
        shop = Shop(Catalog(feed), None, Settings())
    print(f"reading and indexing the words: {time.monotonic() - started:.1f} s")
    for at in chance.sample(range(PRODUCTS), CHANGED):
        rows[at] = row()
    feed.write_text(csv_text([("title", "price"), *rows]))
    before = shop.search
    shop.look()
    print(f"reloading with {CHANGED:,} changed: {seconds(shop.look):.1f} s")
    assert shop.search is not before
    search = shop.search
    price, colour = (read_condition(text, search.catalog) for text in ("under $50", "colour black"))
    limits = price.then(colour)
    jobs: dict[str, Callable[[str], object]] = {
        "search": lambda words: search.find(Query(words)),
        "within limits": lambda w: Finder(search, Step("search", w, limits=limits)).closest(),
    }
    for name, job in jobs.items():
        queries = [
            " ".join(title.split()[1:5]) or title for title in chance.sample(titles, SEARCHES)
        ]
        waits = [1000 * seconds(partial(job, words)) for words in queries]
        middle, late = np.percentile(waits, [50, 95])
        print(
            f"{name}: median {middle:.0f} ms, 95th percentile {late:.0f}, slowest {max(waits):.0f}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
