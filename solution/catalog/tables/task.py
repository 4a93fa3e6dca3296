"""What the table commands share: a row is a sample, and results.csv is the table with more columns."""

import random
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import BaseModel, Field, model_validator
from typing_extensions import TypeAliasType

from solution.engine.surrogates import texts_in
from solution.errors import InputError
from solution.files.sheets import Sheet, read_sheet
from solution.files.spreadsheet import results_csv
from solution.runs.family import Family, Prediction, Question
from solution.settings import MayChange, Settings

_MOST_EXAMPLES = 12
_EXAMPLE_CHARACTERS = 2400


class TableSettings(Settings):
    text: list[str] = Field([], description="The column to read. Repeatable.")
    truth: Annotated[str | None, MayChange] = Field(
        None,
        description="The column of true values to score by. Default: true_ and our column's name.",
    )
    examples: Path | None = Field(
        None, description="A table of the same columns, with true values, to show the model."
    )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        for name in ("text", "fields", "query", "to", "question"):
            if name in type(self).model_fields and not getattr(self, name):
                about = type(self).model_fields[name].description or ""
                raise ValueError(f"--{name} is needed: {about[:1].lower()}{about[1:]}")
        return self


Options = TypeVar("Options", bound=TableSettings)


class Row(BaseModel, Generic[Question]):
    cells: list[tuple[str, str]]
    asked: Question
    truth: Any = None


# Python sees no type variable inside a pydantic model, so this alias declares its own.
Answered = TypeAliasType(
    "Answered", Sequence[tuple[Row[Question], Prediction]], type_params=(Question,)
)


class TableTask(Family[Row[Question], Question, Options], Generic[Question, Options]):
    row_type: type[Row[Question]]

    @abstractmethod
    def questions(self, sheet: Sheet, settings: Options) -> list[Question]: ...

    @abstractmethod
    def truths(self, sheet: Sheet, settings: Options) -> Sequence[Any] | None:
        """One for each row, or None if the table has no true values."""

    @abstractmethod
    def columns(self, answered: Answered[Question]) -> Sequence[Mapping[str, Any]]:
        """What is added to each row."""

    def kinds_of(self, truth: Any) -> set[Any]:
        """What an example teaches, so that the few that are shown can differ."""
        return {bool(truth)}

    def read(self, path: Path, settings: Options) -> list[Row[Question]]:
        sheet = read_sheet(path, settings.text, settings.encoding)
        truths = self.truths(sheet, settings) or [None] * len(sheet.rows)
        return [
            self.row_type(
                cells=list(zip(sheet.header, cells, strict=True)), asked=asked, truth=truth
            )
            for cells, asked, truth in zip(
                sheet.rows, self.questions(sheet, settings), truths, strict=True
            )
        ]

    def question(self, sample: Row[Question]) -> Question:
        return sample.asked

    def check(self, settings: Options) -> None:
        self.examples(settings)

    def exports(self, answered: Answered[Question]) -> dict[str, bytes]:
        rows = zip(answered, self.columns(answered), strict=True)
        return {"results.csv": results_csv([(r.cells, ours, p.outcome) for (r, p), ours in rows])}

    def examples(self, settings: Options) -> list[Row[Question]]:
        """The same few for every row, so that the engine reads them once."""
        if settings.examples is None:
            return []
        rows = [row for row in self.read(settings.examples, settings) if row.truth is not None]
        if not rows:
            raise InputError(f"--examples {settings.examples}: has no true values; see --truth")
        random.Random(settings.seed).shuffle(rows)
        sizes = [sum(map(len, texts_in(row.asked))) + len(str(row.truth)) for row in rows]
        kinds = [self.kinds_of(row.truth) for row in rows]
        shown: Counter[Any] = Counter()
        chosen: list[int] = []
        while len(chosen) < _MOST_EXAMPLES:
            room = _EXAMPLE_CHARACTERS - sum(sizes[at] for at in chosen)
            fitting = [at for at, size in enumerate(sizes) if size <= room and at not in chosen]
            if not fitting:
                break
            chosen.append(min(fitting, key=lambda at: min(shown[kind] for kind in kinds[at])))
            shown.update(kinds[chosen[-1]])
        if not chosen:
            raise InputError(f"--examples {settings.examples}: every row is too long to show")
        return [rows[at] for at in chosen]


def texts_of(sheet: Sheet, settings: TableSettings) -> list[tuple[str, ...]]:
    return list(zip(*map(sheet.column, settings.text), strict=True))


def joined_texts(sheet: Sheet, settings: TableSettings) -> list[str]:
    return ["\n".join(filter(None, texts)) for texts in texts_of(sheet, settings)]


def true_column(sheet: Sheet, given: str | None, *usual: str) -> list[str] | None:
    name = given or next((name for name in usual if sheet.place_of(name) is not None), None)
    return sheet.column(name) if name else None
