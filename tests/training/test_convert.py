from pathlib import Path

import pyarrow
import pyarrow.parquet

from solution.shop.evaluation.files import read_shop
from solution.shop.examples import labelled_examples
from tests.support import read_lines, refusal, shoptalk, write_lines


def test_esci_becomes_relevance_questions_and_graded_rankings():
    judged = [
        {"query": "mug", "product_id": f"p{n}", "esci_label": label, "split": "train"}
        for n, label in enumerate("EEEESCI")
    ]
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist([*judged, judged[0] | {"query": "held", "split": "test"}]),
        "examples.parquet",
    )
    Path("products.csv").write_text(
        "product_id,product_title\n"
        + "".join(f"{r['product_id']},{r['esci_label']} {r['product_id']}\n" for r in judged)
    )
    assert "--products" in refusal("convert", "esci", "examples.parquet", "--out", "rows.jsonl")
    shoptalk(
        "convert", "esci", "examples.parquet", "--products", "products.csv", "--out", "rows.jsonl"
    )
    relevance, ranking = labelled_examples(read_shop(Path("rows.jsonl")))
    assert (
        relevance.text.removeprefix("It is ").removeprefix("an ").removeprefix("a ")[0].upper()
        == relevance.question.passages[1][0]
    )
    grades = {
        option.text[0]: gain
        for option, gain in zip(ranking.question.options, ranking.reference, strict=True)
    }
    assert grades == {"E": 1, "S": 0.1, "C": 0.01, "I": 0}


def test_ecinstruct_becomes_rows_of_the_right_types():
    rows = [
        {"input": "Fine.", "options": '["A: positive", "B: negative"]', "output": "B: negative"},
        {
            "input": '{"query": "mug", "product options": ["A: cup", "B: mug", "C: hat"]}',
            "options": "null",
            "output": "B,A,C",
        },
        {"input": '{"question": "Is it red?"}', "options": None, "output": "It is blue."},
        {"input": "Fine.", "options": '["A: x", "B: y"]', "output": "Z"},
    ]
    done = shoptalk(
        "convert",
        "ecinstruct",
        write_lines("in.jsonl", [{"instruction": "Do it."} | row for row in rows]),
        "--out",
        "rows.jsonl",
    )
    assert [row["output_field"] for row in read_lines("rows.jsonl")] == [
        1,
        [0.1, 1, 0.01],
        "It is blue.",
    ]
    assert len(labelled_examples(read_shop(Path("rows.jsonl")))) == 3
    assert "left out" in done.stdout
