"""The `translate` task."""

from typing import ClassVar

from pydantic import Field

from solution.catalog.tables.task import (
    Answered,
    Row,
    TableSettings,
    TableTask,
    joined_texts,
    true_column,
)
from solution.catalog.translating import LOST_FIGURE, Translation, Translator
from solution.files.sheets import Sheet
from solution.runs.scorecard import SampleScore, Scorecard, mean, metrics_table
from solution.templates import Templates


class TranslateSettings(TableSettings):
    to: str | None = Field(None, description="The language to translate into, by name or code.")


class TranslateTask(TableTask[Translation, TranslateSettings]):
    """Add a column with each row's translation, and mark those that lost a number or a model code."""

    name = "translate"
    settings_type = TranslateSettings
    row_type = Row[Translation]
    methods: ClassVar = {"written": "The model translated it", "empty": "It was left empty"}

    def questions(self, sheet: Sheet, settings: TranslateSettings) -> list[Translation]:
        return [Translation(text, settings.to or "") for text in joined_texts(sheet, settings)]

    def truths(self, sheet: Sheet, settings: TranslateSettings) -> list[str | None]:
        cells = true_column(sheet, settings.truth, "true_translation") or []
        return [cell.strip() or None for cell in cells]

    def answerer(self, settings: TranslateSettings) -> Translator:
        examples = [(row.asked.text, row.truth) for row in self.examples(settings)]
        return Translator(Templates(settings.templates), examples)

    def columns(self, answered: Answered[Translation]) -> list[dict[str, str]]:
        return [{"translation": prediction.output} for _, prediction in answered]

    def score(self, answered: Answered[Translation], settings: TranslateSettings) -> Scorecard:
        samples = [
            SampleScore(p.id, row.asked.text, row.truth, _chrf(p.output, row.truth))
            for row, p in answered
        ]
        score = mean([sample.score for sample in samples])
        lost = sum(LOST_FIGURE in prediction.marks for _, prediction in answered)
        metrics = {"chrf": score, "rows_that_lost_a_figure": lost}
        return Scorecard("mean chrF", score, metrics, samples, [metrics_table(metrics)])


def _chrf(translation: str, truth: str | None) -> float | None:
    """By characters, so that it needs no tokeniser for the language."""
    if truth is None:
        return None
    from sacrebleu import sentence_chrf

    return float(sentence_chrf(translation, [truth]).score) / 100


TRANSLATE = TranslateTask()
