"""Keeping up with files that change while the assistant serves, without ever serving a broken one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import takewhile
from pathlib import Path

from solution.chatbot.catalog import Catalog
from solution.chatbot.policies import Policies
from solution.chatbot.search.index import ProductSearch
from solution.errors import InputError, first_line
from solution.notices import log
from solution.products.export import stamp_of
from solution.settings import Settings

_SECONDS_BETWEEN_LOOKS = 1.0
_FEWEST_ROWS_TO_COMPARE = 10


class Shop:
    """The feed and policies in service. Each is replaced whole, so a turn should read it once."""

    def __init__(self, catalog: Catalog, policies: Policies | None, settings: Settings) -> None:
        self._settings = settings
        self.search, self.policies = ProductSearch(catalog, settings), policies
        self._tried = {catalog.path: catalog.stamp}
        if policies:
            policies.encode(self.search.encoder)
            self._tried[policies.path] = policies.stamp
        self._seen = dict(self._tried)
        self._shortened: list[int] | None = None  # the rows of a version that lacked the last ones
        self._repriced_at: datetime | None = None
        self._closed = threading.Event()

    def watch(self) -> None:
        def keep_looking() -> None:
            while not self._closed.wait(_SECONDS_BETWEEN_LOOKS):
                self.look()

        threading.Thread(target=keep_looking, name="feed watcher", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def look(self) -> None:
        """A changed file is read once it has stayed the same from one look to the next."""
        feed, until = self.search.catalog.path, self.search.catalog.feed.valid_until
        if until and self._repriced_at != until <= datetime.now().astimezone():
            self._repriced_at = until  # a sale has started or ended
            with _keeping_the_last_version():
                self.search = ProductSearch(
                    self.search.catalog.repriced(), self._settings, self.search
                )
        for path in self._tried:
            stamp = stamp_of(path)
            is_still, self._seen[path] = stamp == self._seen[path], stamp
            if is_still and stamp != self._tried[path]:
                self._tried[path] = stamp
                with _keeping_the_last_version():
                    self._reload_feed() if path == feed else self._reload_policies(path)

    def _reload_feed(self) -> None:
        old, new = self.search.catalog, self.search.catalog.reread()
        if stamp_of(new.path) != new.stamp:
            raise InputError(f"{new.path}: changed while it was read")
        if sign := _sign_of_damage(old, new):
            raise InputError(f"{new.path}: looks half-written, since {sign} (restart to use it)")
        keys = new.feed.row_keys
        lost = _lost_at_the_end(old.feed.row_keys, keys) if _is_in_lines(new.path) else 0
        if lost and keys != self._shortened:
            self._shortened = keys
            raise InputError(
                f"{new.path}: may be cut short, since it lacks the last {lost:,} rows "
                "(save it again to use it)"
            )
        self.search, self._shortened = ProductSearch(new, self._settings, self.search), None
        log.info("%s: reloaded, and %s", new.path, new.feed.summary())

    def _reload_policies(self, path: Path) -> None:
        policies = Policies(path, self._settings.encoding)
        policies.encode(self.search.encoder)
        self.policies = policies
        log.info("%s: reloaded", path)


@contextmanager
def _keeping_the_last_version() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # whatever is wrong with it, the shop stays open
        log.warning("%s; the last good version stays in service", first_line(error))


def _is_in_lines(path: Path) -> bool:
    """Other formats do not parse when they are cut short."""
    return path.suffix.lower() not in (".xlsx", ".parquet", ".xml", ".json")


def _sign_of_damage(old: Catalog, new: Catalog) -> str | None:
    is_smaller = bool(old.stamp and new.stamp and new.stamp[1] < old.stamp[1])
    if old.ends_a_line and not new.ends_a_line and (is_smaller or not new.feed.ends_in_a_cell):
        return "it ends in the middle of a line"
    had, has = len(old.feed.row_keys), len(new.feed.row_keys)
    if had >= max(_FEWEST_ROWS_TO_COMPARE, 2 * has):
        return f"it has {has:,} rows, where it had {had:,}"
    return None


def _lost_at_the_end(old: list[int], new: list[int]) -> int:
    """How many rows followed the new version's last one, if none of them is left."""
    kept = set(new)
    lost = len(list(takewhile(lambda key: key not in kept, reversed(old))))
    return lost if lost < len(old) and old[-1 - lost] == new[-1] else 0
