import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from solution.errors import InputError
from solution.files.records import read_members, read_records, read_splits
from tests.files.saving import ENCODINGS, NEWLINES, saved

TEXTS = st.text('ab ,[]{}"\\\n\u2028', max_size=12).map("今天的天气很好{}".format)


def values(path, **options):
    return [record.value for record in read_records(path, **options)]


@given(
    st.lists(TEXTS, min_size=1, max_size=4),
    ENCODINGS,
    NEWLINES,
    st.sampled_from(["lines", "array", "indented"]),
)
def test_records_are_the_same_however_they_are_saved(texts, encoding, newline, shape):
    rows = [{"text": text} for text in texts]
    lines = "\n \n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    array = json.dumps(rows, ensure_ascii=False, indent=2 if shape == "indented" else None)
    Path("saved").write_text(lines if shape == "lines" else array, encoding, newline=newline)
    assert values(Path("saved")) == rows


def test_an_array_on_one_line_is_streamed_past_the_window():
    rows = [[["问" * 400, n], ["答", 1]] for n in range(7000)]
    assert values(saved(rows), lists=2) == rows


def test_objects_larger_than_a_sample_are_streamed():
    splits = {"train": [["问" * 400, "答"]] * 7000, "test": [["a", "b"]]}
    read = [(split, record.value) for split, record in read_splits(saved(splits), lists=1)]
    assert read == [(split, row) for split, rows in splits.items() for row in rows]
    members = {f"head {n}": {"tail": "a" * 400} for n in range(7000)}
    assert {key: record.value for key, record in read_members(saved(members))} == members


def test_half_an_emoji_is_replaced_and_a_whole_one_kept(notes):
    assert values(saved(r'{"a": ["\ud83d\ude00"]}')) == [{"a": ["😀"]}]
    assert notes == []
    assert values(saved(r'{"\udc00": ["cut \ud83d"]}')) == [{"\ufffd": ["cut \ufffd"]}]
    assert "surrogate" in notes[0]


def test_a_record_knows_its_line():
    records = read_records(saved('{\n"a": 1\n}\n\n\n{"a": 2}\n[\n\n{}]'))
    assert [record.line for record in records] == [1, 6, 9]


def test_nan_is_an_empty_cell():
    assert values(saved('{"a": NaN}')) == [{"a": None}]


@pytest.mark.parametrize(
    ("second_line", "cause"),
    [
        ('{"a": "b"', "not valid JSON"),
        ('[{"a": 1} {"a": 2}]', "not valid JSON: expected a comma"),
        ('{"train": [{"a": 1}], 2: []}', "not valid JSON: expected a name"),
        ('{"a": "' + "a" * 1_100_000 + '"}', "a sample is over 1,000,000"),
        ('{"a": "' + "a" * 3_000_000 + '"}', "a sample is over 1,000,000"),
        ('{"a": ' + "[" * 100_000, "nested more than 32"),
        ('{"a": ' + "[" * 32 + "]" * 32 + "}", "nested more than 32"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_line_is_named(second_line, cause):
    with pytest.raises(InputError, match=f"saved.txt, line 2: {cause}"):
        values(saved("{}\n" + second_line))
