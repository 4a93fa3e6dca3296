"""Tables of `question`, its options and `answer`, as ShopBench rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from string import ascii_lowercase
from typing import Any

from solution.files.lists import list_literal
from solution.files.records import Record
from solution.files.tables import column_name
from solution.notices import say_once
from solution.shop.question import Kind

_LIST_COLUMNS = ("choices", "options")
_ANSWER_COLUMNS = ("answer", "answerkey", "answer_key", "correct_answer", "answer_index")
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
    labels: list[str]  # the options' own, where the row gives them


def option_columns(columns: Sequence[str]) -> list[str]:
    """The column that lists the options, or those that hold one each, such as A to D."""
    if listed := [name for name in columns if name in _LIST_COLUMNS]:
        return listed[:1]
    labels = {found[1]: name for name in columns if (found := _OPTION_COLUMN.fullmatch(name))}
    for order in (ascii_lowercase, map(str, count(0)), map(str, count(1))):
        if len(run := list(takewhile(labels.__contains__, order))) > 1:
            return [labels[label] for label in run]
    return []


def is_choice_record(value: Any) -> bool:
    """Whether a JSON record is a row of such a table."""
    names = list(_flattened(value)) if isinstance(value, dict) else []
    return "question" in names and "input_field" not in names and bool(option_columns(names))


def read_choice_table(records: Iterable[Record]) -> Iterator[Record]:
    """The records are a table's rows, or JSON objects with the same fields."""
    named = list(map(_with_column_names, records))
    names = list(dict.fromkeys(name for row in named for name in row.value))
    columns = option_columns(names)
    if unread := [n for n in names if n not in ("", "id", "question", *columns, *_ANSWER_COLUMNS)]:
        say_once(
            f"{named[0].path}: not read: {', '.join(unread)[:200]}; the model sees 'question' and "
            "the options, and is scored against 'answer'"
        )
    rows = [_row(record, columns) for record in named]
    answered = [row for row in rows if row.options and row.answer]
    place_of = _reading_of(answered, is_from_one=len(columns) > 1 and columns[0].endswith("1"))
    if answered and len(columns) > 1 and place_of is _by_number:
        say_once(f"{named[0].path}: 'answer' counts from 0, so 0 is the column '{columns[0]}'")
    for row in rows:
        listing = "".join(f"{label}. {option}\n" for label, option in enumerate(row.options))
        value = {
            "input_field": f"{row.record.value['question'].strip()}\n{listing}Answer: ",
            "output_field": place_of(row) if row.options and row.answer else row.answer or None,
            "task_type": Kind.CHOICE,
        }
        yield replace(row.record, value=value)


def _with_column_names(record: Record) -> Record:
    if not isinstance(record.value, dict):
        raise record.error("should be a JSON object, as the first record is")
    return replace(record, value=_flattened(record.value))


def _flattened(fields: dict[str, Any]) -> dict[str, Any]:
    """ARC and its kin call the question a stem, and their downloads nest it with the choices."""
    cells = {column_name(name): cell for name, cell in fields.items()}
    if isinstance(nested := cells.get("question"), dict) and "stem" in nested:
        return cells | {"question": nested["stem"], "choices": nested.get("choices")}
    if "question_stem" in cells:
        cells.setdefault("question", cells.pop("question_stem"))
    return cells


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _row(record: Record, columns: list[str]) -> _Row:
    question = record.value.get("question") or ""
    if not isinstance(question, str):
        raise record.error(f"field 'question' should be text, but is {repr(question)[:60]}")
    if not question.strip():
        raise record.error("column 'question' is empty; fill it in or remove the row")
    cells = [_text(record.value.get(name)) for name in columns]
    while cells and not cells[-1]:
        cells.pop()
    if "" in cells:
        raise record.error(f"column '{columns[cells.index('')]}' is empty, but a later one is not")
    is_listed = cells and len(columns) == 1
    options, labels = _listed(record.value[columns[0]]) if is_listed else (cells, [])
    if not isinstance(options, list) or not all(isinstance(o, str | int | float) for o in options):
        raise record.error(
            f"column '{columns[0]}' should be a whole list such as ['a', 'b'], but is {cells[0][:60]!r}"
        )
    if not options and not _needs_no_options(record):
        raise record.error(
            "column 'choices' is empty, and this is no rating; fill it in, give the options in "
            "columns A, B and so on, or remove the row"
        )
    answer = next((record.value[name] for name in _ANSWER_COLUMNS if name in record.value), None)
    own_labels = list(map(_text, labels)) if isinstance(labels, list) else []
    return _Row(record, list(map(str, options)), _text(answer), own_labels[: len(options)])


def _listed(cell: Any) -> tuple[Any, Any]:
    """The options and their labels: as ARC has them on the hub, by label, or an object for each."""
    if isinstance(cell, dict):
        is_by_field = "text" in cell
        return (cell["text"], cell.get("label")) if is_by_field else ([*cell.values()], [*cell])
    if isinstance(cell, list) and all(isinstance(option, dict) for option in cell):
        return [option.get("text") for option in cell], [option.get("label") for option in cell]
    return list_literal(cell), []


def _needs_no_options(record: Record) -> bool:
    """A number may hint at a scale, but not beside other columns, which may be the options."""
    question = record.value["question"]
    others = [
        cell
        for name, cell in record.value.items()
        if cell and name not in ("question", *_ANSWER_COLUMNS)
    ]
    return bool(
        _RATING.search(question)
        or _OWN_OPTIONS.search(question)
        or (len(others) < 2 and re.search(r"\d", question))
    )


def _reading_of(rows: list[_Row], *, is_from_one: bool) -> Callable[[_Row], int | None]:
    """One reading for the whole column, because "2" may be an option's number or its text."""
    readings = (_by_label, _by_number, _by_letter, _by_text) + (_by_column,) * is_from_one
    misfits = {read: [row for row in rows if read(row) is None] for read in readings}
    best = min(readings, key=lambda read: len(misfits[read]))
    for row in misfits[best]:
        raise row.record.error(
            f"column 'answer' is {row.answer[:60]!r}; give in every row the option's number (here 0 "
            f"to {len(row.options) - 1}), or in every row its letter, or its text"
        )
    return best


def _by_label(row: _Row) -> int | None:
    return row.labels.index(row.answer) if row.answer in row.labels else None


def _by_number(row: _Row) -> int | None:
    found = _NUMBER.fullmatch(row.answer)
    return int(found[1]) if found and int(found[1]) < len(row.options) else None


def _by_column(row: _Row) -> int | None:
    """For columns such as `Option 1` to `Option 4`."""
    found = _NUMBER.fullmatch(row.answer)
    return int(found[1]) - 1 if found and 0 < int(found[1]) <= len(row.options) else None


def _by_letter(row: _Row) -> int | None:
    found = _LETTER.fullmatch(row.answer)
    place = ord(found[1].lower()[0]) - ord("a") if found else None
    return place if place is not None and place < len(row.options) else None


def _by_text(row: _Row) -> int | None:
    texts = [option.strip().lower() for option in row.options]
    return texts.index(row.answer.lower()) if row.answer.lower() in texts else None
