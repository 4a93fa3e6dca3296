"""The one reader of conversations, for a file of any shape or a folder of such files."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from solution.errors import InputError
from solution.files.conversations.conversation import Conversation
from solution.files.conversations.from_json import as_conversation
from solution.files.conversations.from_text import read_text_conversations
from solution.files.records import Record, read_splits
from solution.files.text import looks_like_json
from solution.notices import say_once

FromJson = Callable[[Record], Iterable[Conversation]]

_TRAIN = "train"
_SUFFIXES = (".txt", ".tsv", ".json", ".jsonl", ".conv")
_NOT_DATA = (".", "__macosx", "readme", "license", "licence")
_MOST_REMEMBERED = 2_000_000  # dialogues, at some 70 bytes each


def read_conversations(path: Path, encoding: str | None = None) -> Iterator[Record]:
    """Stream records whose value is a `Conversation`. A file with none is an error."""
    return _read_file(path, encoding, None, only_train=False)


def read_corpus(
    path: Path, encoding: str | None = None, from_json: FromJson | None = None
) -> Iterator[Conversation]:
    """Conversations to learn from: where there are splits, only the training one.

    ParlAI's folders hold each dialogue in several files, so what an earlier file had is skipped.
    `from_json` is for a family that knows more shapes of record.
    """
    files = _corpus_files(path) if path.is_dir() else [path]
    earlier: set[int] = set()
    for file in files:
        found: set[int] = set()
        for record in _read_file(file, encoding, from_json, only_train=True):
            key = hash(tuple(record.value.texts))
            if key in earlier:
                say_once(f"{path} holds some dialogues in several files; each is read once")
                continue
            if file != files[-1] and len(earlier) + len(found) < _MOST_REMEMBERED:
                found.add(key)
            yield record.value
        earlier |= found


def _corpus_files(folder: Path) -> list[Path]:
    names = [
        path.relative_to(folder)
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in _SUFFIXES and path.is_file()
    ]
    names = [n for n in names if not any(part.lower().startswith(_NOT_DATA) for part in n.parts)]
    if not names:
        raise InputError(f"{folder}: has no {', '.join(_SUFFIXES)} file; give a file instead")
    training = [name for name in names if _TRAIN in str(name).lower()] or names
    if len(training) < len(names):
        say_once(f"of {folder}, only the files with 'train' in their names are read")
    return [folder / name for name in training]


def _read_file(
    path: Path, encoding: str | None, from_json: FromJson | None, *, only_train: bool
) -> Iterator[Record]:
    if looks_like_json(path, encoding):
        read = _training_records if only_train else read_json_records
        records: Iterator[Record] = (
            Record(conversation, path, record.line)
            for record in read(path, encoding)
            for conversation in (from_json(record) if from_json else [as_conversation(record)])
        )
    else:
        records = read_text_conversations(path, encoding)
    count = 0
    for record in records:
        if record.value.texts:
            count += 1
            yield record
        else:
            say_once(f"{path} holds conversations with no text, which are left out")
    if not count:
        raise InputError(f"{path}: holds no conversation; add one")


def read_json_records(path: Path, encoding: str | None) -> Iterator[Record]:
    """A record for each conversation, as it stands in the file."""
    splits = set()
    for split, record in read_splits(path, encoding, lists=1):
        splits.add(split)
        yield record
    if len(splits) > 1:
        say_once(f"{path} holds several splits, and all of them are read")


def _training_records(path: Path, encoding: str | None) -> Iterator[Record]:
    splits = set()
    for split, record in read_splits(path, encoding, lists=1):
        splits.add(split)
        if split in (None, _TRAIN):
            yield record
    if not splits & {None, _TRAIN}:
        yield from read_json_records(path, encoding)
    elif splits - {None, _TRAIN}:
        say_once(f"of {path}, only the split 'train' is read")
