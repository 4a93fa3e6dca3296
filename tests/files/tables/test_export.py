import csv
import datetime
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from openpyxl import load_workbook
from pyarrow import parquet

from solution.errors import InputError
from solution.files.tables import read_sheet
from solution.files.tables.export import check_export, export_table
from tests.files.tables.test_reader import CASES, parquet_of
from tests.support import write_lines

ROUNDTRIP = CASES.parent / "roundtrip.csv"
ADDED = {0: {"color": "=1+1", "confidence": 0.5}}


def exported(source, name, added=ADDED, fills=()):
    export_table(read_sheet(source), added, Path(name), fills)
    return Path(name)


def csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_csv_has_the_shops_cells_unchanged_and_no_formula_of_ours(notes):
    rows = csv_rows(exported(ROUNDTRIP, "new/e.csv"))
    assert [row[:-2] for row in rows] == csv_rows(ROUNDTRIP)
    assert [row[-2:] for row in rows] == [["color", "confidence"], ["'=1+1", "0.5"], ["", ""]]
    assert "an added '" in notes[0]


def test_csv_keeps_its_delimiter_byte_order_mark_spaces_and_line_endings():
    content = '\ufeffsku;body\r\n 007;"a\r\nb"\r\n=A1;"c\nd"\r\n'.encode()
    Path("t.csv").write_bytes(content)
    assert exported(Path("t.csv"), "e.csv", {}).read_bytes() == content


@pytest.mark.parametrize("target", ["e.tsv", "e.xlsx", "e.parquet"])
@pytest.mark.parametrize(
    "source",
    [ROUNDTRIP, CASES / "merged.xlsx", CASES / "parquet_ns.parquet", CASES / "bigint.jsonl"],
)
def test_an_export_reads_as_its_source_did(source, target):
    before, after = read_sheet(source), read_sheet(exported(source, target))
    assert after.header == [*before.header, "color", "confidence"]
    assert [row[:-2] for row in after.rows] == before.rows


def test_xlsx_keeps_numbers_and_their_formats_and_holds_no_formula():
    row = load_workbook(exported(CASES / "xlsx_formats.xlsx", "e.xlsx")).active[2]
    assert [(cell.value, cell.data_type) for cell in row] == [
        *[("Orla Kettle", "s"), (24.5, "n"), (0.15, "n"), (42, "n")],
        *[("=1+1", "s"), (0.5, "n")],
    ]
    assert row[3].number_format == "000-000"


def test_what_xlsx_has_no_type_for_goes_in_as_text():
    zoned = datetime.datetime(2026, 1, 1, 9, tzinfo=datetime.UTC)
    source = parquet_of(id=[2**60], at=[zoned], note=["a\x0bb _x000D_"], stock=[3], sold=[True])
    assert read_sheet(exported(source, "e.xlsx", {})).rows == [
        [str(2**60), "2026-01-01 09:00:00+00:00", "a\x0bb _x000D_", "3", "TRUE"]
    ]


@pytest.mark.parametrize("name", ["float32", "decimal", "binary", "ns"])
def test_parquet_keeps_its_types(name):
    source = CASES / f"parquet_{name}.parquet"
    table = parquet.read_table(exported(source, "e.parquet"))
    assert table.drop_columns(["color", "confidence"]).equals(parquet.read_table(source))
    assert table.schema.types[-2:] == [pa.string(), pa.float64()]


def test_parquet_takes_types_from_json_and_keeps_a_workbooks_codes():
    rows = [{"n": 1, "tags": ["a"], "mixed": 1}, {"n": None, "tags": [], "mixed": "M"}]
    table = parquet.read_table(exported(write_lines("t.jsonl", rows), "e.parquet", {}))
    assert table.to_pydict() == {"n": [1, None], "tags": [["a"], []], "mixed": ["1", "M"]}
    first = parquet.read_table(exported(CASES / "xlsx_formats.xlsx", "e.parquet")).to_pylist()[0]
    assert (first["price"], first["code"]) == (24.5, "000-042")


@pytest.mark.parametrize("target", ["e.csv", "e.xlsx", "e.parquet"])
def test_only_empty_cells_are_filled_and_other_names_give_way(target):
    source = parquet_of(Color=["Nvy", None], status=["draft", "active"])
    added = {at: {"color": "blue", "status": "ok"} for at in range(2)}
    sheet = read_sheet(exported(source, target, added, fills=["color"]))
    assert sheet.header == ["Color", "status", "shoptalk_status"]
    assert sheet.rows == [["Nvy", "draft", "ok"], ["blue", "active", "ok"]]


def test_text_does_not_go_among_a_parquet_columns_numbers():
    target = exported(parquet_of(kg=[1.5, None]), "e.parquet", {1: {"kg": "2 kg"}}, ["kg"])
    assert parquet.read_table(target).to_pydict() == {
        "kg": [1.5, None],
        "shoptalk_kg": [None, "2 kg"],
    }


def test_an_export_that_would_lose_something_is_refused():
    own = Path(shutil.copy(ROUNDTRIP, "t.csv"))
    for source, target, cause in [
        (own, "e.json", "should end in"),
        (parquet_of(body=["a" * 40_000]), "e.xlsx", "row 1 of column 'body' is over the 32,767"),
        (CASES / "xlsx_formula_no_cache.xlsx", "e.csv", "would lose cells"),
    ]:
        with pytest.raises(InputError, match=cause):
            check_export(read_sheet(source), Path(target))


def test_a_workbooks_values_are_exported_and_what_it_hides_stays_hidden():
    hidden = CASES / "hidden.xlsx"
    assert csv_rows(exported(hidden, "e.csv", {}))[1][:3] == ["Glass Kettle", "19.99", "0.349"]
    formatted = csv_rows(exported(CASES / "xlsx_formats.xlsx", "e.csv", {}))
    assert formatted[1] == ["Orla Kettle", "24.5", "0.15", "000-042"]
    again = read_sheet(exported(hidden, "e.xlsx"))
    assert (again.hidden_rows, again.hidden_columns) == ({1}, {3, 4})
