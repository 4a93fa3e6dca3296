"""`convert`: a user's copy of Amazon ESCI or ECInstruct, as ShopBench rows."""

from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Literal

import orjson

from solution.errors import InputError
from solution.files.stored import write_atomically
from solution.runs.scorecard import Table
from solution.training.convert.ecinstruct import ecinstruct_rows
from solution.training.convert.esci import esci_rows
from solution.training.convert.rows import RowWriter
from solution.training.convert.source import Source

DataSet = Literal["esci", "ecinstruct"]


def convert(data_set: DataSet, source: Source, out: Path, limit: int | None = None) -> Table:
    if out.exists():
        raise InputError(f"{out}: exists already; give --out a new name")
    writer = RowWriter()
    rows = esci_rows(writer, source) if data_set == "esci" else ecinstruct_rows(writer, source)
    samples = list(islice(rows, limit))
    if not samples:
        causes = "".join(f" ({count} {cause})" for cause, count in writer.skipped.items())
        raise InputError(f"{source.path}: gave no rows{causes}; try --split all or --setting all")
    lines = (orjson.dumps(sample.model_dump(exclude_none=True)) + b"\n" for sample in samples)
    write_atomically(out, b"".join(lines))
    counts = [*Counter(sample.task for sample in samples).items(), *writer.skipped.items()]
    return Table(f"Rows in {out}", ("task", "rows"), counts)
