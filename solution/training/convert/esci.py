"""Amazon ESCI's judgements, as choices and rankings."""

import random
from collections import defaultdict
from collections.abc import Iterator

from solution.files.records import Record
from solution.shop.evaluation.samples import ShopSample
from solution.shop.question import Kind
from solution.training.convert.rows import GAINS, RANKED, RowWriter
from solution.training.convert.source import PublishedDataset, read_columns


def esci_rows(writer: RowWriter, source: PublishedDataset) -> Iterator[ShopSample]:
    products, encoding = source.products, source.encoding
    needed = ["query", "esci_label", "product_id" if products else "product_title"]
    judged = [
        record
        for record in read_columns(source.path, encoding, needed, ["split", "product_locale"])
        if writer.keeps(record, "split", source.split)
    ]
    wanted = {_product_key(record) for record in judged}
    catalogue = (
        read_columns(products, encoding, ["product_id", "product_title"], ["product_locale"])
        if products
        else []
    )
    titles = {
        key: record.value["product_title"]
        for record in catalogue
        if (key := _product_key(record)) in wanted
    }
    by_query: dict[str, dict[str, str]] = defaultdict(dict)
    for record in judged:
        label = str(record.value["esci_label"]).strip()[:1].upper()
        if label not in GAINS:
            raise record.error(
                f"column 'esci_label' should be E, S, C or I, but is {record.value['esci_label']!r}"
            )
        if title := titles.get(_product_key(record)) or record.value.get("product_title"):
            by_query[str(record.value["query"]).strip()][" ".join(str(title).split())] = label
        else:
            writer.skipped["left out: no product title"] += 1
    chance = random.Random(0)
    meanings = dict(zip(GAINS, writer.templates.lines("shop/converted_relations"), strict=True))
    for query, labels in by_query.items():
        shuffled = chance.sample(list(labels), len(labels))
        order = chance.sample(list(meanings), len(meanings))
        stem = writer.templates.prompt(
            "shop/converted_esci", query=query, title=shuffled[0]
        ).as_text()
        options = [meanings[label] for label in order]
        yield writer.row(
            "esci_relevance", Kind.CHOICE, stem, options, order.index(labels[shuffled[0]])
        )
        # One product of each grade first, or most rankings would be five exact matches.
        graded = list({labels[title]: title for title in shuffled}.values())
        if len(labels) >= RANKED and len(graded) > 1:
            ranked = chance.sample(list(dict.fromkeys(graded + shuffled))[:RANKED], RANKED)
            stem = writer.templates.prompt("shop/converted_esci", query=query, title=None).as_text()
            yield writer.row(
                "esci_ranking",
                Kind.RANKING,
                stem,
                ranked,
                [GAINS[labels[title]] for title in ranked],
            )


def _product_key(record: Record) -> tuple[str, str]:
    return str(record.value.get("product_id")), str(record.value.get("product_locale"))
