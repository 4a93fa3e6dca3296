import json
from pathlib import Path

import pytest

from solution.errors import InputError
from solution.training.convert.command import convert
from solution.training.convert.source import Source
from solution.training.training_examples import read_training_examples
from tests.files.saving import CASES, saved
from tests.support import read_lines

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
    table = convert("ecinstruct", Source(ecinstruct), Path("rows.jsonl"))
    [row] = read_lines("rows.jsonl")
    assert (row["task_type"], row["output_field"]) == ("ranking", [0.1, 1, 0.01])
    assert "Query: mug\n1. cup\n2. mug\n3. hat\n" in row["input_field"]
    assert ("left out: setting is not IND_Diverse_Instruction", 2) in table.rows


def test_other_settings_can_be_asked_for(ecinstruct):
    with pytest.raises(InputError, match=r"3 left out: setting is not IND\).*--setting all"):
        convert("ecinstruct", Source(ecinstruct, setting="IND"), Path("rows.jsonl"))
    convert("ecinstruct", Source(ecinstruct, setting="all"), Path("rows.jsonl"))
    assert len(read_lines("rows.jsonl")) == 3


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("sharegpt.json", ["烧好了"]),
        ("douban.txt", ["烧好了"]),
        ("lccc.json", ["已经烧好了", "那我等你"]),
        ("hf_personachat.json", ["i bake"]),
        ("ecm.json", ["太好了真开心", "烦死了", "好难过啊"]),
    ],
)
def test_any_conversation_can_be_trained_on(name, answers):
    assert [row[0].answer for row in read_training_examples(CASES / name, None)] == answers
