import datetime
import zipfile
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow import parquet

from solution.errors import InputError
from solution.files.tables import read_sheet
from tests.support import ROOT

CASES = ROOT / "tests" / "cases" / "sheets"


def workbook(merges=(), **worksheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in worksheets.items():
        worksheet = book.create_sheet(title)
        for row in rows:
            worksheet.append(row)
    for cells in merges:
        worksheet.merge_cells(cells)
    book.save("t.xlsx")
    return Path("t.xlsx")


def parquet_of(**columns):
    parquet.write_table(pa.table(columns), "t.parquet")
    return Path("t.parquet")


@pytest.mark.parametrize("columns", [[], ["title"]])
@pytest.mark.parametrize(
    ("name", "column", "cells"),
    [
        ("xlsx_hidden_first.xlsx", "title", ["Orla Kettle", "Pico Kettle"]),
        ("notes_first.xlsx", "title", ["Steel Kettle"]),
        ("merged.xlsx", "query", ["tent", "tent", "tent", "lamp", "lamp"]),
        ("xlsx_formats.xlsx", "price", ["$24.50", "$59.97"]),
        ("xlsx_formats.xlsx", "discount", ["15%", "20%"]),
        ("xlsx_formats.xlsx", "code", ["000-042", "000-007"]),
        ("xlsx_x000d.xlsx", "description", ["Steel body.\nHolds 1.7 L."]),
        ("parquet_float32.parquet", "price", ["19.99", "24.95"]),
        ("parquet_decimal.parquet", "price", ["19.99"]),
        ("parquet_decimal.parquet", "zero", ["0"]),
        ("parquet_binary.parquet", "title", ["Café Kettle", "Pico Kettle"]),
        ("parquet_ns.parquet", "updated", ["2026-01-01 00:00:00.123456789"]),
        ("bigint.jsonl", "o", ['{"b":123456789012345678901234567890}']),
    ],
)
def test_a_cell_reads_as_its_owner_sees_it(name, column, cells, columns):
    assert read_sheet(CASES / name, columns).column(column) == cells


@pytest.mark.parametrize(
    ("name", "column", "cause"),
    [
        ("dup.xlsx", "title", "two columns are called title"),
        ("empty.parquet", "title", "is empty"),
        ("xlsx_formula_no_cache.xlsx", "price", "formulas with no stored value, as in C2"),
        ("xlsx_hidden_first.xlsx", "colour", "has no column 'colour'"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, column, cause):
    with pytest.raises(InputError, match=cause):
        read_sheet(CASES / name, [column])


def test_formulas_with_no_value_in_an_unused_column_get_a_note(notes):
    assert len(read_sheet(CASES / "xlsx_formula_no_cache.xlsx", ["title"]).rows) == 2
    assert "column 'price' has formulas with no stored value" in notes[0]


def test_a_formula_is_read_as_its_stored_value_even_if_that_is_empty():
    workbook(Products=[["title", "price"], ["Mug", "=2*3"], ["Cup", '=""']])
    with zipfile.ZipFile("t.xlsx") as unsaved, zipfile.ZipFile("saved.xlsx", "w") as saved:
        for name in unsaved.namelist():
            xml = unsaved.read(name).replace(b"2*3</f><v>", b"2*3</f><v>6")
            saved.writestr(name, xml.replace(b'<c r="B3"', b'<c r="B3" t="str"'))
    assert read_sheet(Path("saved.xlsx")).column("price") == ["6", ""]


def test_a_worksheet_may_be_named_even_if_it_is_hidden():
    path = CASES / "xlsx_hidden_first.xlsx"
    assert read_sheet(path, sheet="lists").column("colour") == ["red", "blue"]
    with pytest.raises(InputError, match="no worksheet 'List'; did you mean Lists"):
        read_sheet(path, sheet="List")


def test_notes_that_explain_the_columns_are_not_the_table(notes):
    guide = [["Column", "Meaning"], ["title", "The name"], ["price", "In euros"]]
    path = workbook(Guide=guide, Products=[["Spring range"], ["title", "price"], ["Mug", 3]])
    assert read_sheet(path, ["title"]).rows == [["Mug", "3"]]
    assert "'Products' is read; --sheet can name 'Guide'" in notes[0]


def test_a_header_may_take_two_rows():
    rows = [["title", "Size"], [None, "width", "height"], ["Mug", 8, 9]]
    sheet = read_sheet(workbook(["A1:A2", "B1:C1"], Products=rows), ["title"])
    assert (sheet.header, sheet.rows) == (["title", "width", "height"], [["Mug", "8", "9"]])


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (59.96999999999999, "General", "59.97"),
        (4006381333931, "General", "4006381333931"),
        (4006381333931, "0.00E+00", "4006381333931"),
        (0.00001, "General", "0.00001"),
        (1234.5, r"_-* #,##0.00\ [$€-407]_-", "1,234.50 €"),
        (0, '0.00;-0.00;"-"', "0"),
        (1.5, '0.0 "kg"', "1.5 kg"),
        (19.99, "$0", "$19.99"),
        (0.349, "0.0", "0.349"),
        (0.125, "0%", "12.5%"),
        (19.9917, "0.00", "19.99"),
        (1e30, "0.00", "1" + "0" * 30),
        (datetime.datetime(2026, 2, 1), "mm-dd-yy", "2026-02-01"),
        (datetime.time(9, 30), "h:mm", "9:30"),
        (True, "General", "TRUE"),
    ],
)
def test_a_number_is_shown_in_its_format_unless_that_hides_it(value, number_format, shown):
    book = Workbook()
    book.active.append(["value"])
    book.active.cell(2, 1, value).number_format = number_format
    book.save("t.xlsx")
    assert read_sheet(Path("t.xlsx")).rows == [[shown]]


def test_parquet_types_are_read_inside_lists_and_structs():
    kind = pa.struct([("kg", pa.list_(pa.float32())), ("at", pa.timestamp("ns"))])
    path = parquet_of(parts=pa.array([{"kg": [0.1], "at": 1}], kind), price=[Decimal("24.50")])
    assert read_sheet(path).rows == [['{"kg":[0.1],"at":"1970-01-01 00:00:00.000000001"}', "24.50"]]


def test_bytes_that_are_not_text_matter_only_in_a_column_that_is_used():
    sheet = read_sheet(parquet_of(title=["Mug"], image=[b"\xff\xd8"]), ["title"])
    assert sheet.rows == [["Mug", "ffd8"]]
    with pytest.raises(InputError, match="not UTF-8"):
        sheet.column("image")


def test_a_huge_parquet_cell_is_refused_on_reading():
    with pytest.raises(InputError, match="row 2, column 'title': a sample is over 1,000,000"):
        read_sheet(parquet_of(title=["Mug", "a" * 1_400_000]))


def test_a_merged_note_beside_the_table_is_no_part_of_its_header():
    sheet = read_sheet(CASES / "side_note.xlsx")
    assert (sheet.header[:4], len(sheet.rows)) == (["sku", "title", "price", "cost"], 4)
    rows = [["title", "price", "Note"], ["Mug", 3], ["Cup", 4, "Another note"], ["Jug", 5]]
    assert read_sheet(workbook(["C1:E2", "C3:E4"], P=rows)).column("price") == ["3", "4", "5"]


def test_the_upper_names_of_a_header_are_kept_and_tell_repeated_names_apart():
    sheet = read_sheet(CASES / "two_row_header.xlsx")
    assert sheet.header == ["Title", "Price", "EUR", "USD", "Company", "Phone"]
    assert sheet.groups == {2: "Cost", 3: "Cost", 4: "Supplier", 5: "Supplier"}
    rows = [["Product", None, "Supplier"], ["Name", "Price", "Name", "Link"], ["Mug", 3, "A", "b"]]
    sheet = read_sheet(workbook(["A1:B1", "C1:D1"], P=rows))
    assert sheet.header == ["Product Name", "Price", "Supplier Name", "Link"]
    assert sheet.groups == {1: "Product", 3: "Supplier"}
    titled = workbook(["A1:B1"], P=[["Spring range"], ["title", "price", "size"], ["Mug", 3]])
    assert read_sheet(titled).groups == {}


def test_hidden_rows_and_columns_are_read_and_known():
    sheet = read_sheet(CASES / "hidden.xlsx")
    assert (len(sheet.rows), sheet.hidden_rows, sheet.hidden_columns) == (2, {1}, {3, 4})


def test_a_stray_cell_far_to_the_right_adds_one_column():
    sheet = read_sheet(CASES / "stray_xfd_2000.xlsx")
    assert (sheet.header, len(sheet.rows)) == (["sku", "title", ""], 2000)
