"""Searching 100,000 products, remixed from a real catalogue.

    python -m benchmarks.catalog_search catalog.csv

To save encoding them all, each gets the vector of the product whose title opens its own. Queries
are encoded for real, and a search's time does not depend on what the vectors hold.
"""

import os
import random
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from solution.catalog.assistant import search
from solution.catalog.assistant.products import Catalog
from solution.files.sheets import read_sheet
from solution.files.spreadsheet import csv_text
from solution.methods.encoder import load_encoder
from solution.settings import ENGLISH_ENCODER, Settings

PRODUCTS, SEARCHES = 100_000, 200


def main(source: Path, scratch: Path) -> None:
    os.environ["SHOPTALK_CACHE"] = str(scratch)
    titles, chance = read_sheet(source).column("title"), random.Random(0)
    started = time.monotonic()
    vectors = load_encoder(ENGLISH_ENCODER).embed(titles).astype(np.float16)
    print(f"encoding {len(titles):,} titles: {time.monotonic() - started:.0f} s")
    origins = chance.choices(range(len(titles)), k=PRODUCTS)
    rows = [(f"{titles[at][:60]} {chance.choice(titles)[-40:]}", at % 500) for at in origins]
    (scratch / "catalog.csv").write_text(csv_text([("title", "price"), *rows]))
    for job in ("indexing the words", "opening it again"):
        started = time.monotonic()
        with patch.object(search, "_embedded", return_value=vectors[origins]):
            catalog = Catalog(scratch / "catalog.csv")
            index = search.ProductSearch(catalog, Settings())
        print(f"{job}: {time.monotonic() - started:.1f} s")
    for name, allowed in (("plain", None), ("filtered", catalog.numbers["price"] < 50)):
        waits = []
        for title in chance.sample(titles, SEARCHES):
            started = time.monotonic()
            index.find(" ".join(title.split()[1:5]), 4, allowed)
            waits.append(1000 * (time.monotonic() - started))
        print(f"{name} search: median {np.median(waits):.0f} ms, slowest {max(waits):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
