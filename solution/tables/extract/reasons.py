"""For the report: why a row's cells are not what the model first named, or were never asked."""

from collections.abc import Iterable, Iterator
from typing import Any

from solution.runs.family import Prediction
from solution.tables.extract.extractor import NOT_IN_TEXT
from solution.tables.extract.values import NOT_IN_LIST, UNCONVERTED

_FAULTS = {
    NOT_IN_LIST: "is not one of the field's values",
    UNCONVERTED: "could not be converted to the field's unit",
}


def reasons_for(asked: Any, prediction: Prediction, wrong: Iterable[str]) -> Iterator[str]:
    """`asked` is the row's question, and `wrong` names its wrong cells."""
    faults = " or ".join(words for mark, words in _FAULTS.items() if mark in prediction.marks)
    endings = {"doubted": "the model rejected it on its second look", "left_out": f"it {faults}"}
    for detail, ending in endings.items():
        if isinstance(dropped := prediction.details.get(detail), dict):
            yield from (f"{n}: “{value}” was found, but {ending}" for n, value in dropped.items())
    if NOT_IN_TEXT in prediction.marks:
        yield "A value that the model named is not in the text, and was left out"
    for name in (name for name in wrong if name not in asked.fields):
        is_kept = name in dict(asked.kept)
        yield f"{name}: {'your own value was kept' if is_kept else 'not looked for in this row'}"
