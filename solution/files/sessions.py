"""Chat sessions as NLPCC 2018 gives them: an utterance a line, parted by blank lines."""

from collections.abc import Iterator
from pathlib import Path

from solution.errors import InputError
from solution.files.records import Record
from solution.files.text import MAX_SAMPLE_CHARACTERS, looks_like_json, numbered_lines, too_large


def read_sessions(path: Path) -> Iterator[Record]:
    """Stream records whose value is a list of utterances."""
    if looks_like_json(path):
        raise InputError(
            f"{path}: is empty or JSON; give an utterance a line, with a blank line between sessions"
        )
    session: list[str] = []
    start = size = 0
    for number, line in numbered_lines(path):
        if line.strip():
            start, size = (start, size + len(line)) if session else (number, len(line))
            if size > MAX_SAMPLE_CHARACTERS:
                raise too_large(f"{path}, line {start}")
            session.append(line.strip())
        elif session:
            yield Record(session, path, start)
            session = []
    if session:
        yield Record(session, path, start)
