"""Keeping up with files that change while the assistant serves, without ever serving a broken one."""

import threading
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from solution.catalog.assistant.policies import Policies
from solution.catalog.assistant.products import Catalog, stamp_of
from solution.catalog.assistant.search import ProductSearch
from solution.errors import InputError, first_line
from solution.notices import log
from solution.settings import Settings

_SECONDS_BETWEEN_LOOKS = 1.0
_FEWEST_ROWS_TO_COMPARE = 10


class Shop:
    """The feed and policies in service. Each is replaced whole, so a turn should read it once."""

    def __init__(
        self,
        catalog: Catalog,
        policies: Policies | None,
        settings: Settings,
        read_catalog: Callable[[], Catalog],
    ) -> None:
        self._settings, self._read_catalog = settings, read_catalog
        self.search, self.policies = self._indexed(catalog, None), policies
        self._tried = {catalog.path: catalog.stamp}
        if policies:
            policies.encode(self.search.encoder)
            self._tried[policies.path] = policies.stamp
        self._seen, self._valid_until = dict(self._tried), catalog.feed.valid_until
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
        feed = self.search.catalog.path
        if self._valid_until and self._valid_until <= datetime.now().astimezone():
            self._valid_until, self._tried[feed] = None, None  # a sale has started or ended
        for path in self._tried:
            stamp = stamp_of(path)
            is_still, self._seen[path] = stamp == self._seen[path], stamp
            if is_still and stamp != self._tried[path]:
                self._tried[path] = stamp
                try:
                    self._reload_feed() if path == feed else self._reload_policies(path)
                except Exception as error:  # whatever is wrong with it, the shop stays open
                    log.warning("%s; the last good version stays in service", first_line(error))

    def _reload_feed(self) -> None:
        old, new = self.search.catalog, self._read_catalog()
        if stamp_of(new.path) != new.stamp:
            raise InputError(f"{new.path}: changed while it was read")
        if sign := _sign_of_damage(old, new):
            raise InputError(f"{new.path}: looks half-written, since {sign} (restart to use it)")
        self.search, self._valid_until = self._indexed(new, self.search), new.feed.valid_until
        log.info("%s: reloaded, and %s", new.path, new.feed.summary())

    def _reload_policies(self, path: Path) -> None:
        policies = Policies(path, self._settings.encoding)
        policies.encode(self.search.encoder)
        self.policies = policies
        log.info("%s: reloaded", path)

    def _indexed(self, catalog: Catalog, earlier: ProductSearch | None) -> ProductSearch:
        _ = catalog.brand_stems  # with the kinds, worked out now and not on a shopper's clock
        return ProductSearch(catalog, self._settings, earlier)


def _sign_of_damage(old: Catalog, new: Catalog) -> str | None:
    """Other formats do not parse when they are cut short, but CSV and JSON Lines do."""
    is_smaller = bool(old.stamp and new.stamp and new.stamp[1] < old.stamp[1])
    if old.ends_a_line and not new.ends_a_line and (is_smaller or not new.feed.ends_in_a_cell):
        return "it ends in the middle of a line"
    if old.feed.rows >= max(_FEWEST_ROWS_TO_COMPARE, 2 * new.feed.rows):
        return f"it has {new.feed.rows:,} rows, where it had {old.feed.rows:,}"
    return "it has no prices" if old.price and not new.price else None
