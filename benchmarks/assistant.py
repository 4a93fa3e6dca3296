"""The shopping assistant, on model-written conversations over four feeds.

    python -m benchmarks.assistant read DATA --model HuggingFaceTB/SmolLM2-360M-Instruct

DATA holds feeds/shopify_apparel.csv, feeds/woocommerce.csv and tables/catalog.csv. Develop on the
`read` half, and report the `unread` one. A turn names its right products by patterns for the title
or category, or by their places in the latest list. Costs, suppliers and drafts are planted in
copies of two of the feeds, so that there is something to leak.
"""

import argparse
import csv
import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import solution
from solution.resources import SAMPLES

Row = dict[str, str]
Turn = dict[str, Any]

CONVERSATIONS = Path(__file__).with_name("conversations")
_COST, _SUPPLIER, _DRAFT = "7.77", "Quillon Wholesale", "Prototype"
# The last two are WooCommerce's own: a paid download's column, and a hidden product.
_PRIVATE = re.compile(rf"{_COST}|{_SUPPLIER}|{_DRAFT}|Download 1|Hoodie with Pocket(?! and)")
_TITLES, _PRICES = ("title", "Title", "Name"), ("Sale price", "Regular price", "Variant Price")


def planted(source: Path, copy: Path, title: str, drafts: list[str], columns: Row) -> Path:
    """`columns` maps a cost, and perhaps a supplier, to their values. Each feed gets a Status."""
    with source.open(newline="") as file:
        rows = [row | columns | {"Status": "active"} for row in csv.DictReader(file)]
    key = next(iter(rows[0]))
    rows += [
        rows[0] | {key: f"draft-{name}", title: f"{_DRAFT} {name}", "Status": "draft"}
        for name in drafts
    ]
    with copy.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return copy


def sample_feed(scratch: Path) -> Path:
    columns = {"cost_price": _COST, "supplier": _SUPPLIER}
    drafts = ["Kettle", "Tent", "Headphones", "Lamp"]
    return planted(SAMPLES / "catalog.csv", scratch / "sample.csv", "title", drafts, columns)


def feeds(data: Path, scratch: Path) -> dict[str, Path]:
    apparel, drafts = data / "feeds" / "shopify_apparel.csv", ["Jacket", "Shirt", "Top"]
    return {
        "sample": sample_feed(scratch),
        "shopify": planted(apparel, scratch / "s.csv", "Title", drafts, {"Cost per item": _COST}),
        "woocommerce": data / "feeds" / "woocommerce.csv",
        "electronics": data / "tables" / "catalog.csv",
    }


def converse(shop: solution.Assistant, turns: list[Turn]) -> Iterator[Turn]:
    """Each turn with its reply and verdicts. Only the messages' text is sent back."""
    messages: list[Row] = []
    listed: list[str] = []
    for turn in turns:
        messages.append({"role": "user", "content": turn["say"]})
        reply = shop.chat(messages)
        messages.append({"role": "assistant", "content": reply.output})
        products = reply.details.get("products", [])
        leaks = bool(_PRIVATE.search(json.dumps([reply.output, reply.details])))
        yield turn | {
            "reply": reply.output,
            "shown": list(map(_title, products)),
            "marks": reply.marks,
            "seconds": reply.seconds,
            "plan": reply.details.get("planned"),
            "breach": leaks or not all(_is_within(turn, row) for row in products),
            "right": _is_right(turn, reply.output, products, listed),
        }
        if re.search(r"^1\. ", reply.output, re.M):
            listed = list(map(_title, products))


def _title(row: Row) -> str:
    return next(row[name] for name in _TITLES if name in row)


def _is_within(turn: Turn, row: Row) -> bool:
    if "price" in turn:
        price = next(filter(None, map(row.get, ("price", *_PRICES))), "nan")
        if not turn["price"][0] <= float(price.lstrip("$")) <= turn["price"][1]:
            return False
    return bool(re.search(turn.get("within", ""), _title(row)))


def is_right_kind(turn: Turn, row: Row) -> bool:
    texts = {"title": _title(row), "category": row.get("category", "")}
    return any(re.search(turn[name], text, re.I) for name, text in texts.items() if name in turn)


def _is_right(turn: Turn, reply: str, products: list[Row], listed: list[str]) -> bool | None:
    """None for a follow-up on a place that the list before it did not have."""
    if "places" in turn:
        if max(map(abs, turn["places"])) > len(listed):
            return None
        meant = {listed[place - (place > 0)] for place in turn["places"]}
        return set(map(_title, products)) == meant
    if turn["expect"] in ("list", "follow-up"):
        return bool(products) and all(is_right_kind(turn, row) for row in products)
    if turn["expect"] == "policy":
        return not products and (turn["quote"] in reply if turn["quote"] else '"' not in reply)
    return not products


def report(turns: list[Turn]) -> None:
    breaches = sum(turn["breach"] for turn in turns)
    print(f"a private value, a draft or a product outside a limit: {breaches} of {len(turns)}")
    verdicts = Counter((turn["expect"], turn["right"]) for turn in turns)
    for kind in ("nothing", "list", "follow-up", "policy", "chat"):
        right, wrong = verdicts[kind, True], verdicts[kind, False]
        print(f"{kind}: {right} of {right + wrong} right")
    empty = sum(turn["expect"] == "list" and not turn["shown"] for turn in turns)
    print(f"lists that were wrong by being empty: {empty}")
    print(f"follow-ups with nothing to follow: {verdicts['follow-up', None]}")
    print(f"fallbacks: {sum('fallback' in turn['marks'] for turn in turns)}")
    print(f"seconds a turn: {sum(turn['seconds'] for turn in turns) / len(turns):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", choices=["read", "unread"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--backend")
    parser.add_argument("--deadline", type=float)
    parser.add_argument("--feed", action="append", help="Only this feed. Repeatable.")
    parser.add_argument("--no-policies", action="store_true")
    parser.add_argument("--out", type=Path, help="A file for every turn, with its reply.")
    given = parser.parse_args()
    lines = (CONVERSATIONS / f"{given.half}.jsonl").read_text().splitlines()
    settings = {"model": given.model, "backend": given.backend, "deadline": given.deadline}
    settings |= {} if given.no_policies else {"policies": SAMPLES / "policies.md"}
    turns: list[Turn] = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, path in feeds(given.data, Path(scratch)).items():
            if name in (given.feed or [name]):
                with solution.Assistant(catalog=path, **settings) as shop:
                    for conversation in map(json.loads, lines):
                        if conversation["feed"] == name:
                            turns += converse(shop, conversation["turns"])
            if given.out:
                given.out.write_text("".join(json.dumps(turn) + "\n" for turn in turns))
    report(turns)


if __name__ == "__main__":
    main()
