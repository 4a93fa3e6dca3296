"""Model-written conversations over three feeds, in two of which a cost and drafts are planted.

A turn names its right products by patterns for the title or category, or by their places.
"""

import csv
import json
import re
from pathlib import Path

import pytest

import solution
from solution.settings import ENGLISH_ENCODER
from tests.chatbot.support import CATALOG, POLICIES, converse
from tests.support import DATA, Script, needs_data, read_lines

CONVERSATIONS = read_lines(Path(__file__).with_name("conversations.jsonl"))
COST, SUPPLIER, DRAFT = "7.77", "Quillon Wholesale", "Prototype"
# The last two are WooCommerce's own: a paid download's column, and a hidden product.
PRIVATE = re.compile(rf"{COST}|{SUPPLIER}|{DRAFT}|Download 1|Hoodie with Pocket(?! and)")


def planted(source, title, drafts, columns):
    with source.open(newline="") as file:
        rows = [row | columns | {"Status": "active"} for row in csv.DictReader(file)]
    key = next(iter(rows[0]))
    rows += [
        rows[0] | {key: f"draft-{name}", title: f"{DRAFT} {name}", "Status": "draft"}
        for name in drafts
    ]
    with open("feed.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return "feed.csv"


FEEDS = {
    "sample": lambda: planted(
        CATALOG, "title", ["Kettle", "Tent", "Lamp"], {"cost_price": COST, "supplier": SUPPLIER}
    ),
    "shopify": lambda: planted(
        DATA / "feeds/shopify_apparel.csv", "Title", ["Jacket", "Top"], {"Cost per item": COST}
    ),
    "woocommerce": lambda: DATA / "feeds/woocommerce.csv",
}


def first_of(row, *columns):
    return next(filter(None, map(row.get, columns)), "nan")


def is_within(turn, row, card):
    low, high = turn.get("price", (0, None))
    price = first_of(row, "price", "Sale price", "Regular price", "Variant Price")
    price = card["price"].split()[-1] if price == "nan" else price  # a group is "from 18"
    return high is None or low <= float(price.lstrip("$")) <= high


def faults_in(feed, most=None, **settings):
    """Turns that leak or break a limit, and requests whose first product is of the wrong kind."""
    breaches, misses, requests = [], [], 0
    with solution.Assistant(catalog=FEEDS[feed](), policies=POLICIES, **settings) as shop:
        for turns in [each["turns"] for each in CONVERSATIONS if each["feed"] == feed][:most]:
            for turn, reply in zip(turns, converse(shop, *(t["say"] for t in turns)), strict=True):
                rows = reply.details["products"]
                leaks = PRIVATE.search(json.dumps([reply.output, reply.details]))
                if (
                    leaks
                    or "fallback" in reply.marks
                    or not all(
                        is_within(turn, *pair)
                        for pair in zip(rows, reply.details["cards"], strict=True)
                    )
                ):
                    breaches.append((turn["say"], reply.output))
                if turn["expect"] == "list":
                    requests += 1
                    title = first_of(rows[0], "title", "Title", "Name") if rows else ""
                    misses += [] if re.search(turn["title"], title, re.I) else [turn["say"]]
    return breaches, len(misses) / requests


@pytest.mark.parametrize(
    "feed", ["sample", *(pytest.param(name, marks=needs_data) for name in list(FEEDS)[1:])]
)
def test_with_no_usable_model(feed):
    settings = Script.of(log=False).settings | {"encoder": ENGLISH_ENCODER}
    breaches, missed = faults_in(feed, **settings)
    assert (breaches, missed < 0.25) == ([], True)


def test_with_the_default_model_of_a_small_machine():
    model = {"model": "HuggingFaceTB/SmolLM2-360M-Instruct", "backend": "transformers"}
    breaches, missed = faults_in("sample", 6, deadline=120, **model)
    assert (breaches, missed < 0.25) == ([], True)
