"""A run folder as a labelled table: its results.csv, with whatever the user has corrected."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from solution.errors import InputError
from solution.files.sheets import Sheet, read_sheet
from solution.files.spreadsheet import escape_formula, free_names
from solution.methods.specialists.classifier import LABEL
from solution.notices import log
from solution.runs.folder import RunFolder


@dataclass(frozen=True)
class CorrectedRun:
    settings: dict[str, Any]  # those that the run was made with
    sheet: Sheet
    columns: dict[str, str]  # each answer's column, which has a prefix if its name was taken

    @classmethod
    def read(cls, path: Path, task: str, encoding: str | None) -> Self:
        """Rows may have been sorted, deleted or added. A fallback counts only once it is corrected."""
        folder, results = RunFolder(path), path / "results.csv"
        manifest = folder.manifest()
        if manifest["task"] != task:
            raise InputError(f"{path}: is a run of `{manifest['task']}`; give a run of `{task}`")
        samples, predictions = folder.samples(), folder.journal.read()
        if not (results.exists() and predictions):
            raise InputError(f"{path}: has no results.csv; run its command again to finish it")
        for kept in sorted(path.glob("results.edited-*.csv")):
            log.warning("%s holds earlier corrections; only results.csv is trained on", kept)
        answers = {
            at: p.output if isinstance(p.output, dict) else {LABEL: p.output}
            for at, p in predictions.items()
        }
        names = list(dict.fromkeys(name for answer in answers.values() for name in answer))
        theirs = [name for name, _ in samples[0]["cells"]]
        columns = dict(zip(names, free_names(names, theirs), strict=True))
        texts = manifest["settings"]["text"]
        table = read_sheet(results, texts, encoding)
        sheet = Sheet(results, table.header, [list(map(_unescaped, row)) for row in table.rows])
        # A user may have deleted a field's column, to leave that field out.
        columns = {name: c for name, c in columns.items() if sheet.place_of(c) is not None}
        if not columns:
            raise InputError(f"{results}: has no column of answers, such as '{names[0]}'")

        failed = [at for at, p in predictions.items() if p.status != "ok"]
        inputs = Sheet(path, theirs, [[cell for _, cell in samples[at]["cells"]] for at in failed])
        fallbacks = {
            (*read, *(answers[at].get(name) or "" for name in columns))
            for at, *read in zip(failed, *map(inputs.column, texts), strict=True)
        }
        as_now = zip(*map(sheet.column, [*texts, *columns.values()]), strict=True)
        rows = [row for row, now in zip(sheet.rows, as_now, strict=True) if now not in fallbacks]
        if left_out := len(sheet.rows) - len(rows):
            log.warning("left out %d rows that got a fallback and were not corrected", left_out)
        return cls(manifest["settings"], Sheet(results, sheet.header, rows), columns)


def _unescaped(cell: str) -> str:
    """Without the apostrophe that kept a spreadsheet from taking it for a formula."""
    return cell[1:] if cell.startswith("'") and escape_formula(cell[1:]) == cell else cell
