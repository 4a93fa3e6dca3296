import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from solution.errors import InputError
from solution.notices import listening
from solution.shop.evaluation.files import read_shop
from tests.files.saving import CASES, saved
from tests.support import choice, write_lines

CSV_ROW = "Which is a fruit?{0}\"['brick', 'sock', 'pear']\"{0}2"
CSV = "question,choices,answer\n" + CSV_ROW.format(",")


@given(st.binary(max_size=60) | st.text('{}[]":,1a\n\\', max_size=30).map(str.encode))
def test_any_bytes_are_refused_with_the_files_name(content):
    with pytest.raises(InputError, match=r"saved\.jsonl"):
        read_shop(saved(content, "saved.jsonl"))


@pytest.mark.parametrize(
    "content",
    [
        choice(is_multiple_choice="True", output_field="2"),
        {"input_field": choice()["input_field"], "target_field": 2.0, "metric": " Accuracy"},
        CSV,
        "My export\n\nQuestion;CHOICES;Answer\n;;\n" + CSV_ROW.format(";"),
        "question,options,answer\nWhich is a fruit?,['brick' 'sock' 'pear'],Pear",
        "id,question,A,B,C,D,answer,x\n7,Which is a fruit?,brick,sock,pear,,C,y",
        "question,Option 3,Option 1,Option 2,answer\nWhich is a fruit?,pear,brick,sock,2.0",
    ],
)
def test_rows_as_people_save_them(content):
    [read], [clean] = read_shop(saved(content)), read_shop(write_lines("clean.jsonl", [choice()]))
    assert read.model_dump() == clean.model_dump()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("numpy_choices.csv", "0. doormat\n1. pillow\n2. kettle\n3. stapler"),
        ("abcd_digit.csv", "0. doormat\n1. pillow\n2. kettle\n3. stapler"),
        ("numtext_answer.csv", "0. 6\n1. 8\n2. 12\n3. 24"),
    ],
)
def test_four_options_of_which_the_third_is_right(name, options):
    [sample] = read_shop(CASES / name)
    assert sample.input_field.endswith(f"?\n{options}\nAnswer: ")
    assert sample.output_field == 2


def test_entities_as_numpy_prints_them():
    assert read_shop(CASES / "numpy_entities.csv")[0].output_field == ["kettle", "mug"]


@pytest.mark.parametrize(("answers", "places"), [("12", [1, 2]), ("13", [0, 2]), ("bA", [1, 0])])
def test_the_answer_column_is_read_in_one_way(answers, places):
    rows = "".join(f"How many?,[1 2 3],{answer}\n" for answer in answers)
    assert [s.output_field for s in read_shop(saved(f"question,choices,answer\n{rows}"))] == places


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CSV + "\nTotal,,2", "line 3: column 'choices' is empty"),
        (CSV + "\nWhich?,['a' 'b'],2", "line 3: column 'answer' is '2'"),
        (CSV + "\nWhich?,['a' ... 'z'],1", "line 3: column 'choices' should be a whole list"),
        ("question,A,B,C,answer\nWhich?,x,,z,0", "line 2: column 'b' is empty"),
        ("question,first,second,answer\nWhich holds 2 litres?,x,y,1", "line 2: column 'choices'"),
        ("prompt,answer\nWhich?,1", "no header row with input_field or question"),
    ],
)
def test_a_bad_table_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        read_shop(saved(text, "saved.csv"))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"prompt": "a"}, "field 'input_field' is missing"),
        (choice(is_multiple_choice="maybe"), "field 'is_multiple_choice'"),
        (choice(output_field=10**30), "field 'output_field'"),
        (choice(metric="ndcg", output_field="best"), "field 'output_field'"),
        (choice(metric="hit rate@3", output_field=[]), "field 'output_field'"),
        (choice(metric="bleu", task_type="ranking"), "metric 'bleu' cannot score a ranking"),
    ],
)
def test_a_bad_row_is_named(row, cause):
    with pytest.raises(InputError, match=f"line 2: {cause}"):
        read_shop(saved(f"{json.dumps(choice())}\n{json.dumps(row)}"))


def test_shopping_mmlu_folder_is_read_once():
    saved(choice(task_name="fruit"), "data/skills/concepts.json")
    saved(CSV, "data/multiple_choice/fruit_dataset.csv")
    saved("question,answer\nRate from 1 to 5: fine,4", "data/multiple_choice/stars_dataset.csv")
    row = {"input_field": "Pick.\n1. a\n2. b", "target_field": [2]}
    saved(row, "data/retrieval/next_dataset.json")
    assert [(s.task, s.metric, s.output_field) for s in read_shop(Path("data"))] == [
        ("fruit", "accuracy", 2),
        ("stars", "accuracy", 4),
        ("next", "hit rate@3", [2]),
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("choices.jsonl", [(0, 4), (1, 4)]), ("option_fields.jsonl", [(0, 4), (4, 5)])],
)
def test_a_table_of_choices_as_json(name, expected):
    samples = read_shop(CASES / name)
    assert [(s.output_field, s.input_field.count("\n") - 1) for s in samples] == expected


@pytest.mark.parametrize(
    "fields",
    [
        {"choices": ["brick", "sock", "pear"], "answer": 2},
        {"Options": {"x": "brick", "y": "sock", "z": "pear"}, "correct_answer": "z"},
        {
            "choices": [
                {"label": n, "text": t} for n, t in enumerate(["brick", "sock", "pear"], 1)
            ],
            "answerKey": 3,
        },
    ],
)
def test_json_options_in_other_shapes(fields):
    [read] = read_shop(saved({"question": "Which is a fruit?", **fields}))
    assert (read.input_field, read.output_field) == (choice()["input_field"], 2)


FRUIT = [
    {"text": text, "label": at} for at, text in zip("ABC", ("brick", "sock", "pear"), strict=True)
]


@pytest.mark.parametrize(
    "row",
    [
        {"question": {"stem": "Which is a fruit?", "choices": FRUIT}, "answerKey": "C"},
        {"question_stem": "Which is a fruit?", "choices": FRUIT, "answerKey": "C"},
        {"question": "Which is a fruit?", "option1": "brick", "option2": "sock", "option3": "pear", "answer": "3"},
    ],
)  # fmt: skip
def test_a_stem_and_an_answer_that_is_its_columns_number(row):
    [read] = read_shop(write_lines("in.jsonl", [row]))
    assert (read.input_field, read.output_field) == (choice()["input_field"], 2)


def test_a_passage_or_a_reference_under_another_name_is_not_dropped_in_silence():
    row = {"id": 1, "context": "Pears grow.", "question": "Which?", "choices": FRUIT, "gold": 2}
    with listening() as notes:
        read_shop(write_lines("in.jsonl", [row]))
    assert "not read: context, gold;" in notes[0]
