"""The rows that the shipped calibrations are fitted on.

    python -m benchmarks.calibration_rows mixed_train.jsonl rows.jsonl

EC-Guide's training file has few questions with short options, and none with "not" or "cannot be
inferred", so some are derived from its labels and some come from knowledge_questions.tsv.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from solution.files.records import read_records
from solution.shop.routing.router import route

Row = dict[str, Any]
Choice = tuple[str, str, list[str]]  # stem, answer, wrong options

ROWS_A_TASK = {
    "attribute_value": 40,
    "attribute_product": 30,
    "description_match": 20,
    "keyword_set": 16,
    "query_relevance": 70,
    "star_rating": 70,
    "product_ranking": 24,
    "category_products": 20,
    "review_aspects": 40,
    "review_snippets": 30,
    "entities": 80,
    "keyphrase": 60,
}
DERIVED_A_KIND = 24


def written_questions() -> Iterator[Choice]:
    for line in Path(__file__).with_name("knowledge_questions.tsv").read_text().splitlines()[1:]:
        stem, answer, *wrong = line.split("\t")
        yield stem, answer, wrong


def product_types(rows: list[Row], chance: random.Random) -> Iterator[Choice]:
    leaves = [row["output_field"].split(", ")[-1].lower() for row in rows]
    for row, leaf in zip(rows, leaves, strict=True):
        title = route(row["input_field"], False).source
        wrong = chance.sample(sorted(set(leaves) - {leaf}), 3)
        yield f"Which type of product is '{title}'?", leaf, wrong


def attribute_values(rows: list[Row], chance: random.Random) -> Iterator[Choice]:
    values = defaultdict(list)
    for row in rows:
        if "\nQuery:" in row["input_field"] and row["output_field"]:
            values[route(row["input_field"], False).target].append(row["output_field"][0])
    for attribute in chance.sample(sorted(values), len(values)):
        others = chance.sample(sorted(set(values) - {attribute}), 3)
        wrong = [chance.choice(values[other]) for other in others]
        yield f"Which value could a product's {attribute} have?", values[attribute][0], wrong


def with_no_answer_option(rows: list[Row], chance: random.Random) -> Iterator[Choice]:
    for row in rows:
        question = route(row["input_field"], True)
        texts = [option.text for option in question.options]
        answer = texts.pop(int(row["output_field"]))
        if chance.random() < 0.25:
            yield question.stem, "The title does not say.", texts
        else:
            yield question.stem, answer, [*texts, "The title does not say."]


def odd_ones_out(rows: list[Row], chance: random.Random) -> Iterator[Choice]:
    for row in rows:
        question = route(row["input_field"], False)
        inside = [o.text for o in question.options if o.label in row["output_field"]]
        outside = [o.text for o in question.options if o.label not in row["output_field"]]
        if len(inside) == 3:
            stem = f"Which product does not belong under '{question.source}'?"
            yield stem, chance.choice(outside), inside


def as_row(task: str, choice: Choice, chance: random.Random) -> Row:
    stem, answer, wrong = choice
    options = chance.sample([answer, *wrong], len(wrong) + 1)
    listing = "".join(f"{label}. {option}\n" for label, option in enumerate(options))
    return {
        "input_field": f"{stem}\n{listing}Answer: ",
        "output_field": options.index(answer),
        "task_name": task,
        "task_type": "multiple-choice",
        "metric": "accuracy",
        "is_multiple_choice": True,
    }


def calibration_rows(training_file: Path) -> list[Row]:
    chance = random.Random(0)
    by_task = defaultdict(list)
    for record in read_records(training_file):
        by_task[record.value["task_name"]].append(record.value)
    rows = [row for task, count in ROWS_A_TASK.items() for row in by_task[task][:count]]
    rows += [as_row("written", choice, chance) for choice in written_questions()]
    for derive, task in (
        (product_types, "category_path"),
        (attribute_values, "entities"),
        (with_no_answer_option, "attribute_value"),
        (odd_ones_out, "category_products"),
    ):
        choices = list(islice(derive(by_task[task][100:], chance), DERIVED_A_KIND))
        rows += [as_row(derive.__name__, choice, chance) for choice in choices]
    chance.shuffle(rows)
    return rows


if __name__ == "__main__":
    lines = [orjson.dumps(row) + b"\n" for row in calibration_rows(Path(sys.argv[1]))]
    Path(sys.argv[2]).write_bytes(b"".join(lines))
