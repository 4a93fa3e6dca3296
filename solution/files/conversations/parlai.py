"""ParlAI's two text formats: ConvAI2's numbered lines, and lines of `text:… TAB labels:…`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from solution.errors import InputError
from solution.files.conversations.conversation import Conversation
from solution.files.records import Record
from solution.files.text import MAX_SAMPLE_CHARACTERS, leading_lines, numbered_lines, too_large

_LINE = re.compile(r"\s*+(\d{1,9})\s(.*)")
_PERSONA = re.compile(r"(your|partner's)\spersona:(.*)", re.I)
_REPLY_FIELDS = ("labels", "eval_labels")

_Line = tuple[int, str]  # its number in the file, and a statement or `message TAB reply`


def is_parlai(leading: Sequence[str]) -> bool:
    """By its first lines. A chat line may open with a number too."""
    lines = [line.strip() for line in leading if line.strip()]
    if _has_named_fields(lines):
        return True
    numbered = [found for line in lines if (found := _LINE.match(line))]
    if any(_PERSONA.match(found[2]) for found in numbered):
        return True
    if not lines or len(numbered) < len(lines):
        return False
    steps = [int(found[1]) for found in numbered]
    is_labelled = lines[0][numbered[0].end(1)] == "\t"
    return steps[:3] == [1, 2, 3] or ("\t" in numbered[0][2] and not is_labelled)


def read_parlai(path: Path, encoding: str | None) -> Iterator[Record]:
    read = _named if _has_named_fields(leading_lines(path, encoding)) else _numbered
    return read(path, encoding)


def _has_named_fields(lines: Sequence[str]) -> bool:
    has_text = ["text" in _fields(line) for line in lines if line.strip()]
    return (bool(has_text) and all(has_text)) or any(
        "text" in fields and fields.keys() & {*_REPLY_FIELDS, "episode_done"}
        for fields in map(_fields, lines)
    )


def _fields(line: str) -> dict[str, str]:
    cells = (cell.partition(":") for cell in line.split("\t"))
    return {name.strip(): value for name, colon, value in cells if colon}


def _named(path: Path, encoding: str | None) -> Iterator[Record]:
    lines: list[_Line] = []
    size = 0
    for number, line in numbered_lines(path, encoding):
        if not line.strip():
            continue
        fields = _fields(line)
        labels = next((fields[name] for name in _REPLY_FIELDS if name in fields), None)
        if "text" not in fields and labels is None:
            raise InputError(f"{path}, line {number}: has no field text: or labels:; add one")
        if len(fields) == 1 and any(f" {name}:" in line for name in _REPLY_FIELDS):
            raise InputError(f"{path}, line {number}: has spaces between its fields; use tabs")
        parts = _unescaped(fields.get("text", "")).split("\n")
        heard = " ".join(part for part in parts if not _PERSONA.match(part))
        reply = _unescaped((labels or "").partition("|")[0]).replace("\n", " ")
        lines += [(number, part) for part in parts if _PERSONA.match(part)]
        lines.append((number, f"{heard}\t{reply}"))
        size += sum(map(len, parts)) + len(reply) + 1
        if size > MAX_SAMPLE_CHARACTERS:
            raise too_large(f"{path}, line {lines[0][0]}")
        if fields.get("episode_done", "").strip().lower() in ("true", "1"):
            yield from _conversation(path, lines)
            lines, size = [], 0
    yield from _conversation(path, lines)


def _unescaped(value: str) -> str:
    return value.replace("\\t", " ").replace("\\n", "\n").replace("__PIPE__", "|")


def _numbered(path: Path, encoding: str | None) -> Iterator[Record]:
    lines: list[_Line] = []
    last_step = size = 0
    for number, line in numbered_lines(path, encoding):
        if not line.strip():
            continue
        found = _LINE.match(line)
        if found is None:
            raise InputError(f"{path}, line {number}: ParlAI text should start with a number")
        if int(found[1]) <= last_step and lines:
            yield from _conversation(path, lines)
            lines, size = [], 0
        last_step = int(found[1])
        # What follows the reply is a reward, and candidates that are twenty times its length.
        lines.append((number, "\t".join(found[2].split("\t", 2)[:2])))
        size += len(lines[-1][1]) + 1
        if size > MAX_SAMPLE_CHARACTERS:
            raise too_large(f"{path}, line {lines[0][0]}")
    yield from _conversation(path, lines)


def _conversation(path: Path, lines: list[_Line]) -> Iterator[Record]:
    personas: dict[str, list[str]] = {"your": [], "partner's": []}
    turns: list[tuple[str, str]] = []
    for number, line in lines:
        if statement := _PERSONA.match(line):
            personas[statement[1].lower()].append(statement[2].strip())
            continue
        heard, tab, reply = line.partition("\t")
        if not tab and number != lines[-1][0]:
            raise InputError(
                f"{path}, line {number}: has no tab; a turn of ParlAI text is a number, the "
                "partner's message, a tab and the reply"
            )
        turns += [("A", heard), ("B", reply)]
    conversation = Conversation.spoken(turns, personas["your"], personas["partner's"])
    if conversation.texts:
        yield Record(conversation, path, lines[0][0])
