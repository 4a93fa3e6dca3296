"""Tables of `question`, its options and `answer`, as ShopBench rows."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from string import ascii_lowercase

from solution.files.lists import list_literal
from solution.files.records import Record
from solution.files.tables import TableFile
from solution.notices import say_once
from solution.shop.question import Kind

_LIST_COLUMNS = ("choices", "options")
_OPTION_COLUMN = re.compile(r"(?:(?:option|choice|opt|op|answer)_?)?([a-z]|\d{1,2})")
_NUMBER = re.compile(r"(\d{1,9})(?:\.0*)?")
_LETTER = re.compile(r"\(?([a-z])[.)]?", re.I)
_RATING = re.compile(r"\brat(?:e|ing)|\bstar|review", re.I)
_OWN_OPTIONS = re.compile(r"(?<!\S)\(?[1Bb][.):]\s")


@dataclass(frozen=True, slots=True)
class _Row:
    record: Record
    options: list[str]
    answer: str


def option_columns(columns: Sequence[str]) -> list[str]:
    """The column that lists the options, or those that hold one each, such as A to D."""
    if listed := [name for name in columns if name in _LIST_COLUMNS]:
        return listed[:1]
    labels = {found[1]: name for name in columns if (found := _OPTION_COLUMN.fullmatch(name))}
    for order in (ascii_lowercase, map(str, count(0)), map(str, count(1))):
        if len(run := list(takewhile(labels.__contains__, order))) > 1:
            return [labels[label] for label in run]
    return []


def read_choice_table(table: TableFile) -> Iterator[Record]:
    columns = option_columns(table.columns)
    rows = [_row(record, columns) for record in table.records()]
    answered = [row for row in rows if row.options and row.answer]
    place_of = _reading_of(answered)
    if answered and len(columns) > 1 and place_of is _by_number:
        say_once(f"{table.path}: 'answer' counts from 0, so 0 is the column '{columns[0]}'")
    for row in rows:
        listing = "".join(f"{label}. {option}\n" for label, option in enumerate(row.options))
        value = {
            "input_field": f"{row.record.value['question'].strip()}\n{listing}Answer: ",
            "output_field": place_of(row) if row.options and row.answer else row.answer or None,
            "task_type": Kind.CHOICE,
        }
        yield replace(row.record, value=value)


def _row(record: Record, columns: list[str]) -> _Row:
    question = record.value["question"]
    if not question.strip():
        raise record.error("column 'question' is empty; fill it in or remove the row")
    cells = [record.value[name].strip() for name in columns]
    while cells and not cells[-1]:
        cells.pop()
    if "" in cells:
        raise record.error(f"column '{columns[cells.index('')]}' is empty, but a later one is not")
    options = list_literal(cells[0]) if cells and len(columns) == 1 else cells
    if not isinstance(options, list):
        raise record.error(
            f"column '{columns[0]}' should be a whole list such as ['a', 'b'], but is {options[:60]!r}"
        )
    if not options and not _needs_no_options(record):
        raise record.error(
            "column 'choices' is empty, and this is no rating; fill it in, give the options in "
            "columns A, B and so on, or remove the row"
        )
    return _Row(record, list(map(str, options)), record.value.get("answer", "").strip())


def _needs_no_options(record: Record) -> bool:
    """A number may hint at a scale, but not beside other columns, which may be the options."""
    question = record.value["question"]
    others = [
        cell for name, cell in record.value.items() if cell and name not in ("question", "answer")
    ]
    return bool(
        _RATING.search(question)
        or _OWN_OPTIONS.search(question)
        or (len(others) < 2 and re.search(r"\d", question))
    )


def _reading_of(rows: list[_Row]) -> Callable[[_Row], int | None]:
    """One reading for the whole column, because "2" may be an option's number or its text."""
    readings = (_by_number, _by_letter, _by_text)
    misfits = {read: [row for row in rows if read(row) is None] for read in readings}
    best = min(readings, key=lambda read: len(misfits[read]))
    for row in misfits[best]:
        raise row.record.error(
            f"column 'answer' is {row.answer[:60]!r}; give in every row the option's number (here 0 "
            f"to {len(row.options) - 1}), or in every row its letter, or its text"
        )
    return best


def _by_number(row: _Row) -> int | None:
    found = _NUMBER.fullmatch(row.answer)
    return int(found[1]) if found and int(found[1]) < len(row.options) else None


def _by_letter(row: _Row) -> int | None:
    found = _LETTER.fullmatch(row.answer)
    place = ord(found[1].lower()[0]) - ord("a") if found else None
    return place if place is not None and place < len(row.options) else None


def _by_text(row: _Row) -> int | None:
    texts = [option.strip().lower() for option in row.options]
    return texts.index(row.answer.lower()) if row.answer.lower() in texts else None
