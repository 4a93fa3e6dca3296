"""Dimensions as a user names them, and as files to move between stores."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from solution.errors import InputError
from solution.files.records import read_records
from solution.social.dimensions import BUILT_IN_LISTS, Dimension, built_in_list, require_distinct
from solution.social.store import Store, open_store

_EXPORT_FORMAT = 1


class _Export(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: int = _EXPORT_FORMAT
    dimensions: list[Dimension] = []
    lists: dict[str, list[str]] = {}


def select_dimensions(wanted: str, store_path: Path | None) -> list[Dimension]:
    """From a list's name, names separated by commas, or a JSON file."""
    if wanted in BUILT_IN_LISTS:
        return list(built_in_list(wanted))
    if wanted.endswith((".json", ".jsonl")) or "/" in wanted or Path(wanted[:255]).is_file():
        return require_distinct(_read_file(Path(wanted)).dimensions)
    with open_store(store_path) as store:
        lists = store.lists()
        names = filter(None, map(str.strip, wanted.split(",")))
        return store.by_keys(
            [pk for name in names for pk in lists.get(name) or store.keys_of([name])]
        )


def export_store(store: Store) -> dict[str, Any]:
    lists = {
        name: [d.name for d in store.by_keys(members)]
        for name, members in store.stored_lists().values()
    }
    return _Export(dimensions=list(store.stored_dimensions().values()), lists=lists).model_dump()


def import_file(store: Store, path: Path) -> int:
    """Add what the store lacks, and count it. The same name with other contents is refused."""
    given = _read_file(path)
    known = list(store.dimensions().values())
    new = [dimension for dimension in given.dimensions if dimension not in known]
    for dimension in new:
        store.save_dimension(dimension)
    lists = {name: store.keys_of(members) for name, members in given.lists.items()}
    new_lists = {
        name: members for name, members in lists.items() if store.lists().get(name) != members
    }
    for name, members in new_lists.items():
        store.save_list(name, members)
    return len(new) + len(new_lists)


def _read_file(path: Path) -> _Export:
    records = list(read_records(path))
    if not (isinstance(records[0].value, dict) and "dimensions" in records[0].value):
        return _Export(dimensions=[record.parse(Dimension) for record in records])
    export = records[0].parse(_Export)
    if export.format > _EXPORT_FORMAT:
        raise InputError(f"{path}: has format {export.format}, from a newer Shoptalk; upgrade")
    return export
