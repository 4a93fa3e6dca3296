"""A table's run: rows that repeat or are unchanged, the user's corrections, and the export."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from solution.errors import InputError
from solution.files.stored import write_atomically
from solution.files.tables import column_name
from solution.notices import log
from solution.runs.earlier_run import has_other_input, resumable_predictions
from solution.runs.family import CORRECTED, Prediction
from solution.runs.folder import RESULTS, RESULTS_AS_WRITTEN
from solution.runs.loop import Run
from solution.runs.manifest import Manifest
from solution.runs.provenance import Sitting
from solution.runs.results import RunResult
from solution.tables.columns import input_table
from solution.tables.corrections import corrected_answers, read_corrections, store_edits
from solution.tables.edits import read_edits
from solution.tables.into import export_answers
from solution.tables.reuse import Repeats, carried_over
from solution.tables.rows import Answered
from solution.tables.settings import TableSettings

if TYPE_CHECKING:
    from solution.tables.task import TableTask

_BY_THE_USER = {"confidence": 1.0, "answered_by": "user"}


class TableRun(Run):
    _family: "TableTask[Any, Any]"
    _settings: TableSettings
    _has_other_input = False

    def resume(self) -> None:
        """With --update, the answers of the folder's run move to where their questions now stand."""
        folder = self._folder
        if not (
            self._settings.update and folder.has_run() and has_other_input(folder, self._manifest)
        ):
            super().resume()
            return
        stored = folder.manifest()
        same_input = self._manifest | {"input_sha256": stored["input_sha256"]}
        earlier = resumable_predictions(folder, same_input, self._settings)
        questions = (row.asked for row in self._samples)
        try:
            self._done = carried_over(earlier, self._stored_questions(), questions)
        except ValidationError:
            raise InputError(
                f"{folder.path}: samples.jsonl is damaged; give another --out"
            ) from None
        self._sittings = stored.get("made_by", []) if self._done else []
        self._manifest["settings"]["deadline"] = stored["settings"]["deadline"]
        self._has_other_input = True
        log.info("%d of %d rows are unchanged", len(self._done), len(self._samples))

    def finish(self, heard: Sequence[str]) -> RunResult:
        result = super().finish(heard)
        if self._settings.export:
            self._export(result.predictions, self._settings.export)
        return result

    @cached_property
    def _repeats(self) -> Repeats:
        return Repeats({number: self._question(number) for number in self._wanted})

    def _todo(self) -> list[int]:
        """The first of each question that has no answer, once the repeats of the others have theirs."""
        if copies := self._repeats.missing_copies(self._standing()):
            self._done |= {copy.id: copy for copy in copies}
            self._is_journal_stale = True
        standing = self._standing()
        return [number for number in self._repeats.firsts if number not in standing]

    def _begin(self, sitting: Sitting, todo: Sequence[int]) -> None:
        super()._begin(sitting, [same for first in todo for same in self._repeats.like(first)])

    def _record(self, batches: Iterable[Sequence[Prediction]]) -> None:
        with_copies = self._repeats.with_copies
        super()._record([p for first in batch for p in with_copies(first)] for batch in batches)

    def _stored_questions(self) -> Iterator[Any]:
        """Without the cells, which are most of a row."""
        parse, rows = self._family.row_type.model_validate, self._folder.stream_samples()
        return (parse({"cells": [], "asked": row.get("asked")}).asked for row in rows)

    def _open(self, manifest: Manifest) -> None:
        self._copy_earlier_results()
        # What cannot be read is refused now, and not after hours of answering.
        read_edits(self._folder.path, self._settings.columns_read())
        read_corrections(self._folder.path)
        if self._has_other_input:
            self._folder.replace(self._described(), self._samples, self._done.values())
            self._has_begun = True
        else:
            super()._open(manifest)

    def _copy_earlier_results(self) -> None:
        """Release 0.2 kept no copy of its results.csv, so one is made from its answers."""
        run, copy = self._folder, self._folder.path / RESULTS_AS_WRITTEN
        if (run.path / RESULTS).exists() and not copy.exists() and (done := run.journal.read()):
            with suppress(InputError, ValidationError):  # it is then set aside whole
                rows = enumerate(map(self._family.row_type.model_validate, run.stream_samples()))
                scored = [(row, done[at], None) for at, row in rows if at in done]
                write_atomically(copy, self._family.exports(scored)[RESULTS_AS_WRITTEN])

    def _delivered(self, answered: Answered[Any]) -> Answered[Any]:
        """With the user's own answers in place of ours, each marked `CORRECTED`."""
        folder, read = self._folder.path, self._settings.columns_read()
        if (edits := read_edits(folder, read)) and edits.corrections:
            store_edits(folder, edits, read)
        if not (corrections := read_corrections(folder)):
            return answered
        names = [column_name(name) for name, _ in answered[0][0].cells]
        rows = [dict(zip(names, map(itemgetter(1), r.cells), strict=True)) for r, _ in answered]
        final, correct = list(answered), self._family.corrector(self._settings)
        for place, answers in corrected_answers(corrections, rows, read).items():
            row, ours = answered[place]
            sure = {name: value for name, value in _BY_THE_USER.items() if name in ours.details}
            marked = replace(ours, marks=(*ours.marks, CORRECTED), details={**ours.details, **sure})
            final[place] = row, correct(marked, answers)
        return final

    def _export(self, predictions: Sequence[Prediction], target: Path) -> None:
        source, task = Path(self._manifest["input"]), self._family
        table = input_table(source, self._settings)
        sheet, answered = table.written, [(self._samples[p.id], p) for p in predictions]
        if any(sheet.rows[p.id : p.id + 1] != [[c for _, c in row.cells]] for row, p in answered):
            raise InputError(f"{source}: has changed during the run; run again with --update")
        filling = task.filling(table, answered, self._settings)
        export_answers(sheet, predictions, task.columns(answered), filling, target)
        log.info("exported to %s", target)
