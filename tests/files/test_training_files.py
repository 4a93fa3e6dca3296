import json
from pathlib import Path

import pytest

from solution.errors import InputError
from solution.training.convert.command import convert
from solution.training.convert.source import PublishedDataset
from tests.files.saving import CASES, saved
from tests.support import read_lines
from tests.training.rows import rows_of

SETTINGS = ("IND_Single_Instruction", "IND_Diverse_Instruction", "OOD_Diverse_Instruction")
RANKING = {
    "split": "train",
    "task": "Query_Product_Rank",
    "instruction": "Rank the products.",
    "input": json.dumps({"query": "mug", "product list": ["A: cup", "B: mug", "C: hat"]}),
    "options": None,
    "output": "B,A,C",
}


@pytest.fixture
def ecinstruct():
    return saved([RANKING | {"setting": setting} for setting in SETTINGS])


def test_ecinstructs_ranking_is_written_once(ecinstruct):
    table = convert("ecinstruct", PublishedDataset(ecinstruct), Path("rows.jsonl"))
    [row] = read_lines("rows.jsonl")
    assert (row["task_type"], row["output_field"]) == ("ranking", [0.1, 1, 0.01])
    assert "Query: mug\n1. cup\n2. mug\n3. hat\n" in row["input_field"]
    assert ("left out: setting is not IND_Diverse_Instruction", 2) in table.rows


def test_other_settings_can_be_asked_for(ecinstruct):
    with pytest.raises(InputError, match=r"3 left out: setting is not IND\).*--setting all"):
        convert("ecinstruct", PublishedDataset(ecinstruct, setting="IND"), Path("rows.jsonl"))
    convert("ecinstruct", PublishedDataset(ecinstruct, setting="all"), Path("rows.jsonl"))
    assert len(read_lines("rows.jsonl")) == 3


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("sharegpt.json", ["烧好了"]),
        ("douban.txt", ["烧好了"]),
        ("lccc.json", ["已经烧好了", "那我等你"]),
        ("hf_personachat.json", ["I bake"]),
        ("ecm.json", ["太好了真开心", "烦死了", "好难过啊"]),
    ],
)
def test_any_conversation_can_be_trained_on(name, answers):
    assert [row.examples[0].answer for row in rows_of(CASES / name)] == answers


def converted(**row):
    convert("ecinstruct", PublishedDataset(saved([RANKING | row])), Path("rows.jsonl"))
    [trained] = rows_of("rows.jsonl")
    return read_lines("rows.jsonl")[0]["input_field"], trained.examples[-1].answer


@pytest.mark.parametrize(("value", "answer"), [("Navy Blue", "Navy Blue"), ("None", "none")])
def test_ecinstructs_attribute_rows_are_trained_on(value, answer):
    given = {"product title": "Brava Mug, Navy Blue", "target attributes": "color"}
    found = [{"attribute": "color", "value": value, "source": "product title"}]
    question, target = converted(
        instruction="Extract the value, and return JSON.",
        input=json.dumps(given),
        output=json.dumps(found),
    )
    assert ("JSON" in question, "'color'" in question, target) == (False, True, answer)


def test_a_next_purchase_row_asks_for_the_one_item_that_it_teaches():
    options = [f"{chr(65 + at)}: item {at}" for at in range(20)]
    question, target = converted(input="Bought: a mug", options=json.dumps(options), output="L")
    assert ("Select 1 of" in question, target) == (True, "12")


def test_a_ranking_row_does_not_speak_of_letters_above_numbered_options():
    question, target = converted(instruction="Rank the products. They are denoted as A, B, C.")
    assert question.startswith("Rank the products.\nQuery")
    assert target == "2, 1, 3"
