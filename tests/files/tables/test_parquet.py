import pyarrow as pa
import pytest
from pyarrow import parquet

from solution.errors import InputError
from solution.files.tables import parquet as reader
from solution.files.tables import read_sheet
from tests.support import ROOT


def test_a_small_file_of_huge_rows_is_refused_before_it_is_expanded():
    with pytest.raises(InputError, match="row 1, column 'title': a sample is over"):
        read_sheet(ROOT / "tests/cases/sheets/long_rows.parquet")


def test_a_file_that_expands_without_end_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(reader, "_ALWAYS_READ_BYTES", 1 << 20)
    parquet.write_table(pa.table({"title": ["a" * 9000] * 500}), "t.parquet", compression="zstd")
    with pytest.raises(InputError, match="expands to over 1,000 times"):
        read_sheet(tmp_path / "t.parquet")
