"""`convert`: a user's copy of Amazon ESCI or ECInstruct, or any labelled table, as ShopBench rows."""

from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Literal

import orjson

from solution.errors import InputError
from solution.files.stored import write_atomically
from solution.runs.scorecard import Table
from solution.settings import Settings
from solution.training.convert.ecinstruct import ecinstruct_rows
from solution.training.convert.esci import esci_rows
from solution.training.convert.rows import RowWriter
from solution.training.convert.source import PublishedDataset
from solution.training.convert.table.reader import table_rows
from solution.training.convert.table.settings import TableColumns

DataSet = Literal["esci", "ecinstruct", "table"]


def convert(
    data_set: DataSet, source: PublishedDataset, out: Path, settings: TableColumns | None = None
) -> Table:
    if out.exists():
        raise InputError(f"{out}: exists already; give --out a new name")
    writer, settings = RowWriter(), settings or TableColumns()
    if data_set == "table":
        rows = table_rows(source.path, settings)
        fix = "name more of its columns, with --label, --field, --query, --basket or --translation"
    else:
        if named := sorted(settings.model_fields_set - Settings.model_fields.keys()):
            raise InputError(f"--{named[0]} is for `convert table`; leave it out")
        rows = (esci_rows if data_set == "esci" else ecinstruct_rows)(writer, source)
        fix = "try --split all or --setting all"
    samples = list(islice(rows, settings.limit))
    if not samples:
        causes = "".join(f" ({count} {cause})" for cause, count in writer.skipped.items())
        raise InputError(f"{source.path}: gave no rows{causes}; {fix}")
    lines = (orjson.dumps(sample.model_dump(exclude_none=True)) + b"\n" for sample in samples)
    write_atomically(out, b"".join(lines))
    counts = [*Counter(sample.task for sample in samples).items(), *writer.skipped.items()]
    return Table(f"Rows in {out}", ("task", "rows"), counts)
