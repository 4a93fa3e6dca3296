"""A user's copy of a data set, as Parquet, JSON or CSV."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from solution.errors import InputError, first_line, import_extra
from solution.files.records import Record, read_records
from solution.files.tables.delimited import read_table
from solution.files.text import looks_like_json

ECINSTRUCT_SETTING = "IND_Diverse_Instruction"  # the one that its authors train on


@dataclass(frozen=True, slots=True)
class PublishedDataset:
    path: Path
    products: Path | None = None
    split: str = "train"
    setting: str = ECINSTRUCT_SETTING
    encoding: str | None = None


def read_columns(
    path: Path, encoding: str | None, needed: list[str], optional: list[str]
) -> Iterator[Record]:
    if path.suffix.lower() == ".parquet":
        records = _parquet(path, needed + optional)
    elif looks_like_json(path, encoding):
        records = read_records(path, encoding)
    else:
        records = read_table(path, needed, encoding)
    for record in records:
        if missing := [
            name
            for name in needed
            if not isinstance(record.value, dict) or name not in record.value
        ]:
            fix = (
                "give ESCI's products file with --products"
                if "product_title" in missing
                else "check the data set's name"
            )
            raise record.error(f"column '{missing[0]}' is missing; {fix}")
        yield record


def _parquet(path: Path, columns: list[str]) -> Iterator[Record]:
    try:
        table = import_extra("pyarrow.parquet", "train").ParquetFile(path)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path}: cannot be read as Parquet ({first_line(error)}); check the file"
        ) from None
    batches = table.iter_batches(
        columns=[name for name in columns if name in table.schema_arrow.names]
    )
    rows = (row for batch in batches for row in batch.to_pylist())
    return (Record(row, path, number) for number, row in enumerate(rows, 1))
