"""ShopBench files, and Shopping MMLU's as they are downloaded."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from solution.errors import InputError
from solution.files.records import Record, read_records
from solution.files.tables import find_header, read_table
from solution.files.text import looks_like_json
from solution.notices import say_once
from solution.shop.evaluation.samples import ShopSample, list_literal
from solution.shop.question import Kind
from solution.shop.routing.layout import without_answer_cue

_DATASET_ENDING = "_dataset"
_KIND_OF_FOLDER = {kind.value.replace("-", "_"): kind for kind in Kind}


def read_shop(path: Path) -> list[ShopSample]:
    return _read_folder(path) if path.is_dir() else _read_file(path)


def _read_folder(folder: Path) -> list[ShopSample]:
    """The download holds its questions twice: by skill, with tracks and metrics, and by type."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in (".json", ".jsonl", ".csv")
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]
    by_skill = [path for path in files if path.resolve().parent.name == "skills"]
    by_type = [
        path for path in files if path.stem.endswith(_DATASET_ENDING) and path not in by_skill
    ]
    if not by_skill and not by_type:
        raise InputError(
            f"{folder}: has no skills/*.json or TASK_dataset files; give a file instead"
        )
    samples = [sample for path in by_skill for sample in _read_file(path)]
    known = {_wording(sample) for sample in samples}
    others = [sample for path in by_type for sample in _read_file(path)]
    new = [sample for sample in others if _wording(sample) not in known]
    if len(new) < len(others):
        say_once(f"{len(others) - len(new)} questions stand both in skills/ and by type; read once")
    return samples + new


def _wording(sample: ShopSample) -> str:
    return re.sub(r"\W+", "", without_answer_cue(sample.input_field))


def _read_file(path: Path) -> list[ShopSample]:
    from_name: dict[str, Any] = {}
    if path.stem.endswith(_DATASET_ENDING):
        from_name["task_name"] = path.stem.removesuffix(_DATASET_ENDING)
        from_name["task_type"] = _KIND_OF_FOLDER.get(path.resolve().parent.name)
    samples = []
    for record in _records(path):
        if from_name and isinstance(record.value, dict):
            record = replace(record, value=from_name | record.value)
        samples.append(record.parse(ShopSample))
    if not samples:
        raise InputError(f"{path}: holds no questions; add rows below the header")
    return samples


def _records(path: Path) -> Iterator[Record]:
    is_json = looks_like_json(path)
    if not is_json and find_header(path, ["input_field"]):
        for record in read_table(path, ["input_field"]):
            yield replace(record, value={name: cell for name, cell in record.value.items() if cell})
    elif not is_json and (path.suffix.lower() == ".csv" or find_header(path, ["question"])):
        yield from map(_as_choice_row, read_table(path, ["question"]))
    else:
        yield from read_records(path)


def _as_choice_row(record: Record) -> Record:
    question = record.value.get("question", "")
    choices = list_literal(record.value.get("choices", "").strip() or [])
    if not question.strip():
        raise record.error("column 'question' is empty; fill it in or remove the row")
    if not isinstance(choices, list):
        raise record.error(
            f"column 'choices' should be a list such as ['a', 'b'], but is {choices[:60]!r}"
        )
    if not choices and not re.search(r"\d|rat(?:e|ing)|star|review", question, re.I):
        raise record.error(
            "column 'choices' is empty, and this is no rating; fill it in or remove the row"
        )
    listing = "".join(f"{label}. {choice}\n" for label, choice in enumerate(choices))
    row = {
        "input_field": f"{question.strip()}\n{listing}Answer: ",
        "output_field": record.value.get("answer", "").strip() or None,
        "task_type": Kind.CHOICE,
    }
    return replace(record, value=row)
