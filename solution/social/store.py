"""The user's dimensions and lists, in SQLite."""

import os
import sqlite3
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from platformdirs import user_data_path

from solution.errors import InputError, ShoptalkError, suggest
from solution.social.dimensions import (
    BUILT_IN_LISTS,
    Dimension,
    built_in_dimensions,
    built_in_list,
    require_distinct,
)

SCHEMA_VERSION = 1
_APPLICATION_ID = 0x53687054
_WAIT_SECONDS = 30
_SCHEMA = (
    """CREATE TABLE dimensions (pk TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL, range_low INTEGER NOT NULL, range_high INTEGER NOT NULL)""",
    "CREATE TABLE lists (pk TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    # A member is a stored dimension's key or a built-in one's name, so it has no foreign key.
    """CREATE TABLE members (list_pk TEXT NOT NULL, position INTEGER NOT NULL,
    dimension_pk TEXT NOT NULL, PRIMARY KEY (list_pk, position))""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)


@contextmanager
def open_store(path: Path | None = None, *, write: bool = False) -> Iterator["Store"]:
    """One transaction: all of it is kept or none. Reading never creates the file."""
    path = path or Path(
        os.environ.get("SHOPTALK_STORE") or user_data_path("shoptalk") / "dimensions.db"
    )
    try:
        if write:
            path.parent.mkdir(parents=True, exist_ok=True)
        target = path if write or path.exists() else ":memory:"
        with closing(sqlite3.connect(target, _WAIT_SECONDS, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _prepare(database, path, write)
            yield Store(database)
            database.execute("COMMIT" if write else "ROLLBACK")
    except (sqlite3.OperationalError, OSError) as error:
        raise ShoptalkError(f"{path}: {error}; fix that, or give another --store") from error
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{path}: not a dimension store ({error}); give another --store"
        ) from error


def _prepare(database: sqlite3.Connection, path: Path, write: bool) -> None:
    [(application,)] = database.execute("PRAGMA application_id")
    [(version,)] = database.execute("PRAGMA user_version")
    if application == _APPLICATION_ID and version > SCHEMA_VERSION:
        raise InputError(f"{path}: has schema {version}, from a newer Shoptalk; upgrade")
    if application != _APPLICATION_ID:
        if database.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(f"{path}: is another program's database; give another --store")
        for statement in (
            _SCHEMA if write else (s.replace("TABLE", "TEMP TABLE") for s in _SCHEMA[:3])
        ):
            database.execute(statement)


class Store:
    """Built-in dimensions and lists are found here too, with their names as their keys."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def stored_dimensions(self) -> dict[str, Dimension]:
        rows = self._database.execute("SELECT * FROM dimensions ORDER BY rowid")
        return {
            pk: Dimension(name=n, description=d, range_low=low, range_high=high)
            for pk, n, d, low, high in rows
        }

    def dimensions(self) -> dict[str, Dimension]:
        return built_in_dimensions() | self.stored_dimensions()

    def stored_lists(self) -> dict[str, tuple[str, list[str]]]:
        """By key: the list's name, and its members' keys."""
        members = "SELECT dimension_pk FROM members WHERE list_pk = ? ORDER BY position"
        return {
            pk: (name, [member for (member,) in self._database.execute(members, (pk,))])
            for pk, name in self._database.execute(
                "SELECT pk, name FROM lists ORDER BY rowid"
            ).fetchall()
        }

    def lists(self) -> dict[str, list[str]]:
        """Members' keys, by the list's name."""
        built_in = {
            name: [dimension.name for dimension in built_in_list(name)] for name in BUILT_IN_LISTS
        }
        return built_in | dict(self.stored_lists().values())

    def by_keys(self, pks: Sequence[str]) -> list[Dimension]:
        dimensions = self.dimensions()
        if unknown := [pk for pk in pks if pk not in dimensions]:
            raise InputError(
                f"no dimension has the key {unknown[0]}; `shoptalk dimensions list` shows them"
            )
        return require_distinct([dimensions[pk] for pk in pks])

    def keys_of(self, names: Sequence[str]) -> list[str]:
        keys = {dimension.name: pk for pk, dimension in self.dimensions().items()}
        if unknown := [name for name in names if name not in keys]:
            raise InputError(
                f"no dimension is called {unknown[0]}; {suggest(unknown[0], [*keys, *self.lists()])}"
            )
        return [keys[name] for name in names]

    def by_list_name(self, name: str) -> list[Dimension]:
        lists = self.lists()
        if name not in lists:
            raise InputError(f"no list of dimensions is called {name}; {suggest(name, lists)}")
        return self.by_keys(lists[name])

    def save_dimension(self, dimension: Dimension, pk: str | None = None) -> str:
        """Add a dimension, or replace the one that has `pk`."""
        pk = pk or uuid.uuid4().hex
        self._require_free(dimension.name, pk)
        values = (
            pk,
            dimension.name,
            dimension.description,
            dimension.range_low,
            dimension.range_high,
        )
        self._database.execute("INSERT OR REPLACE INTO dimensions VALUES (?, ?, ?, ?, ?)", values)
        return pk

    def save_list(self, name: str, members: Sequence[str], pk: str | None = None) -> str:
        pk = pk or uuid.uuid4().hex
        if not name.strip() or "," in name:
            raise InputError(f"a list cannot be called {name!r}; give a name with no comma")
        self._require_free(name, pk)
        self.by_keys(members)
        self._database.execute("INSERT OR REPLACE INTO lists VALUES (?, ?)", (pk, name))
        self._database.execute("DELETE FROM members WHERE list_pk = ?", (pk,))
        self._database.executemany(
            "INSERT INTO members VALUES (?, ?, ?)", [(pk, *m) for m in enumerate(members)]
        )
        return pk

    def remove(self, name: str) -> None:
        """Remove the dimension or the list of that name."""
        lists = {listed: pk for pk, (listed, _) in self.stored_lists().items()}
        if name in lists:
            self._database.execute("DELETE FROM members WHERE list_pk = ?", (lists[name],))
            self._database.execute("DELETE FROM lists WHERE pk = ?", (lists[name],))
            return
        if name in BUILT_IN_LISTS or name in built_in_dimensions():
            raise InputError(f"{name} is built in, and cannot be removed")
        [pk] = self.keys_of([name])
        if users := [listed for listed, members in self.lists().items() if pk in members]:
            raise InputError(f"{name} is in the list {', '.join(users)}; remove the list first")
        self._database.execute("DELETE FROM dimensions WHERE pk = ?", (pk,))

    def _require_free(self, name: str, pk: str) -> None:
        """Dimensions and lists share their names, because --dimensions takes either."""
        taken = {dimension.name: key for key, dimension in self.dimensions().items()}
        taken |= {listed: listed for listed in BUILT_IN_LISTS}
        taken |= {listed: key for key, (listed, _) in self.stored_lists().items()}
        if taken.get(name, pk) != pk or pk in built_in_dimensions():
            raise InputError(
                f"the name {name} is taken; choose another, or remove the old one first"
            )
