"""ParlAI's text, as ConvAI2 has it: numbered lines of persona, then of `message TAB reply`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from solution.errors import InputError
from solution.files.conversations.conversation import Conversation
from solution.files.records import Record
from solution.files.text import MAX_SAMPLE_CHARACTERS, numbered_lines, too_large

_LINE = re.compile(r"\s*+(\d{1,9})\s(.*)")
_PERSONA = re.compile(r"(your|partner's)\spersona:(.*)")
_SILENCE = "__SILENCE__"


def is_parlai(opening: Sequence[str]) -> bool:
    """By its first lines. A chat line may open with a number too."""
    lines = [line.strip() for line in opening if line.strip()]
    numbered = [found for line in lines if (found := _LINE.match(line))]
    if any(_PERSONA.match(found[2]) for found in numbered):
        return True
    if not lines or len(numbered) < len(lines):
        return False
    steps = [int(found[1]) for found in numbered]
    is_labelled = lines[0][numbered[0].end(1)] == "\t"
    return steps[:3] == [1, 2, 3] or ("\t" in numbered[0][2] and not is_labelled)


def read_parlai(path: Path, encoding: str | None) -> Iterator[Record]:
    lines: list[tuple[int, str]] = []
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


def _conversation(path: Path, lines: list[tuple[int, str]]) -> Iterator[Record]:
    personas: dict[str, list[str]] = {"your": [], "partner's": []}
    texts, speakers = [], []
    for number, line in lines:
        if statement := _PERSONA.match(line):
            personas[statement[1]].append(statement[2].strip())
            continue
        heard, tab, reply = line.partition("\t")
        if not tab and number != lines[-1][0]:
            raise InputError(
                f"{path}, line {number}: has no tab; a turn of ParlAI text is a number, the "
                "partner's message, a tab and the reply"
            )
        if heard.strip() != _SILENCE:
            texts.append(heard.strip())
            speakers.append("A")
        if reply.strip():
            texts.append(reply.strip())
            speakers.append("B")
    if texts:
        conversation = Conversation(
            texts, "".join(speakers), personas["your"], personas["partner's"]
        )
        yield Record(conversation, path, lines[0][0])
