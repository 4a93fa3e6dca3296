import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solution.errors import InputError
from solution.files.lists import list_literal
from solution.files.tables.delimited import find_table, read_rows, read_table
from tests.files.saving import saved
from tests.support import ROOT

CELLS = st.text("0a木 ,;\t|\"'\n", max_size=6).map("0{}".format)


@given(
    st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=3),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_table_keeps_its_header_and_cells_as_written(rows, delimiter, quoting):
    header, text = ["SKU", "Product Title", "Size, cm"], io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerows([["My export"], [], header, *rows, ["", "", ""], header])
    table = find_table(saved(text.getvalue()), ["product-title"])
    assert (table.header, [row.value for row in table.rows()]) == (header, rows)


def test_rows_are_named_by_column_and_know_their_line():
    records = read_table(saved('Title,Unit Price\n"a\nb",007\nc\n'), ["title"])
    assert [(record.line, record.value) for record in records] == [
        (2, {"title": "a\nb", "unit_price": "007"}),
        (4, {"title": "c", "unit_price": ""}),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2", "no header row with a"),
        ("a,b,B\n1,2,3", "line 1: two columns are called b"),
        ("a,b\n1,2\n1,2,3", "line 3: more cells than columns"),
        ('a,b\n1,"2\n3,4', "line 2: not valid CSV"),
    ],
)
def test_a_bad_table_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        list(read_table(saved(text), ["a"]))


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ('"a"\t"b"\t\t', ["a", "b"]),
        ('a\t"he said ""no"""', ["a", 'he said "no"']),
        ('"no," he said\tb', ['"no," he said', "b"]),
        ('"unclosed\tb', ['"unclosed', "b"]),
        ('a\t"b\tc"', ["a", '"b', 'c"']),
        ('"two\nlines"\tb', ["two\nlines", "b"]),
    ],
)
def test_a_spreadsheets_quotes_are_undone_and_a_sentences_kept(text, cells):
    rows = read_rows(saved(f"{text}\n\t\nx\ty\n"), "\t", fewest_cells=2)
    assert [row.value for row in rows] == [cells, ["x", "y"]]


@given(st.lists(st.text("ab ,'\"[]\\\n木😀", max_size=30), max_size=8))
def test_a_list_of_texts_however_it_was_printed(items):
    array = np.array(items, dtype=object)
    printed = [repr(items), json.dumps(items), str(array), repr(list(np.array(items)))]
    assert [list_literal(text) for text in printed] == [items] * 4


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("[1 2 3]", [1, 2, 3]),
        ("[1.   0.1  1.e-02]", [1, 0.1, 0.01]),
        ("array(['a', 'b'], dtype=object)", ["a", "b"]),
        (r"['cut \ud83d']", ["cut \ufffd"]),
    ],
)
def test_other_lists(text, items):
    assert list_literal(text) == items


@pytest.mark.parametrize("text", ["['a' ... 'z']", "['a', 'b'", "[smile] hello", "['it''s']"])
def test_what_is_not_a_whole_list_is_left_as_text(text):
    assert list_literal(text) == text


@pytest.mark.parametrize("title", ['"Best Gran" Mug', '"Best Gran Mug', 'Best Gran Mug 4"'])
@pytest.mark.parametrize("price", ["9.00 USD", '"9.00 USD'])
def test_a_feed_that_quotes_nothing_keeps_its_rows_and_marks(title, price):
    text = (ROOT / "tests/cases/quotes.tsv").read_text().replace("Brava Kettle", 'Kettle 8"')
    text = text.replace('"Best Gran" Mug', title).replace("\t9.00 USD", f"\t{price}")
    table = find_table(saved(text), ["title"])
    lines = [line.split("\t") for line in text.splitlines()]
    assert [row.value for row in table.rows()] == lines[1:]
    assert list(table.as_written()) == lines


def test_a_quoted_cell_of_a_tsv_may_hold_indented_lines():
    table = find_table(saved('id\tbody\n1\t"<ul>\n\t<li>Oak</li>\n</ul>"\n2\tPine\n'), ["id"])
    assert [row.value[1] for row in table.rows()] == ["<ul>\n\t<li>Oak</li>\n</ul>", "Pine"]
