"""The `categorize` task."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from solution.errors import InputError
from solution.files.tables import Sheet
from solution.methods.encoder import encoders_on_demand
from solution.methods.specialists import Classifier, LabelledText, read_examples
from solution.methods.specialists.classifier import LABEL
from solution.notices import say_once
from solution.products.table import ProductTable
from solution.runs.family import Answerer, Prediction
from solution.runs.scorecard import SampleScore, Scorecard, mean, metrics_table
from solution.tables.categorize.categorizer import Categorization, Categorizer, filed_under
from solution.tables.categorize.own_column import CategoryColumn
from solution.tables.categorize.specialist import ClassifierAnswerer
from solution.tables.categorize.taxonomy import categories_of, plain_path
from solution.tables.categorize.vote import CategoryVote
from solution.tables.columns import joined_plain_texts, true_column
from solution.tables.examples import example_bank
from solution.tables.into import Filling
from solution.tables.rows import Answered, Row
from solution.tables.specialists.task import (
    SpecialistSettings,
    SpecialistTask,
    confidence_columns,
    confident_half,
)
from solution.tables.task import Corrector
from solution.templates import Templates


class CategorizeSettings(SpecialistSettings):
    taxonomy: Path | None = Field(
        None, description="A path on each line, or Shopify's or Google's text file."
    )

    @model_validator(mode="after")
    def _has_categories(self) -> Self:
        if not (self.taxonomy or self.specialist):
            raise ValueError("--taxonomy is needed: a file with a category on each line")
        return self

    def categories(self) -> dict[str, str]:
        """Each path, and its id or nothing."""
        description = self.described("categorize")
        labels = description.labels if description else ()
        return categories_of(self.taxonomy, labels, self.encoding)


class CategorizeTask(SpecialistTask[Categorization, CategorizeSettings]):
    """Add each row's category from a taxonomy, and how confident that is."""

    name = "categorize"
    settings_type = CategorizeSettings
    row_type = Row[Categorization]
    subject = "product"
    methods: ClassVar = {
        "picked": "The model picked among the most similar categories",
        "nearest": "The most similar category",
        "specialist": "The specialist",
        "escalated": "The model, because the specialist was in doubt",
        "kept": "The shop had already given it",
        "empty": "The text is empty",
    }

    def questions(
        self, sheet: Sheet, settings: CategorizeSettings, table: ProductTable
    ) -> list[Categorization]:
        """The shop's own category is kept where it is one of the taxonomy's."""
        column = CategoryColumn(table, settings, settings.categories())
        kept = map(column.kept, range(len(sheet.rows)))
        return list(map(Categorization, joined_plain_texts(sheet, settings), kept))

    def truths(self, sheet: Sheet, settings: CategorizeSettings) -> list[str | None]:
        known = _by_spelling(settings)
        cells = true_column(sheet, settings.truth, "true_category") or []
        truths = [known.get(plain_path(c), c.strip()) if c.strip() else None for c in cells]
        if unknown := [truth for truth in truths if truth and plain_path(truth) not in known]:
            say_once(
                f"{sheet.path}: {len(unknown)} true categories, such as '{unknown[0]}', "
                "are not among those to choose from"
            )
        return truths

    def specialist(
        self, folder: Path, settings: CategorizeSettings, helper: CategoryVote | None = None
    ) -> ClassifierAnswerer:
        return ClassifierAnswerer(Classifier.load(folder), settings.categories(), helper)

    def check(self, settings: CategorizeSettings) -> None:
        self._examples(settings)

    def answerer(self, settings: CategorizeSettings) -> Answerer[Categorization]:
        templates, categories = Templates(settings.templates), settings.categories()
        examples = example_bank(self._examples(settings))
        if settings.specialist:
            helper = CategoryVote(templates, categories, examples)
            return self.specialist(settings.specialist, settings, helper)
        return Categorizer(templates, categories, encoders_on_demand(settings), examples)

    def _examples(self, settings: CategorizeSettings) -> list[LabelledText]:
        categories = settings.categories()
        rows = [row for row in self.labelled(settings) if row.truth in categories]
        if settings.examples and not rows:
            raise InputError(f"--examples {settings.examples}: has no category of the taxonomy")
        own = [LabelledText(text=row.asked.text, labels={LABEL: row.truth}) for row in rows]
        return own + (read_examples(settings.specialist) if settings.specialist else [])

    def columns(self, answered: Answered[Categorization]) -> list[dict[str, Any]]:
        more = confidence_columns(answered, ("category_id", "confidence", "answered_by"))
        return [{"category": p.output, **rest} for (_, p), rest in zip(answered, more, strict=True)]

    def correctable(self, prediction: Prediction) -> list[str]:
        return ["category", "category_id"]

    def corrector(self, settings: CategorizeSettings) -> Corrector:
        """The path and its id stay together, whichever was corrected last."""
        known, ids = _by_spelling(settings), settings.categories()

        def correct(prediction: Prediction, cells: Mapping[str, str]) -> Prediction:
            given = [*cells.values()][-1] or cells.get("category", "")
            path = known.get(plain_path(given), given)
            if path and path not in ids:
                say_once(f"the corrected category '{path}' is not among those to choose from")
            details = {n: value for n, value in prediction.details.items() if n != "category_id"}
            return replace(
                prediction, output=path, details=filed_under(path, ids, **details).details
            )

        return correct

    def filling(
        self, table: ProductTable, answered: Answered[Categorization], settings: CategorizeSettings
    ) -> Filling:
        column = CategoryColumn(table, settings, settings.categories())
        return column.filling([prediction for _, prediction in answered])

    def score(self, answered: Answered[Categorization], settings: CategorizeSettings) -> Scorecard:
        samples = [
            SampleScore(p.id, row.asked.text, row.truth, _is_right(p.output, row.truth))
            for row, p in answered
        ]
        score = mean([sample.score for sample in samples])
        metrics = {"accuracy": score}
        if half := confident_half(answered):
            metrics["accuracy_of_confident_half"] = mean([samples[at].score for at in half])
        tables = [] if score is None else [metrics_table(metrics)]
        return Scorecard("accuracy", score, metrics, samples, tables)


def _by_spelling(settings: CategorizeSettings) -> dict[str, str]:
    """A table may give a category by its id."""
    categories = settings.categories().items()
    return {plain_path(key): path for path, id in categories for key in (id, path) if key}


def _is_right(category: str, truth: str | None) -> float | None:
    return None if truth is None else float(plain_path(category) == plain_path(truth))


CATEGORIZE = CategorizeTask()
