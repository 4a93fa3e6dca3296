"""Replies to be read with no sign of which method wrote them, and the reader's labels."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

_INSTRUCTION = """\
A reply is acceptable if it is fluent, answers what was said, and keeps to the persona or the emotion.
For each, add a line to {labels}: its id, a space, and 1 if it is acceptable or 0 if not.
"""


def reply_id(context: str, reply: str) -> str:
    return hashlib.sha256(f"{context}\n{reply}".encode()).hexdigest()[:7]


def read_labels(path: Path) -> dict[str, int]:
    lines = path.read_text().splitlines() if path.exists() else []
    return {name: {"0": 0, "1": 1}[label] for name, label in filter(None, map(str.split, lines))}


def write_unlabelled(path: Path, labels: Path, replies: Iterable[tuple[str, str]]) -> int:
    """Each context once, with its distinct replies shuffled by their ids. Returns their number."""
    known = read_labels(labels)
    unread: dict[str, set[str]] = defaultdict(set)
    for context, reply in replies:
        if (name := reply_id(context, reply)) not in known:
            unread[context].add(f"  [{name}] {reply}")
    parts = ["\n".join([context, *sorted(lines)]) for context, lines in unread.items()]
    path.write_text("\n\n".join([_INSTRUCTION.format(labels=labels), *parts]) + "\n")
    return sum(map(len, unread.values()))
