"""A Parquet file as a table of text, and back."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from solution.errors import InputError
from solution.files.tables.cells import cell_text
from solution.files.tables.sheet import Column, FormattedNumber, Original, Sheet
from solution.files.text import MAX_SAMPLE_CHARACTERS, too_large

_BATCH_ROWS = 32
_ALWAYS_READ_BYTES, _MOST_EXPANSION = 128 << 20, 1000


def read_parquet(path: Path) -> Sheet:
    import pyarrow as pa
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        table = pa.Table.from_batches(_batches(file, path), file.schema_arrow).combine_chunks()
    header = table.column_names
    if not table.num_rows:
        raise InputError(f"{path}: is empty; give a table with some rows")
    if repeated := [name for name in header if header.count(name) > 1]:
        raise InputError(f"{path}: two columns are called {repeated[0]}; rename one")
    columns, unreadable = [], {}
    for place, values in enumerate(map(_values, table.columns)):
        try:
            columns.append(list(map(cell_text, values)))
        except UnicodeDecodeError:
            columns.append([v.hex() if isinstance(v, bytes) else cell_text(v) for v in values])
            unreadable[place] = (
                f"column '{header[place]}' holds bytes that are not UTF-8; store it as text"
            )
    rows = list(map(list, zip(*columns, strict=True)))
    return Sheet(path, header, rows, unreadable, partial(_original, table))


def _batches(file: Any, path: Path) -> Iterator[Any]:
    """A few rows at a time, because a few hundred bytes can stand for gigabytes."""
    rows, size, most = 0, 0, max(_ALWAYS_READ_BYTES, _MOST_EXPANSION * path.stat().st_size)
    for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
        if batch.nbytes > MAX_SAMPLE_CHARACTERS:
            for number, row in enumerate(zip(*map(_values, batch.columns), strict=True), rows + 1):
                sizes = [len(value) if isinstance(value, str) else 0 for value in row]
                if sum(sizes) > MAX_SAMPLE_CHARACTERS:
                    column = batch.schema.names[sizes.index(max(sizes))]
                    raise too_large(f"{path}, row {number}, column '{column}'")
        rows, size = rows + batch.num_rows, size + batch.nbytes
        if size > most:
            raise InputError(
                f"{path}: expands to over {_MOST_EXPANSION:,} times its size; if that is right, save it as CSV"
            )
        yield batch


def _original(table: Any) -> Original:
    rows = list(zip(*map(_values, table.columns), strict=True))
    return Original(table.column_names, rows, arrow_table=table)


def _values(column: Any) -> list[Any]:
    import pyarrow as pa

    # By way of text, because widening a float32 turns 19.99 into 19.989999771118164.
    wide = _with_leaves(column.type, pa.types.is_float32, pa.float64())
    if wide != column.type:
        column = column.cast(_with_leaves(column.type, pa.types.is_float32, pa.string())).cast(wide)
    try:
        return list(column.to_pylist())
    except (ValueError, OverflowError):  # Python's times have no nanoseconds, and end in 9999
        as_text = _with_leaves(column.type, pa.types.is_temporal, pa.string())
        return list(column.cast(as_text).to_pylist())


def _with_leaves(kind: Any, is_replaced: Callable[[Any], bool], replacement: Any) -> Any:
    """An Arrow type with another in place of some, however deep they lie."""
    import pyarrow as pa

    inner = partial(_with_leaves, is_replaced=is_replaced, replacement=replacement)
    if pa.types.is_struct(kind):
        return pa.struct([member.with_type(inner(member.type)) for member in kind])
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, inner(kind.item_type))
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return pa.large_list(inner(kind.value_type))
    return replacement if is_replaced(kind) else kind


def parquet_bytes(columns: Sequence[Column], original: Original) -> bytes:
    import pyarrow as pa
    from pyarrow import parquet

    fields, arrays = [], []
    for place, column in enumerate(columns):
        array = original.arrow_table.column(place) if column.arrow_field else _arrow_array(column)
        fields.append(
            column.arrow_field or pa.field(column.name or f"column_{place + 1}", array.type)
        )
        arrays.append(array)
    content = io.BytesIO()
    parquet.write_table(pa.Table.from_arrays(arrays, schema=pa.schema(fields)), content)
    return content.getvalue()


def _arrow_array(column: Column) -> Any:
    """Of the values' own type if they share one, and else of text."""
    import pyarrow as pa

    values = [v.value if isinstance(v, FormattedNumber) else v for v in column.values]
    kinds = {float if type(v) is int else type(v) for v in values if v is not None}
    # A workbook keeps the code 007 as the number 7.
    has_codes = any(text[:1] == "0" and text[1:2].isdigit() for text in column.texts)
    if len(kinds) == 1 and not (has_codes and float in kinds):
        with suppress(pa.ArrowException, OverflowError):
            array = pa.array(values)
            if array.to_pylist() == values and "struct" not in str(array.type):
                return array
    texts = [None if v is None else text for v, text in zip(values, column.texts, strict=True)]
    return pa.array(texts, pa.string())
