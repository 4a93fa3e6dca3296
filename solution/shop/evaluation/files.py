"""ShopBench files, and Shopping MMLU's as they are downloaded."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePath
from typing import Any

from solution.errors import InputError
from solution.files.archive import unpacked
from solution.files.records import Record, read_records
from solution.files.tables.cells import Cells
from solution.files.tables.delimited import DelimitedFile, find_table
from solution.files.text import looks_like_json
from solution.notices import say_once
from solution.shop.evaluation.choice_tables import (
    is_choice_record,
    option_columns,
    read_choice_table,
)
from solution.shop.evaluation.paper import metric_of_task
from solution.shop.evaluation.samples import ShopSample
from solution.shop.question import Kind
from solution.shop.routing.layout import without_answer_cue

_DATASET_ENDING = "_dataset"
_KIND_OF_FOLDER = {kind.value.replace("-", "_"): kind for kind in Kind}


def read_shop(path: Path, encoding: str | None = None) -> list[ShopSample]:
    if path.is_dir():
        return _read_folder(path, encoding)
    if path.suffix.lower() == ".zip":
        with unpacked(path, _is_data) as folder:
            return _read_folder(folder, encoding)
    return _read_file(path, encoding)


def _is_data(name: PurePath) -> bool:
    is_hidden = any(part.startswith((".", "__MACOSX")) for part in name.parts)
    return name.suffix.lower() in (".json", ".jsonl", ".csv") and not is_hidden


def _read_folder(folder: Path, encoding: str | None) -> list[ShopSample]:
    """The download holds its questions twice: by skill, with tracks and metrics, and by type."""
    files = [path for path in sorted(folder.rglob("*")) if _is_data(path.relative_to(folder))]
    by_skill = [path for path in files if path.resolve().parent.name == "skills"]
    by_type = [
        path for path in files if path.stem.endswith(_DATASET_ENDING) and path not in by_skill
    ]
    if not by_skill and not by_type:
        raise InputError(
            f"{folder}: has no skills/*.json or TASK_dataset files; give a file instead"
        )
    samples = [sample for path in by_skill for sample in _read_file(path, encoding)]
    known = {_wording(sample) for sample in samples}
    others = [sample for path in by_type for sample in _read_file(path, encoding)]
    new = [sample for sample in others if _wording(sample) not in known]
    if len(new) < len(others):
        say_once(f"{len(others) - len(new)} questions stand both in skills/ and by type; read once")
    return samples + new


def _wording(sample: ShopSample) -> str:
    return re.sub(r"\W+", "", without_answer_cue(sample.input_field))


def _read_file(path: Path, encoding: str | None) -> list[ShopSample]:
    from_name: dict[str, Any] = {}
    if path.stem.endswith(_DATASET_ENDING):
        from_name["task_name"] = path.stem.removesuffix(_DATASET_ENDING)
        from_name["task_type"] = _KIND_OF_FOLDER.get(path.resolve().parent.name)
        if from_name["task_type"] in (None, Kind.GENERATION):
            from_name["paper_metric"] = metric_of_task(from_name["task_name"])
    elif skill := re.match(r"skill([1-4])_", path.stem):
        from_name["track"] = skill[1]
    samples = []
    for record, cells in _records(path, encoding):
        if from_name and isinstance(record.value, dict):
            own_metric = {"paper_metric": None} if record.value.get("metric") else {}
            record = replace(record, value=from_name | own_metric | record.value)
        samples.append(record.parse(ShopSample).with_cells(cells))
    if not samples:
        raise InputError(f"{path}: holds no questions; add rows below the header")
    return samples


def _records(path: Path, encoding: str | None) -> Iterator[tuple[Record, Cells]]:
    if looks_like_json(path, encoding):
        yield from _json_records(path, encoding)
    elif table := find_table(path, ["input_field"], encoding):
        if ignored := option_columns(table.columns):
            say_once(f"{path}: options are read from input_field, not from {', '.join(ignored)}")
        for record, cells in zip(table.records(), _cells_of(table), strict=True):
            filled = {name: cell for name, cell in record.value.items() if cell}
            yield replace(record, value=filled), cells
    elif table := find_table(path, ["question"], encoding):
        yield from zip(read_choice_table(table.records()), _cells_of(table), strict=True)
    elif path.suffix.lower() in (".csv", ".tsv"):
        raise InputError(f"{path}: no header row with input_field or question; add one")
    else:
        yield from _json_records(path, encoding)


def _json_records(path: Path, encoding: str | None) -> Iterator[tuple[Record, Cells]]:
    records = read_records(path, encoding)
    first = next(records)
    if is_choice_record(first.value):
        rows = [first, *records]
        return zip(read_choice_table(rows), map(_fields_of, rows), strict=True)
    return ((record, _fields_of(record)) for record in chain([first], records))


def _fields_of(record: Record) -> Cells:
    return tuple(record.value.items()) if isinstance(record.value, dict) else ()


def _cells_of(table: DelimitedFile) -> Iterator[Cells]:
    return (tuple(zip(table.header, row.value, strict=True)) for row in table.rows())
