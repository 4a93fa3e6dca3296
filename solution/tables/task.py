"""What the table commands share: a row is a sample, and results.csv is the table with more columns."""

import random
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import ValidationError

from solution.engine.surrogates import texts_in
from solution.errors import InputError
from solution.files.stored import write_atomically
from solution.files.tables import Sheet, column_name, read_sheet
from solution.files.tables.export import check_export
from solution.methods.few_shot import ExampleBank
from solution.notices import log
from solution.products.table import ProductTable, Subject
from solution.runs.family import CORRECTED, Answerer, Family, Prediction, Question, RunPlan
from solution.runs.folder import RESULTS, RESULTS_AS_WRITTEN, RunFolder
from solution.runs.scorecard import SampleScore, SampleView, Scorecard
from solution.runs.training_rows import NO_ANSWER, TrainingRow
from solution.tables.corrections import corrected_answers, read_corrections, store_edits
from solution.tables.edits import read_edits
from solution.tables.few_shot import FewShot
from solution.tables.into import Filling, export_answers
from solution.tables.results import results_files, with_unasked
from solution.tables.rows import Answered, Row, join_products
from solution.tables.settings import TableSettings

_MOST_EXAMPLES = 12
_EXAMPLE_CHARACTERS = 2400
_BY_THE_USER = {"confidence": 1.0, "answered_by": "user"}

Corrector = Callable[[Prediction, Mapping[str, str]], Prediction]  # given the corrected cells


Options = TypeVar("Options", bound=TableSettings)


class TableTask(Family[Row[Question], Question, Options], Generic[Question, Options]):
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
        table = _input_table(path, settings)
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

    def stored_question(self, like: Row[Question], row: dict[str, Any]) -> Question:
        return self.row_type.model_validate({"cells": [], "asked": row.get("asked")}).asked

    def plan(self, settings: Options) -> RunPlan:
        return RunPlan(shares_answers=True, update=settings.update)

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

    def exports(
        self, scored: Sequence[tuple[Row[Question], Prediction, float | None]]
    ) -> dict[str, bytes]:
        added = self.columns([(row, prediction) for row, prediction, _ in scored])
        is_scored = any(score is not None for _, _, score in scored)
        outcomes = [p.outcome(score, is_run_scored=is_scored) for _, p, score in scored]
        cells = [row.cells for row, _, _ in scored]
        if unasked := [pair for row, _, _ in scored if row.product for pair in row.product.unasked]:
            ids = [prediction.id for _, prediction, _ in scored]
            cells, added, outcomes = with_unasked(ids, cells, added, outcomes, unasked)
        return results_files(cells, added, outcomes, self.correctable(scored[0][1]))

    def before_writing(self, folder: Path, settings: Options) -> None:
        """An earlier release kept no copy of its results.csv, so one is made from its answers."""
        run, copy = RunFolder(folder), folder / RESULTS_AS_WRITTEN
        if (folder / RESULTS).exists() and not copy.exists() and (done := run.journal.read()):
            with suppress(InputError, ValidationError):  # it is then set aside whole
                rows = enumerate(map(self.row_type.model_validate, run.stream_samples()))
                scored = [(row, done[at], None) for at, row in rows if at in done]
                write_atomically(copy, self.exports(scored)[RESULTS_AS_WRITTEN])
        # What cannot be read is refused now, and not after hours of answering.
        read_edits(folder, settings.columns_read())
        read_corrections(folder)

    def corrected(
        self, folder: Path, answered: Answered[Question], settings: Options
    ) -> Answered[Question]:
        read = settings.columns_read()
        if (edits := read_edits(folder, read)) and edits.corrections:
            store_edits(folder, edits, read)
        if not (corrections := read_corrections(folder)):
            return answered
        names = [column_name(name) for name, _ in answered[0][0].cells]
        rows = [dict(zip(names, map(itemgetter(1), r.cells), strict=True)) for r, _ in answered]
        final, correct = list(answered), self.corrector(settings)
        for place, answers in corrected_answers(corrections, rows, read).items():
            row, ours = answered[place]
            sure = {name: value for name, value in _BY_THE_USER.items() if name in ours.details}
            marked = replace(ours, marks=(*ours.marks, CORRECTED), details={**ours.details, **sure})
            final[place] = row, correct(marked, answers)
        return final

    def deliver(self, source: Path, answered: Answered[Question], settings: Options) -> None:
        if settings.export is None:
            return
        table = _input_table(source, settings)
        sheet = table.written
        if any(sheet.rows[p.id : p.id + 1] != [[c for _, c in row.cells]] for row, p in answered):
            raise InputError(f"{source}: has changed during the run; run again with --update")
        predictions = [prediction for _, prediction in answered]
        filling = self.filling(table, answered, settings)
        export_answers(sheet, predictions, self.columns(answered), filling, settings.export)
        log.info("exported to %s", settings.export)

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

    def with_nearest_examples(
        self, settings: Options, build: Callable[[Sequence[Row[Question]]], Answerer[Question]]
    ) -> Answerer[Question]:
        """`build` is called for each row with its nearest examples, so it must load nothing."""
        rows = self.labelled(settings)
        texts = ["\n".join(texts_in(row.asked)) for row in rows]
        sizes = [len(text) + len(str(row.truth)) for text, row in zip(texts, rows, strict=True)]
        return FewShot(build, ExampleBank(rows, texts, sizes)) if rows else build([])

    def examples(self, settings: Options) -> list[Row[Question]]:
        """The same few for every row, so that the engine reads them once."""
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


def _input_table(path: Path, settings: TableSettings) -> ProductTable:
    sheet = read_sheet(path, settings.columns_read(), settings.encoding, settings.sheet)
    return ProductTable(sheet, settings.platform)
