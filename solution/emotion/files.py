"""Posts, labelled pairs, and labelled sentences."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from solution.emotion.labels import NAMES, Emotion
from solution.errors import InputError
from solution.files.records import Record, read_records
from solution.files.text import looks_like_json, numbered_lines, open_text
from solution.methods.chinese import is_chinese_reply, session_pairs, unspaced
from solution.methods.corpus import Pair

_HEADER = re.compile(r"[\t;,]\W*(?:label|emotion)\W*$", re.I)
_OPENING_LINES = 40


class Post(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    post: str = Field(pattern=r"\S")
    label: Emotion | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        if isinstance(value, list) and len(value) > 2:
            raise ValueError("a post should be [text, label]; put each in a list of its own")
        return (
            dict(zip(cls.model_fields, value, strict=False)) if isinstance(value, list) else value
        )


def read_posts(path: Path) -> list[Post]:
    """From NLPCC's JSON, or a text on each line with or without TAB and its label."""
    if looks_like_json(path):
        return [record.parse(Post) for record in read_records(path, lists=1)]
    return list(_read_lines(path))


def is_pairs_file(path: Path) -> bool:
    with open_text(path) as stream:
        opening = stream.read(1 << 16)
    text = r'"(?:[^"\\]|\\.)*"'
    return bool(
        re.match(
            rf"\s*(?:\[\s*){{3}}|\s*(?:\[\s*){{2}}{text}[^\]]*\]\s*,\s*\[\s*{text}[^\]]*\]\s*\]\s*\[",
            opening,
        )
    )


def read_pairs(path: Path) -> Iterator[tuple[Post, Post]]:
    for record in read_records(path, lists=2):
        if not isinstance(record.value, list) or len(record.value) != 2:
            raise record.error("a pair should be [[post, label], [reply, label]]")
        # Real corpora hold a few empty texts, which are no reason to refuse a million pairs.
        if not any(
            isinstance(part, list) and part and not str(part[0]).strip() for part in record.value
        ):
            post, reply = (Record(part, path, record.line).parse(Post) for part in record.value)
            yield post, reply


def read_texts(path: Path) -> Iterator[Post]:
    """Every text of a file of any of the three kinds."""
    if is_pairs_file(path):
        return (post for pair in read_pairs(path) for post in pair)
    return iter(read_posts(path))


def corpus_pairs(path: Path) -> Iterator[Pair]:
    """From a pairs file, or from chat sessions, which have no labels."""
    if not looks_like_json(path):
        return session_pairs(path)
    pairs = (
        Pair(unspaced(post.post), unspaced(reply.post), reply.label)
        for post, reply in read_pairs(path)
    )
    return (pair for pair in pairs if is_chinese_reply(pair.reply))


def _read_lines(path: Path) -> Iterator[Post]:
    opening = [line for _, line in islice(numbered_lines(path), _OPENING_LINES)]
    header = next((at for at, line in enumerate(opening, 1) if _HEADER.search(line)), 0)
    delimiter = next((mark for mark in "\t;," if _parts_labels(mark, opening[header:])), None)
    header = header if delimiter else 0
    count = 0
    for number, line in islice(numbered_lines(path), header, None):
        if line.strip(f" \t\u3000{delimiter or ''}"):
            record = Record(_cells(line, delimiter) if delimiter else [line.strip()], path, number)
            if delimiter and len(record.value) < 2:
                raise record.error(
                    "has no label, though other lines do; add one or remove the line"
                )
            count += 1
            yield record.parse(Post)
    if not count:
        raise InputError(f"{path}: holds no texts; give a text on each line")


def _parts_labels(mark: str, lines: list[str]) -> bool:
    """A post may end in ",5" by chance, but most of a file's posts do not."""
    ending = re.compile(rf"{mark}\W*(?:\d(?:\.0)?|{'|'.join(NAMES)})\W*$", re.I)
    labelled = sum(bool(ending.search(line)) for line in lines)
    return (
        labelled > 0
        if mark == "\t"
        else 2 * labelled > sum(bool(line.strip(f" {mark}")) for line in lines)
    )


def _cells(line: str, delimiter: str) -> list[str]:
    """The last two cells. Sentences often open with a quotation, which is not a spreadsheet's quoting."""
    text, _, label = line.rstrip(f" {delimiter}").rpartition(delimiter)
    text = text.strip()
    if re.fullmatch(r'"(?:[^"]|"")*"', text):
        text = text[1:-1].replace('""', '"')
    elif delimiter == "\t":
        text = text.rpartition("\t")[2]
    return [text, label.strip(' "')] if text else [label]
