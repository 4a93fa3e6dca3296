import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from solution.emotion.files import read_texts
from solution.errors import InputError
from solution.files.records import read_records
from solution.files.sessions import read_sessions
from solution.shop.evaluation.files import read_shop
from tests.support import Script, choice, refusal, write_lines

ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030"])
NEWLINES = st.sampled_from(["\n", "\r\n", "\r"])
TEXTS = st.text('ab ,[]{}"\\\n\u2028', max_size=12).map("今天的天气很好{}".format)
CSV_ROW = "Which is a fruit?{0}\"['brick', 'sock', 'pear']\"{0}2"


@given(
    st.lists(TEXTS, min_size=1, max_size=4),
    ENCODINGS,
    NEWLINES,
    st.sampled_from(["lines", "array", "indented"]),
)
def test_records_are_the_same_however_they_are_saved(texts, encoding, newline, shape):
    rows = [{"text": text} for text in texts]
    lines = "\n \n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    saved = (
        lines
        if shape == "lines"
        else json.dumps(rows, ensure_ascii=False, indent=2 if shape == "indented" else None)
    )
    Path("saved").write_text(saved, encoding=encoding, newline=newline)
    assert [record.value for record in read_records(Path("saved"))] == rows


@given(
    st.lists(
        st.lists(st.sampled_from(["你好", "[哈哈] 是 啊", "好\u2028的"]), min_size=1), min_size=1
    ),
    ENCODINGS,
    NEWLINES,
    st.sampled_from(["", " ", "\u3000\t", "\n"]),
)
def test_sessions_are_the_same_however_they_are_saved(sessions, encoding, newline, separator):
    text = f"\n{separator}\n".join("\n".join(session) for session in sessions) + "\n\n\n"
    Path("saved").write_text(text, encoding=encoding, newline=newline)
    assert [record.value for record in read_sessions(Path("saved"))] == sessions


@given(st.binary(max_size=60) | st.text('{}[]":,1a\n\\', max_size=30).map(str.encode))
def test_any_bytes_are_refused_with_the_files_name(content):
    Path("saved.jsonl").write_bytes(content)
    with pytest.raises(InputError, match=r"saved\.jsonl"):
        read_shop(Path("saved.jsonl"))


def test_an_array_on_one_line_is_streamed_past_the_window():
    rows = [[["问" * 40, n], ["答", 1]] for n in range(60_000)]
    Path("pairs.json").write_text(json.dumps(rows, ensure_ascii=False))
    assert [record.value for record in read_records(Path("pairs.json"), lists=2)] == rows


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(choice(is_multiple_choice="True", output_field="2")),
        json.dumps(
            {"input_field": choice()["input_field"], "target_field": 2.0, "metric": " Accuracy"}
        ),
        "question,choices,answer\n" + CSV_ROW.format(","),
        "My export\n\nQuestion;CHOICES;Answer\n;;\n" + CSV_ROW.format(";"),
    ],
)
def test_shop_rows_as_people_save_them(text):
    Path("saved.txt").write_text(text)
    assert read_shop(Path("saved.txt")) == read_shop(write_lines("clean.jsonl", [choice()]))


def test_shopping_mmlu_folder_is_read_once():
    for folder in ("skills", "multiple_choice", "retrieval"):
        Path("data", folder).mkdir(parents=True)
    write_lines("data/skills/concepts.json", [choice(task_name="fruit")])
    Path("data/multiple_choice/fruit_dataset.csv").write_text(
        "question,choices,answer\n" + CSV_ROW.format(",")
    )
    Path("data/multiple_choice/stars_dataset.csv").write_text(
        "question,answer\nRate from 1 to 5: fine,4"
    )
    write_lines(
        "data/retrieval/next_dataset.json",
        [{"input_field": "Pick.\n1. a\n2. b", "target_field": [2]}],
    )
    assert [(s.task, s.metric, s.output_field) for s in read_shop(Path("data"))] == [
        ("fruit", "accuracy", 2),
        ("stars", "accuracy", 4),
        ("next", "hit rate@3", [2]),
    ]


@pytest.mark.parametrize(
    ("second_line", "cause"),
    [
        (b'{"input_field": "a"', "not valid JSON"),
        (b'{"prompt": "a"}', "field 'input_field' is missing"),
        (b'{"input_field": "a", "is_multiple_choice": "maybe"}', "field 'is_multiple_choice'"),
        (b'{"input_field": "a", "metric": "ndcg", "output_field": "best"}', "field 'output_field'"),
        (b'{"input_field": "caf\xe9 au lait"}', "not UTF-8"),
        (b'{"input_field": "\\ud800"}', "holds half"),
        (b'{"input_field": "' + b"a" * 3_000_000 + b'"}', "a sample is over 1,000,000"),
        (b'{"a": ' + b"[" * 100_000, "nested more than 32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_before_the_model_loads(second_line, cause):
    script = Script.of()
    Path("in.jsonl").write_bytes(json.dumps(choice()).encode() + b"\n" + second_line)
    assert f"in.jsonl, line 2: {cause}" in refusal("shop", "in.jsonl", *script.flags)
    assert script.logged("loaded") == []


@pytest.mark.parametrize(
    "task", ["shop", "persona", "emotion", "reply", "select", "judge", "simulate"]
)
def test_missing_and_empty_files(task):
    assert "absent.json: no such file" in refusal(task, "absent.json")
    Path("empty.json").write_text("\n")
    assert "empty.json: " in refusal(task, "empty.json")


@pytest.mark.parametrize(
    "text",
    [
        '好,"的"\t1\n\n坏\t2\n',
        'Export\nText;Label\n"好,""的""";Like\n;\n坏;sadness\n',
        '"好,""的""",1\n坏,2',
        '帖\t好,"的"\t1\n帖\t坏\t2\t\n',
    ],
)
def test_labelled_texts_as_people_save_them(text):
    Path("saved.tsv").write_text(text)
    assert [(p.post, p.label) for p in read_texts(Path("saved.tsv"))] == [('好,"的"', 1), ("坏", 2)]


def test_a_spreadsheets_total_row_is_not_taken_for_a_question():
    Path("in.csv").write_text("question,choices,answer\n" + CSV_ROW.format(",") + "\nTotal,,2")
    assert "line 3: column 'choices' is empty" in refusal("prompts", "in.csv")
