"""The `translate` task."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from solution.files.html import unescape
from solution.files.tables import Sheet
from solution.files.tables.cells import free_names
from solution.notices import say_once
from solution.products.cells import key_of
from solution.products.destination import Destination
from solution.products.table import ProductTable
from solution.runs.family import Prediction
from solution.runs.scorecard import NEVER_WRONG, SampleScore, Scorecard, mean, metrics_table
from solution.settings import Cost
from solution.tables.columns import texts_of, true_column
from solution.tables.into import Filling, destinations, refuse_read_columns
from solution.tables.rows import Answered, Row
from solution.tables.settings import FillingSettings
from solution.tables.task import Corrector, TableTask
from solution.tables.translate.columns import RowTranslation, RowTranslator
from solution.tables.translate.glossary import Glossary, read_glossary
from solution.tables.translate.translator import (
    LOST_FIGURE,
    Translator,
    language_names,
)
from solution.templates import Templates

_COLUMN = "translation"
_BRAND_COLUMNS = ("brand", "vendor", "manufacturer")


class TranslateSettings(FillingSettings):
    cost = Cost(prefill=5000, decode=1000)

    to: str | None = Field(None, description="The language to translate into, by name or code.")
    glossary: Path | None = Field(
        None,
        description="A table of terms and their translations. A term with none stays as it is.",
    )
    keep: list[str] = Field(
        [],
        description="A column whose value is never translated in its row's text. Repeatable. "
        "Default: brand, vendor and manufacturer; 'none' for no column.",
    )


class TranslateTask(TableTask[RowTranslation, TranslateSettings]):
    """Add each text's translation, keeping its tags, placeholders, links and brand."""

    name = "translate"
    settings_type = TranslateSettings
    subject = "text"
    output_type = str | dict[str, str | None]
    scale = NEVER_WRONG
    row_type = Row[RowTranslation]
    methods: ClassVar = {
        "written": "The model translated it",
        "copy": "It has nothing to translate",
        "empty": "It was left empty",
    }

    def questions(
        self, sheet: Sheet, settings: TranslateSettings, table: ProductTable
    ) -> list[RowTranslation]:
        found, names = _destinations(table, settings), _column_names(settings)
        others = {n: d for n, d in found.items() if d.place != sheet.place_of(n)}
        questions = []
        rows = zip(texts_of(sheet, settings), *_kept_columns(sheet, settings), strict=True)
        for at, (cells, *brands) in enumerate(rows):
            texts = [
                "" if name in others and others[name].filled(at) else cell
                for name, cell in zip(settings.text, cells, strict=True)
            ]
            text = "\n".join(filter(None, texts))
            parts = tuple(zip(names, texts, strict=True)) if len(names) > 1 else ()
            questions.append(
                RowTranslation(text, settings.to or "", _names_in(text, brands), parts)
            )
        return questions

    def truths(self, sheet: Sheet, settings: TranslateSettings) -> list[str | None]:
        """Several texts are scored as one, a line each."""
        own = [true_column(sheet, None, f"true_{name}") for name in _column_names(settings)]
        whole = true_column(sheet, settings.truth, "true_translation")
        rows = zip(*([whole] if whole else filter(None, own if all(own) else ())), strict=True)
        return ["\n".join(filter(None, map(str.strip, cells))) or None for cells in rows]

    def check(self, settings: TranslateSettings) -> None:
        super().check(settings)
        _glossary(settings)

    def answerer(self, settings: TranslateSettings) -> RowTranslator:
        examples = [(row.asked.text, row.truth) for row in self.examples(settings)]
        return RowTranslator(
            Translator(Templates(settings.templates), examples, _glossary(settings))
        )

    def columns(self, answered: Answered[RowTranslation]) -> list[dict[str, str | None]]:
        return [_cells(prediction) for _, prediction in answered]

    def correctable(self, prediction: Prediction) -> list[str]:
        return list(_cells(prediction))

    def corrector(self, settings: TranslateSettings) -> Corrector:
        if len(settings.text) > 1:
            return super().corrector(settings)
        return lambda prediction, cells: replace(prediction, output=cells[_COLUMN])

    def filling(
        self, table: ProductTable, answered: Answered[RowTranslation], settings: TranslateSettings
    ) -> Filling:
        """A text is replaced by its own translation. Any other column gets it where it is empty."""
        found, changes = _destinations(table, settings), []
        for text, name in zip(settings.text, _column_names(settings), strict=True):
            if destination := found.get(text):
                is_in_place = destination.place == table.written.place_of(text)
                changes += [
                    (at, destination.place, destination.text(translation))
                    for _, p in answered
                    if (translation := _cells(p).get(name))
                    and (is_in_place or not destination.filled(p.id))
                    for at in (table.copies_of(p.id, destination.place) if is_in_place else [p.id])
                ]
            elif found:
                say_once(f"--into gives no column for {text}, so only results.csv has that")
        return Filling(changes, adds_columns=not found)

    def score(self, answered: Answered[RowTranslation], settings: TranslateSettings) -> Scorecard:
        texts = {p.id: "\n".join(filter(None, _cells(p).values())) for _, p in answered}
        samples = [
            SampleScore(p.id, row.asked.text, row.truth, _chrf(texts[p.id], row.truth))
            for row, p in answered
        ]
        score = mean([sample.score for sample in samples])
        lost = sum(LOST_FIGURE in prediction.marks for _, prediction in answered)
        metrics = {"chrf": score, "rows_that_lost_a_figure": lost}
        return Scorecard("mean chrF", score, metrics, samples, [metrics_table(metrics)], texts)


def _column_names(settings: TranslateSettings) -> list[str]:
    if len(settings.text) == 1:
        return [_COLUMN]
    return free_names([f"{_COLUMN}_{key_of(name)}" for name in settings.text], ())


def _cells(prediction: Prediction) -> dict[str, str | None]:
    output = prediction.output
    return output if isinstance(output, dict) else {_COLUMN: output}


def _destinations(table: ProductTable, settings: TranslateSettings) -> dict[str, Destination]:
    found = destinations(table, settings.into, settings.text)
    for name, destination in found.items():
        refuse_read_columns({name: destination}, [text for text in settings.text if text != name])
    return found


def _kept_columns(sheet: Sheet, settings: TranslateSettings) -> list[list[str]]:
    if settings.keep == ["none"]:
        return []
    read = set(map(sheet.place_of, settings.text))
    usual = [name for name in _BRAND_COLUMNS if sheet.place_of(name) not in {None, *read}]
    return list(map(sheet.column, settings.keep or usual))


def _names_in(text: str, cells: list[str]) -> tuple[str, ...]:
    names = (unescape(cell).strip() for cell in cells)
    return tuple(name for name in names if name and name.casefold() in unescape(text).casefold())


def _glossary(settings: TranslateSettings) -> Glossary | None:
    if settings.glossary is None:
        return None
    names = language_names(Templates(settings.templates))
    return read_glossary(settings.glossary, settings.to or "", names, settings.encoding)


def _chrf(translation: str, truth: str | None) -> float | None:
    """By characters, so that it needs no tokeniser for the language."""
    if truth is None:
        return None
    from sacrebleu import sentence_chrf

    return float(sentence_chrf(translation, [truth]).score) / 100


TRANSLATE = TranslateTask()
