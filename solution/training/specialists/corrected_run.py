"""A run folder as a labelled table: its results.csv, with whatever the user has corrected."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from solution.errors import InputError
from solution.files.tables import Sheet, column_name, read_sheet
from solution.files.tables.cells import free_names, unescape_formula
from solution.methods.specialists.classifier import LABEL
from solution.notices import log
from solution.products.table import ProductTable
from solution.runs.folder import CORRECTIONS, RESULTS, RunFolder
from solution.tables.corrections import read_corrections
from solution.tables.results import VARIANT


@dataclass(frozen=True)
class CorrectedRun:
    settings: dict[str, Any]  # those that the run was made with
    sheet: Sheet
    columns: dict[str, str]  # each answer's column, which has a prefix if its name was taken

    @classmethod
    def read(cls, path: Path, task: str, encoding: str | None) -> Self:
        """Rows may have been sorted, deleted or added. A fallback counts only once it is corrected."""
        folder, results = RunFolder(path), path / RESULTS
        manifest = folder.manifest()
        if manifest["task"] != task:
            raise InputError(f"{path}: is a run of `{manifest['task']}`; give a run of `{task}`")
        samples, predictions = folder.samples(), folder.journal.read()
        if not (results.exists() and predictions):
            raise InputError(f"{path}: has no results.csv; run its command again to finish it")
        if not (path / CORRECTIONS).exists():
            for kept in sorted(path.glob("results.edited-*.csv")):
                log.warning("%s is not trained on; to use it, copy it over %s", kept, RESULTS)
        answers = {
            at: p.output if isinstance(p.output, dict) else {LABEL: p.output}
            for at, p in predictions.items()
        }
        names = list(dict.fromkeys(name for answer in answers.values() for name in answer))
        theirs = [name for name, _ in samples[0]["cells"]]
        columns = dict(zip(names, free_names(names, theirs), strict=True))
        texts = manifest["settings"]["text"]
        table = read_sheet(results, texts, encoding)
        sheet = Sheet(
            results, table.header, [list(map(unescape_formula, row)) for row in table.rows]
        )
        # A user may have deleted a field's column, to leave that field out.
        columns = {name: c for name, c in columns.items() if sheet.place_of(c) is not None}
        if not columns:
            raise InputError(f"{results}: has no column of answers, such as '{names[0]}'")

        failed = [at for at, p in predictions.items() if p.status != "ok"]
        present = Sheet(path, theirs, [[cell for _, cell in row["cells"]] for row in samples])
        inputs = Sheet(path, theirs, [present.rows[at] for at in failed])
        fallbacks = {
            (*read, *(answers[at].get(name) or "" for name in columns))
            for at, *read in zip(failed, *map(inputs.column, texts), strict=True)
        }
        as_now = zip(*map(sheet.column, [*texts, *columns.values()]), strict=True)
        rows = [row for row, now in zip(sheet.rows, as_now, strict=True) if now not in fallbacks]
        if left_out := len(sheet.rows) - len(rows):
            log.warning("left out %d rows that got a fallback and were not corrected", left_out)
        rows += _absent_corrections(path, sheet, present, texts, columns)
        return cls(
            manifest["settings"], _as_read(replace(sheet, rows=rows), theirs, texts), columns
        )


def _as_read(sheet: Sheet, theirs: list[str], texts: list[str]) -> Sheet:
    """Of a platform's export: its texts without their escapes, and no row that was not asked."""
    [marks] = free_names(["marks"], theirs)
    if (place := sheet.place_of(marks)) is not None:
        sheet = replace(sheet, rows=[row for row in sheet.rows if row[place] != VARIANT])
    return ProductTable(sheet).with_texts(texts, of="row")


def _absent_corrections(
    folder: Path, sheet: Sheet, present: Sheet, texts: list[str], columns: dict[str, str]
) -> Iterator[list[str]]:
    """As rows of `sheet`: corrections of rows that have since changed, or that the user added."""
    known = {
        row for table in (sheet, present) for row in zip(*map(table.column, texts), strict=True)
    }
    for correction in read_corrections(folder):
        read = tuple(correction.cells.get(column_name(name), "") for name in texts)
        if read not in known and columns.keys() <= correction.answers.keys():
            answers = {column_name(c): correction.answers[name] for name, c in columns.items()}
            yield [(correction.cells | answers).get(column_name(c), "") for c in sheet.header]
