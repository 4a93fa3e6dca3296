"""Conversations in plain text: ParlAI's, Douban's, .conv, one on each line, or between blank lines."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from solution.errors import InputError
from solution.files.conversations.conversation import Conversation
from solution.files.conversations.parlai import is_parlai, read_parlai
from solution.files.records import Record
from solution.files.tables import column_name
from solution.files.tables.delimited import read_rows, split_cells
from solution.files.text import MAX_SAMPLE_CHARACTERS, leading_lines, numbered_lines, too_large
from solution.notices import say_once

_LABELS = {"0": 0, "0.0": 0, "1": 1, "1.0": 1}
_CONV_TAG = re.compile(r"E$|M(?:\s|$)")
_SLASHED_CHARACTERS = re.compile(r"(?=.*[\u4e00-\u9fff]).(?:/.)+")
_COLUMN = re.compile(
    r"(?:label|context|turn|utterance|query|post|question|reply|response|answer|candidate)_?\d*"
)


def read_text_conversations(path: Path, encoding: str | None) -> Iterator[Record]:
    lines = [line.strip() for line in leading_lines(path, encoding) if line.strip()]
    if is_parlai(lines):
        return read_parlai(path, encoding)
    if "E" in lines and 2 * sum(bool(_CONV_TAG.match(line)) for line in lines) > len(lines):
        return _tagged(path, encoding)
    rows = [split_cells(line, "\t") for line in lines]
    if 2 * sum(len(row) > 2 and row[0].strip() in _LABELS for row in rows) > len(rows):
        return _true_replies(path, encoding)
    if 2 * sum(len(row) > 1 for row in rows) > len(rows) and not _names_speakers(rows):
        return _one_on_each_line(path, encoding)
    if len(lines) > 1 and all(map(_has_columns, lines)):
        fix = "give a dialogue on each line, its turns separated by tabs"
        if path.suffix.lower() in (".csv", ".tsv"):
            raise InputError(f"{path}: has columns separated by commas or semicolons; {fix}")
        say_once(f"{path} is read as an utterance on each line; if it has columns, {fix}")
    return _parted_by_blank_lines(path, encoding)


def read_labelled_lines(path: Path, encoding: str | None) -> Iterator[Record]:
    """Lines of `label TAB turns TAB candidate`, as (0 or 1, the turns, the candidate)."""
    for row in _tabbed_rows(path, encoding):
        label, *texts = row.value
        if len(texts) < 2 or label not in _LABELS:
            raise row.error("should be 0 or 1, the turns and a candidate, separated by tabs")
        yield replace(row, value=(_LABELS[label], texts[:-1], texts[-1]))


def _true_replies(path: Path, encoding: str | None) -> Iterator[Record]:
    say_once(f"{path} is read as label, turns and candidate; only lines labelled 1 are used")
    for row in read_labelled_lines(path, encoding):
        label, turns, reply = row.value
        if label:
            texts = [text for text in (*turns, reply) if text]
            yield replace(row, value=Conversation.alternating(texts, last_only=True))


def _one_on_each_line(path: Path, encoding: str | None) -> Iterator[Record]:
    say_once(f"{path} is read as a dialogue on each line, its turns separated by tabs")
    for row in _tabbed_rows(path, encoding):
        if len(row.value) == 1:
            say_once(f"{path} has lines with no tab, which are read as dialogues of one turn")
        yield replace(row, value=Conversation.alternating([text for text in row.value if text]))


def _parted_by_blank_lines(path: Path, encoding: str | None) -> Iterator[Record]:
    texts: list[str] = []
    start = size = 0
    for number, line in numbered_lines(path, encoding):
        if line.strip():
            start, size = (start, size + len(line)) if texts else (number, len(line))
            if size > MAX_SAMPLE_CHARACTERS:
                raise too_large(f"{path}, line {start}")
            texts.append(line.strip())
        elif texts:
            yield Record(Conversation.alternating(texts), path, start)
            texts = []
    if texts:
        yield Record(Conversation.alternating(texts), path, start)


def _tagged(path: Path, encoding: str | None) -> Iterator[Record]:
    """The .conv format: a line `E` between dialogues, and `M` before each utterance."""
    texts: list[str] = []
    start = size = 0
    for number, line in chain(numbered_lines(path, encoding), [(0, "E")]):
        line = line.strip()
        if line and not _CONV_TAG.match(line):
            raise InputError(
                f"{path}, line {number}: in a .conv file a line is E, or starts with M"
            )
        if line == "E" and texts:
            yield Record(Conversation.alternating(texts), path, start)
            texts = []
        elif text := line[1:].strip():
            start, size = (start, size + len(text)) if texts else (number, len(text))
            if size > MAX_SAMPLE_CHARACTERS:
                raise too_large(f"{path}, line {start}")
            texts.append(text[::2] if _SLASHED_CHARACTERS.fullmatch(text) else text)


def _tabbed_rows(path: Path, encoding: str | None) -> Iterator[Record]:
    for count, row in enumerate(read_rows(path, "\t", encoding)):
        cells = [cell.strip() for cell in row.value]
        if count or not _is_header(cells):
            yield Record(cells, path, row.line)


def _is_header(cells: list[str]) -> bool:
    names = list(map(column_name, cells))
    return names[0] == "label" or all(map(_COLUMN.fullmatch, names))


def _names_speakers(rows: list[list[str]]) -> bool:
    """`speaker TAB utterance` has a tab on every line too."""
    openers = {row[0] for row in rows}
    return len(rows) > 3 and len(openers) == 2 and all(len(row) == 2 for row in rows)


def _has_columns(line: str) -> bool:
    return any(len(split_cells(line, delimiter)) > 1 for delimiter in ",;")
