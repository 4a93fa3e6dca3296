import csv
from collections import Counter
from pathlib import Path

import pytest

from solution.shop.evaluation.files import read_shop
from solution.shop.examples import labelled_examples
from solution.training.convert.command import convert
from solution.training.convert.source import PublishedDataset
from solution.training.convert.table.settings import TableColumns
from solution.training.convert.table.wordings import Asker
from tests.support import SAMPLES, refusal, shoptalk

PRODUCTS = SAMPLES / "products_labelled.csv"


def converted(file, *flags, out="rows.jsonl"):
    """By task. Every row must be one that training can use."""
    shoptalk("convert", "table", file, "--text", "title", "--encoder", "none", *flags, "--out", out)
    samples, by_task = read_shop(Path(out)), {}
    for sample, example in zip(samples, labelled_examples(samples), strict=True):
        by_task.setdefault(sample.task, []).append(example)
    return by_task


def table(*rows):
    with Path("t.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return "t.csv"


def chosen(example):
    return {example.question.options[at].text for at in example.best_options}


def test_labels_and_fields_give_right_answers_in_varied_wordings_and_places():
    flags = ("--label", "true_category", "--field", "true_brand", "--field", "true_color")
    tasks = converted(PRODUCTS, *flags)
    rows = list(csv.DictReader(PRODUCTS.read_text().splitlines()))

    def row_of(example):
        return max(
            (r for r in rows if r["title"] in example.question.text), key=lambda r: len(r["title"])
        )

    assert all(chosen(e) == {row_of(e)["true_category"]} for e in tasks["label"])
    for example in tasks["value"]:
        field = "true_brand" if "brand" in example.question.text else "true_color"
        assert example.text.lower() == (row_of(example)[field].lower() or "none")
    category = {row["title"]: row["true_category"] for row in rows}
    for example in tasks["texts_with_label"]:
        right = {
            o.text for o in example.question.options if category[o.text] in example.question.text
        }
        assert (chosen(example), example.question.count) == (right, 3)
    assert min(Counter(e.reference for e in tasks["label"])[at] for at in range(4)) > 10
    assert len({e.question.instruction for e in tasks["label"]}) >= 4
    converted(PRODUCTS, *flags, out="again.jsonl")
    assert Path("again.jsonl").read_bytes() == Path("rows.jsonl").read_bytes()


def test_searches_baskets_and_translations():
    names = "mug cup beaker jug hat sock tent lamp saw".split()
    rows = [[n, "drink", int(at < 3), at // 4, f"{n}-de"] for at, n in enumerate(names)]
    tasks = converted(
        table(["title", "q", "gain", "order", "de"], *rows),
        *("--query", "q", "--gain", "gain", "--basket", "order"),
        *("--translation", "de", "--to", "German"),
    )
    assert chosen(tasks["best_results"][0]) == {"mug", "cup", "beaker"}
    assert chosen(tasks["results"][0]) <= {"mug", "cup", "beaker"}
    assert {e.text for e in tasks["next_item"]} == {"jug", "lamp"}
    assert {"cup", "beaker", "jug"} in map(chosen, tasks["other_items"])
    assert {e.question.language for e in tasks["translation"]} == {"German"}
    assert all(e.text.removesuffix("-de") in e.question.stem for e in tasks["same_product"])


def test_a_limit_bounds_the_work_and_wrong_options_are_still_wrong(monkeypatch):
    rows = [[f"item {n // 2}", f"kind {(n // 2 + n % 2) % 6}"] for n in range(6000)]
    asked, ask = [], Asker._question
    monkeypatch.setattr(Asker, "_question", lambda *given: asked.append(1) or ask(*given))
    columns = TableColumns(text="title", label=["kind"], encoder="none", limit=20)
    convert(
        "table",
        PublishedDataset(Path(table(["title", "kind"], *rows))),
        Path("rows.jsonl"),
        columns,
    )
    samples = read_shop(Path("rows.jsonl"))
    assert len(samples) == 20
    assert len(asked) < 100
    for example in labelled_examples([sample for sample in samples if sample.task == "label"]):
        own = {kind for title, kind in rows if f"{title}\n" in example.question.text}
        assert own & {option.text for option in example.question.options} == chosen(example)


def test_a_limit_is_reached_though_few_rows_give_a_question():
    titles = [f"Lamp {'ab' * n}" for n in range(200)] + [f"Kettle {n} L" for n in range(1, 7)]
    tasks = converted(table(["title"], *([title] for title in titles)), "--limit", 5)
    assert len(tasks["conversion"]) == 5


def test_arithmetic_comes_only_from_titles_that_read_one_way():
    titles = [
        "Tea 40 g (Pack of 3)",
        "Kettle 1.5 L",
        "Soap 4 oz",
        "Oil 60 oz (3 x 20 oz)",
        "Lamp 40 W",
        "Loafer, Black, 10 M US",
        "Tea - 16 Bags",
        "Soap Myrrh,64 fl oz",
    ]
    tasks = converted(table(["title"], *([title] for title in titles)))
    answers = {task: [example.text for example in examples] for task, examples in tasks.items()}
    assert {task: sorted(texts) for task, texts in answers.items()} == {
        "pack_total": ["120 grams"],
        "conversion": ["1500 milliliters", "1892.71 milliliters"],
    }


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "--text is needed"),
        (("--text", "title"), "name more of its columns"),
        (("--text", "title", "--query", "q"), "--query and --gain go together"),
        (
            ("--text", "title", "--query", "q", "--gain", "q"),
            "row 1: a true gain should be 0 or more",
        ),
        (("--text", "title", "--label", "colour"), "colour"),
    ],
)
def test_bad_columns_are_named(flags, cause):
    file = table(["title", "q"], ["Cup", "mug"])
    assert cause in refusal("convert", "table", file, *flags, "--out", "rows.jsonl")
