"""What the table commands share: a row is a sample, and results.csv is the table with more columns."""

import random
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from solution.engine.surrogates import texts_in
from solution.errors import InputError
from solution.files.tables import Sheet, read_sheet
from solution.files.tables.export import check_export
from solution.notices import log
from solution.products.table import ProductTable, Subject
from solution.runs.family import Family, Prediction, Question
from solution.runs.scorecard import SampleScore, SampleView, Scorecard
from solution.runs.training_rows import NO_ANSWER, TrainingRow
from solution.tables.columns import input_table
from solution.tables.into import Filling
from solution.tables.results import results_files
from solution.tables.rows import Answered, Row, join_products
from solution.tables.run import TableRun
from solution.tables.settings import TableSettings

_MOST_EXAMPLES = 12
_EXAMPLE_CHARACTERS = 2400

Corrector = Callable[[Prediction, Mapping[str, str]], Prediction]  # given the corrected cells


Options = TypeVar("Options", bound=TableSettings)


class TableTask(Family[Row[Question], Question, Options], Generic[Question, Options]):
    run_type = TableRun
    row_type: type[Row[Question]]
    subject: ClassVar[Subject] = "row"  # what is asked about, in a platform's export

    @abstractmethod
    def questions(self, sheet: Sheet, settings: Options, table: ProductTable) -> list[Question]:
        """One for each row. `sheet` is the `table` with its texts as they are to be read."""

    @abstractmethod
    def truths(self, sheet: Sheet, settings: Options) -> Sequence[Any] | None:
        """One for each row, or None if the table has no true values."""

    @abstractmethod
    def columns(self, answered: Answered[Question]) -> Sequence[Mapping[str, Any]]:
        """What is added to each row."""

    def filling(
        self, table: ProductTable, answered: Answered[Question], settings: Options
    ) -> Filling:
        return Filling()

    def correctable(self, prediction: Prediction) -> Collection[str]:
        """Our columns that hold the answer, and so may be corrected in results.csv."""
        return list(prediction.output)

    def corrector(self, settings: Options) -> Corrector:
        return _with_cells

    def kinds_of(self, truth: Any) -> set[Any]:
        """What an example teaches, so that the few that are shown can differ."""
        return {bool(truth)}

    def read(self, path: Path, settings: Options) -> list[Row[Question]]:
        table = input_table(path, settings)
        if settings.export:
            check_export(table.written, settings.export)
        if table.is_an_export and self.subject != "row":
            count = len(table.written.rows)
            products = f"{count - len(table.heads):,} products in {count:,} rows"
            log.info("%s: read as %s, of %s", path, table.platform.name, products)
        return self._rows(table, settings)

    def _rows(self, table: ProductTable, settings: Options) -> list[Row[Question]]:
        sheet = table.with_texts(settings.text, of=self.subject)
        truths = self.truths(sheet, settings) or [None] * len(sheet.rows)
        # Most cells of a wide table are empty, and all of a column's can be one object.
        blanks = [(name, "") for name in sheet.header]
        rows = [
            self.row_type.model_construct(
                cells=[(b[0], cell) if cell else b for b, cell in zip(blanks, cells, strict=True)],
                asked=asked,
                truth=truth,
                product=None,
            )
            for cells, asked, truth in zip(
                table.written.rows, self.questions(sheet, settings, table), truths, strict=True
            )
        ]
        if table.heads and self.subject != "row":
            join_products(rows, table, sheet, settings)
        return rows

    def chosen(self, products: list[int], settings: Options) -> list[int]:
        return products[: settings.limit]

    def wanted_ids(self, samples: Sequence[Row[Question]], settings: Options) -> list[int]:
        """--limit and --sample count products."""
        heads = [row.product.head if row.product else at for at, row in enumerate(samples)]
        chosen = set(self.chosen(sorted(set(heads)), settings))
        return [
            at
            for at, row in enumerate(samples)
            if heads[at] in chosen and (row.product is None or row.product.is_asked)
        ]

    def question(self, sample: Row[Question]) -> Question:
        return sample.asked

    def check(self, settings: Options) -> None:
        self.examples(settings)

    def training_rows(self, path: Path, settings: Options) -> Iterator[TrainingRow]:
        rows = self.read(path, settings)
        answerer, references = self.answerer(settings), self.references(rows)
        for row, reference in zip(rows, references, strict=True):
            texts = getattr(row.asked, "text", None) or " ".join(texts_in(row.asked))
            if reference is None:
                yield replace(TrainingRow.of((), [texts]), fault=NO_ANSWER)
            else:
                yield TrainingRow.of(answerer.training_examples(row.asked, reference), [texts])

    def references(self, rows: Sequence[Row[Question]]) -> list[Any]:
        """The true values, as the answerer's `training_examples` takes them."""
        return [row.truth for row in rows]

    def view(self, sample: Row[Question], scored: SampleScore, scorecard: Scorecard) -> SampleView:
        return replace(super().view(sample, scored, scorecard), columns=sample.cells)

    def pairing_key(self, scored: SampleScore, stored: Mapping[str, Any], is_one_file: bool) -> Any:
        """Runs of one file may read other columns of a row. Between files, only those read count."""
        return stored["cells"] if is_one_file else scored.prompt, scored.reference

    def exports(
        self, scored: Sequence[tuple[Row[Question], Prediction, float | None]]
    ) -> dict[str, bytes]:
        added = self.columns([(row, prediction) for row, prediction, _ in scored])
        return results_files(scored, added, self.correctable(scored[0][1]))

    def labelled(self, settings: Options) -> list[Row[Question]]:
        """The rows of --examples that have true values."""
        if settings.examples is None:
            return []
        sheet = read_sheet(settings.examples, settings.columns_read(), settings.encoding)
        rows = self._rows(
            ProductTable(sheet), settings.model_copy(update={"into": [], "export": None})
        )
        rows = [r for r in rows if r.truth is not None and (not r.product or r.product.is_asked)]
        if not rows:
            raise InputError(f"--examples {settings.examples}: has no true values; see --truth")
        return rows

    def examples(self, settings: Options) -> list[Row[Question]]:
        """The same few for every row, so that the engine prefills them once."""
        if not (rows := self.labelled(settings)):
            return []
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


def _with_cells(prediction: Prediction, cells: Mapping[str, str]) -> Prediction:
    return replace(prediction, output=prediction.output | {n: c or None for n, c in cells.items()})
