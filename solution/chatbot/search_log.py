"""A record of searches, with nothing of who made them, and what it shows that shoppers miss."""

import threading
from collections import Counter
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Literal

import orjson
from pydantic import BaseModel, ValidationError

from solution.chatbot.conditions import written
from solution.chatbot.passages import ADDRESS, PHONE
from solution.chatbot.search.finder import Found, Outcome
from solution.chatbot.search.terms import content_stems
from solution.errors import InputError
from solution.files.text import read_text
from solution.methods.encoder import Encoder
from solution.notices import say_once
from solution.runs.scorecard import Table

_ALIKE_WITHIN = 0.35  # the mean cosine distance within a group
_MOST_GROUPED = 5000  # the commonest; grouping takes the square of this in memory
_WORDINGS_SHOWN = 5
_REASONS = {
    "no_match": "not sold",
    "sold_out": "sold out",
    "none_within_limits": "outside the limits",
    "no_more": "no others",
}


class LoggedSearch(BaseModel):
    format: Literal[1] = 1
    day: date  # a time of day could be matched with a web server's log
    search: str
    limits: str
    outcome: Outcome


class SearchLog:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        try:
            with path.open("a+b") as file:
                file.seek(0)
                first = file.readline(10_000)
        except OSError as error:
            raise InputError(f"--log {path}: cannot be written: {error.strerror}") from None
        if first and not _entry(first):
            raise InputError(f"--log {path}: holds something other than a log; name a new file")

    def add(self, words: str, found: Found) -> None:
        search, limits = (_anonymous(text) for text in (words, written("", found.limits)))
        entry = LoggedSearch(day=date.today(), search=search, limits=limits, outcome=found.outcome)
        try:
            with self._lock, self._path.open("ab") as file:
                file.write(orjson.dumps(entry.model_dump(), option=orjson.OPT_APPEND_NEWLINE))
        except OSError as error:  # the shopper still gets an answer
            say_once(f"--log {self._path}: cannot be written: {error.strerror}")


def read_log(path: Path) -> list[LoggedSearch]:
    lines = [line for line in read_text(path).splitlines() if line.strip()]
    entries = [entry for line in lines if (entry := _entry(line))]
    if lines and not entries:
        raise InputError(f"{path}: is not a log that this release's --log wrote")
    if len(entries) < len(lines):
        say_once(f"{path}: {len(lines) - len(entries):,} damaged lines are left out")
    return entries


def unmet_demand(entries: Sequence[LoggedSearch], encoder: Encoder | None) -> Table:
    unmet = [entry for entry in entries if entry.outcome in _REASONS and entry.search]
    counts = Counter(entry.search.lower() for entry in unmet)
    group_of = _groups([words for words, _ in counts.most_common()], encoder)
    groups: dict[object, list[LoggedSearch]] = {}
    for entry in unmet:
        groups.setdefault(group_of[entry.search.lower()], []).append(entry)
    rows = []
    for group in sorted(groups.values(), key=len, reverse=True):
        first, *others = _commonest([entry.search.lower() for entry in group])
        reasons = _commonest([_REASONS[entry.outcome] for entry in group])
        limits = _commonest([entry.limits for entry in group if entry.limits])
        last = max(entry.day for entry in group).isoformat()
        rows.append([first, len(group), *map(" | ".join, (reasons, others, limits)), last])
    headings = ("asked for", "times", "why not", "also as", "limits", "last asked")
    return Table(f"{len(unmet):,} of {len(entries):,} searches found nothing", headings, rows)


def _groups(searches: list[str], encoder: Encoder | None) -> dict[str, object]:
    groups: dict[str, object] = {words: frozenset(content_stems(words)) for words in searches}
    if encoder and len(searches) > 1:
        from sklearn.cluster import AgglomerativeClustering

        clustering = AgglomerativeClustering(
            None, metric="cosine", linkage="average", distance_threshold=_ALIKE_WITHIN
        )
        labels = clustering.fit_predict(encoder.embed(searches[:_MOST_GROUPED]))
        groups.update(zip(searches, labels.tolist(), strict=False))
    return groups


def _commonest(texts: list[str]) -> list[str]:
    return [text for text, _ in Counter(texts).most_common(_WORDINGS_SHOWN)]


def _anonymous(text: str) -> str:
    words = PHONE.sub(" ", ADDRESS.sub(" ", text)).split()
    return " ".join(
        w for w in words if "@" not in w and w.count(".") < 2 and not (w.isdigit() and len(w) > 4)
    )


def _entry(line: str | bytes) -> LoggedSearch | None:
    try:
        return LoggedSearch.model_validate_json(line)
    except ValidationError:
        return None
