"""A specialist's training rows, from a table with true values or from a run folder."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from solution.errors import InputError, suggest
from solution.files.html import html_to_text
from solution.files.tables import Sheet, column_name, read_sheet
from solution.files.text import whole_characters
from solution.methods.specialists import LabelledText
from solution.methods.specialists.classifier import LABEL
from solution.methods.specialists.windows import occurrences, plain_value
from solution.notices import log
from solution.products.table import ProductTable
from solution.tables.categorize.taxonomy import plain_path, read_taxonomy
from solution.tables.extract.fields import read_schema, wanted_fields
from solution.training.specialists.corrected_run import CorrectedRun
from solution.training.specialists.settings import ClassifierTraining, TableTraining, TaggerTraining
from solution.training.specialists.spelling import in_the_texts_words
from solution.training.specialists.unlabelled import without_unlabelled

Training = TypeVar("Training", bound=TableTraining)

_TRUE = "true_"


def rows_to_extract(source: Path, settings: TaggerTraining) -> list[LabelledText]:
    sheet, columns, settings = _labelled_table(source, "extract", settings)
    chosen = [field.name for field in wanted_fields(settings.fields)] if settings.fields else []
    columns = _chosen_columns(sheet, columns, chosen, settings.truth)
    if not (chosen or settings.truth):
        columns = _without_categories(sheet, columns, _texts(sheet, settings))
    wanted_fields({"name": name} for name in columns)  # refuses those that `extract` would
    schema = read_schema(settings.schema) if settings.schema else ()
    described = {column_name(field.name): field for field in schema}
    fields = [described.get(column_name(name)) for name in columns]
    groups = sheet.column(settings.group) if settings.group else [""] * len(sheet.rows)
    examples = []
    for text, group, *cells in zip(
        _texts(sheet, settings), groups, *map(sheet.column, columns.values()), strict=True
    ):
        if text.strip():
            labels = {
                name: in_the_texts_words(field, whole_characters(cell).strip(), text)
                for name, field, cell in zip(columns, fields, cells, strict=True)
            }
            examples.append(
                LabelledText(text=text, group=plain_value(group) or None, labels=labels)
            )
    # A run has answered every row, so its blanks are meant.
    return examples if source.is_dir() else without_unlabelled(examples)


def rows_to_categorize(
    source: Path, settings: ClassifierTraining
) -> tuple[list[LabelledText], list[str]]:
    """The rows that have a category, and the taxonomy's paths if there is one."""
    sheet, columns, settings = _labelled_table(source, "categorize", settings)
    [column] = _chosen_columns(sheet, columns, [LABEL], settings.truth).values()
    cells = [whole_characters(cell).strip() for cell in sheet.column(column)]
    rows = [
        row for row in zip(_texts(sheet, settings), cells, strict=True) if all(map(str.strip, row))
    ]
    if len(rows) < len(cells):
        log.warning("left out %d rows with no text or no category", len(cells) - len(rows))
    ids = read_taxonomy(settings.taxonomy, settings.encoding) if settings.taxonomy else {}
    spellings = {plain_path(key): path for path, id in ids.items() for key in (id, path) if key}
    for category, _ in Counter(cell for _, cell in rows).most_common():
        if ids and plain_path(category) not in spellings:
            raise InputError(
                f"{sheet.path}: the category '{category}' is not in {settings.taxonomy}; "
                "correct it, or add it there"
            )
        spellings.setdefault(plain_path(category), category)
    examples = [
        LabelledText(text=text, labels={LABEL: spellings[plain_path(c)]}) for text, c in rows
    ]
    return examples, list(ids)


def _labelled_table(
    source: Path, task: str, settings: Training
) -> tuple[Sheet, dict[str, str], Training]:
    """The table, its columns of labels by field, and the settings with a run's own filled in."""
    if not source.is_dir():
        if not settings.text:
            raise InputError("--text is needed: the column to read")
        sheet = read_sheet(source, settings.text, settings.encoding, settings.sheet)
        sheet = ProductTable(sheet).products_only(settings.text)
        true = (name.strip() for name in sheet.header if column_name(name).startswith(_TRUE))
        return sheet, {name[len(_TRUE) :]: name for name in true if name[len(_TRUE) :]}, settings
    run = CorrectedRun.read(source, task, settings.encoding)
    inherited: dict[str, Any] = {
        name: run.settings[name]
        for name in ("text", "group", "schema", "taxonomy")
        if run.settings.get(name)
        and name in type(settings).model_fields
        and not getattr(settings, name)
    }
    for name in inherited.keys() & {"schema", "taxonomy"}:
        inherited[name] = Path(inherited[name])
        if not inherited[name].is_file():
            raise InputError(f"{source}: its {name} {inherited[name]} is not here; give --{name}")
    return run.sheet, run.columns, settings.model_copy(update=inherited)


def _chosen_columns(
    sheet: Sheet, found: Mapping[str, str], fields: list[str], truth: str | None
) -> dict[str, str]:
    if truth:
        given = [name.strip() for name in truth.split(",")]
        if fields and len(fields) != len(given):
            raise InputError(f"--truth: give a column for each of {', '.join(fields)}, in order")
        return dict(zip(fields or [name.removeprefix(_TRUE) for name in given], given, strict=True))
    if not found:
        raise InputError(
            f"{sheet.path}: has no labels; add a column such as {_TRUE}{[*fields, 'brand'][0]}, "
            "name one with --truth, or give a run folder"
        )
    by_name = {column_name(name): column for name, column in found.items()}
    for field in fields:
        if column_name(field) not in by_name:
            raise InputError(
                f"{sheet.path}: has no labels for {field}; name their column with --truth, "
                f"or {suggest(field, found)}"
            )
    return {field: by_name[column_name(field)] for field in fields} or dict(found)


def _without_categories(sheet: Sheet, columns: dict[str, str], texts: list[str]) -> dict[str, str]:
    """One table may hold the labels of both commands. A `category` that is copied is a field."""
    return {
        name: column
        for name, column in columns.items()
        if column_name(name) != LABEL or any(map(occurrences, sheet.column(column), texts))
    } or columns


def _texts(sheet: Sheet, settings: TableTraining) -> list[str]:
    """As answering reads them."""
    rows = zip(*map(sheet.column, settings.text), strict=True)
    return [whole_characters("\n".join(filter(None, map(html_to_text, row)))) for row in rows]
