"""Posts, labelled pairs, and labelled sentences."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from solution.emotion.labels import NAMES, Emotion
from solution.errors import InputError
from solution.files.records import Record, read_records
from solution.files.tables import column_name
from solution.files.tables.delimited import read_rows, split_cells
from solution.files.text import leading_lines, leading_text, looks_like_json, numbered_lines
from solution.methods.chinese import is_chinese_reply, session_pairs, unspaced
from solution.methods.corpus import Pair
from solution.notices import say_once

_DELIMITERS = "\t;,|"
_LABEL_COLUMNS = ("label", "emotion")
_TEXT_COLUMNS = ("text", "sentence", "content", "review", "reply", "response", "post")
_LABEL = rf"(?:\d(?:\.0)?|{'|'.join(NAMES)})"
_LABEL_CELL = re.compile(rf"\W*+{_LABEL}\W*+", re.I)
_TEXT = r'"(?:[^"\\]|\\.)*+"'
_POST = rf"\[\s*+{_TEXT}[^\]]*+\]\s*+"
# An array of pairs, or a line with a post's list of replies, or two lines with a pair each.
_PAIRS = re.compile(rf"\s*+\[\s*+(?:\[\s*+\[|{_POST},\s*+(?:\[\s*+\[|{_POST}\]\s*+\[))")
_LABELLED = re.compile(
    rf'\s*+\[\s*+\[\s*+(?:{_TEXT}\s*+,\s*+"?{_LABEL}"?\s*+[,\]]|\{{\s*+"(?:post|label)")', re.I
)


class Post(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    post: str
    label: Emotion | None = None

    @field_validator("post")
    @classmethod
    def _not_blank(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("should hold the text")
        return text

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        # ECM's data has a second-best label after the first.
        if len(value) > 3 or (len(value) == 3 and not isinstance(value[2], int)):
            raise ValueError("a post should be [text, label]; put each in a list of its own")
        return dict(zip(cls.model_fields, value, strict=False))


def read_posts(path: Path, encoding: str | None = None) -> list[Post]:
    """From NLPCC's JSON, or a text on each line with or without its label."""
    is_json = looks_like_json(path, encoding)
    records = read_records(path, encoding, lists=1) if is_json else _lines(path, encoding)
    posts = [record.parse(Post) for record in records]
    if not posts:
        raise InputError(f"{path}: holds no texts; give a text on each line")
    return posts


def is_pairs_file(path: Path, encoding: str | None = None) -> bool:
    return _PAIRS.match(leading_text(path, encoding)) is not None


def read_pairs(path: Path, encoding: str | None = None) -> Iterator[tuple[Post, Post]]:
    """A pair for each reply: ECM's data gives a post several."""
    for record in read_records(path, encoding, lists=2):
        if not isinstance(record.value, list) or len(record.value) != 2:
            raise record.error(
                "should be [[post, label], [reply, label]], or have a list of such replies"
            )
        post, replies = record.value
        has_several = isinstance(replies, list) and all(isinstance(r, list) for r in replies)
        for reply in replies if has_several else [replies]:
            # Real corpora hold a few empty texts, which are no reason to refuse a million pairs.
            if _is_empty(post) or _is_empty(reply):
                say_once(f"{path} holds pairs with an empty text, which are left out")
            else:
                first, second = (Record(part, path, record.line) for part in (post, reply))
                yield first.parse(Post), second.parse(Post)


def read_texts(path: Path, encoding: str | None = None) -> Iterator[Post]:
    """Every text of a file of any of the three kinds."""
    if is_pairs_file(path, encoding):
        return (post for pair in read_pairs(path, encoding) for post in pair)
    return iter(read_posts(path, encoding))


def corpus_pairs(path: Path, encoding: str | None = None) -> Iterator[Pair]:
    """From a pairs file, or from conversations, which have no labels."""
    opening = "" if path.is_dir() else leading_text(path, encoding)
    if not _PAIRS.match(opening) and not _LABELLED.match(opening):
        return session_pairs(path, encoding)
    pairs = (
        Pair(unspaced(post.post), unspaced(reply.post), reply.label)
        for post, reply in read_pairs(path, encoding)
    )
    return (pair for pair in pairs if is_chinese_reply(pair.reply))


def _is_empty(post: Any) -> bool:
    return isinstance(post, list) and bool(post) and not str(post[0]).strip()


def _lines(path: Path, encoding: str | None) -> Iterator[Record]:
    opening = leading_lines(path, encoding)
    for delimiter in _DELIMITERS:
        rows = [split_cells(line.rstrip(f" {delimiter}"), delimiter) for line in opening]
        header = next((at for at, row in enumerate(rows, 1) if _is_header(row)), 0)
        names = list(map(column_name, rows[header - 1])) if header else []
        label_at = next((at for at, name in enumerate(names) if name in _LABEL_COLUMNS), -1)
        body = [row for row in rows[header:] if row != [""]]
        if set(names) & set(_TEXT_COLUMNS) or _has_labels(body, label_at, delimiter):
            labelled = read_rows(path, delimiter, encoding, fewest_cells=len(names) or 2)
            return (_labelled(row, names, delimiter) for row in labelled if row.line > header)
    if any("\t" in line.strip() for line in opening):
        say_once(f"{path} has tabs but no labels of 0 to 5, so each whole line is read as a text")
    lines = numbered_lines(path, encoding)
    return (Record([line.strip()], path, number) for number, line in lines if line.strip())


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and any(column_name(cell) in _LABEL_COLUMNS for cell in cells)


def _has_labels(rows: list[list[str]], label_at: int, delimiter: str) -> bool:
    """A post may end in ",5" by chance, but most of a file's posts do not."""
    labelled = sum(
        any(map(_LABEL_CELL.fullmatch, (row[-1], row[min(label_at, len(row) - 1)])))
        for row in rows
        if len(row) > 1
    )
    return labelled > 0 if delimiter == "\t" or label_at >= 0 else 2 * labelled > len(rows)


def _labelled(row: Record, names: list[str], delimiter: str) -> Record:
    """The label is in the column of that name or else last, and the text likewise before it."""
    cells = row.value
    label_at = next((at for at, name in enumerate(names) if name in _LABEL_COLUMNS), -1)
    if len(cells) < max(2, label_at + 1):
        raise row.error("has no label, though other lines do; add one or remove the line")
    if len(names) > 2:
        if len(cells) > len(names):
            raise row.error(f"more cells than columns; quote text that holds {delimiter!r}")
        text_at = next((names.index(n) for n in _TEXT_COLUMNS if n in names), (label_at or 2) - 1)
        text, label = "".join(cells[text_at : text_at + 1]), cells[label_at]
    elif label_at == 0:
        text, label = delimiter.join(cells[1:]), cells[0]
    else:
        text, label = cells[-2] if delimiter == "\t" else delimiter.join(cells[:-1]), cells[-1]
    return replace(row, value=[text.strip(), label.strip(' "')])
