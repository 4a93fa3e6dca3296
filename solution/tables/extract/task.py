"""The `extract` task."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator

from solution.files.tables import Sheet
from solution.methods.encoder import encoders_on_demand
from solution.methods.model import Model
from solution.methods.specialists import Tagger, read_examples
from solution.notices import say_once
from solution.products.table import ProductTable
from solution.runs.family import Answer, Answerer, Paired, Runs
from solution.runs.scorecard import SampleScore, Scale, Scorecard
from solution.runs.training_rows import TrainingExample
from solution.tables.columns import joined_plain_texts
from solution.tables.examples import example_bank
from solution.tables.extract.extractor import Extraction, Extractor
from solution.tables.extract.fields import WantedField
from solution.tables.extract.own_columns import OwnColumns
from solution.tables.extract.scores import on_shared_fields, score_values
from solution.tables.extract.settings import ExtractSettings
from solution.tables.extract.specialist import TaggerAnswerer
from solution.tables.extract.values import Values
from solution.tables.into import Filling
from solution.tables.rows import Answered, Row
from solution.tables.specialists.batches import BatchAnswerer
from solution.tables.specialists.task import SpecialistTask, confidence_columns
from solution.templates import Templates


def _names(fields: Any) -> Any:
    """Release 0.2 stored each field whole, in every row."""
    is_whole = isinstance(fields, list) and fields and isinstance(fields[0], dict)
    return [field.get("name") for field in fields] if is_whole else fields


@dataclass(frozen=True, slots=True)
class RowExtraction:
    """Fields go by name, since a closed list may be far longer than a row."""

    text: str
    fields: Annotated[tuple[str, ...], BeforeValidator(_names)]
    group: str = ""
    kept: tuple[tuple[str, str], ...] = ()  # the shop's own cells, which are not asked


class _RowAnswerer(BatchAnswerer[RowExtraction]):
    """Asks for a row's own fields, and gives an output with all of the table's."""

    def __init__(self, inner: Extractor | TaggerAnswerer, fields: Sequence[WantedField]) -> None:
        self._inner, self._fields = inner, {field.name: field for field in fields}

    def prepare(self, model: Model) -> None:
        if not all(field.values for field in self._fields.values()):
            self._inner.prepare(model)

    def answers(self, question: RowExtraction, model: Model) -> Iterator[Answer]:
        return map(
            partial(self._whole, question), self._inner.answers(self._asked(question), model)
        )

    def training_examples(
        self, question: RowExtraction, reference: dict[str, str]
    ) -> Iterable[TrainingExample]:
        return self._inner.training_examples(self._asked(question), reference)

    def answer_batch(self, questions: Sequence[RowExtraction]) -> list[Answer]:
        assert isinstance(self._inner, TaggerAnswerer)
        answers = self._inner.answer_batch(list(map(self._asked, questions)))
        return list(map(self._whole, questions, answers))

    def fallback(self, question: RowExtraction) -> Answer:
        return self._whole(question, Answer({}))

    def prefix_key(self, question: RowExtraction) -> tuple[Any, ...]:
        return self._inner.prefix_key(self._asked(question))

    def _asked(self, row: RowExtraction) -> Extraction:
        return Extraction(row.text, tuple(self._fields[name] for name in row.fields), row.group)

    def _whole(self, row: RowExtraction, answer: Answer) -> Answer:
        return replace(answer, output=dict.fromkeys(self._fields) | answer.output | dict(row.kept))


class ExtractTask(SpecialistTask[RowExtraction, ExtractSettings]):
    """Add a column for each field, copied from a text and empty where the text has none."""

    name = "extract"
    settings_type = ExtractSettings
    row_type = Row[RowExtraction]
    subject = "variant"
    output_type = Values
    scale = Scale(wrong_below=1.0)  # one wrong cell makes a row wrong
    methods: ClassVar = {
        "copied": "The model, which copied each value from the text or picked it from the field's list",
        "specialist": "The specialist",
        "escalated": "The model, because the specialist was in doubt",
        "empty": "There was no text, or no field to look for",
    }

    def questions(
        self, sheet: Sheet, settings: ExtractSettings, table: ProductTable
    ) -> list[RowExtraction]:
        fields = settings.wanted()
        fields_of, own = cache(settings.grouping(fields).fields_of), OwnColumns(table, settings)
        questions = []
        texts, groups = joined_plain_texts(sheet, settings), settings.groups_of(sheet)
        for at, (text, group) in enumerate(zip(texts, groups, strict=True)):
            is_asked = text or at not in table.heads
            kept, names = (own.known(at), fields_of(group)) if is_asked else ({}, ())
            asked = tuple(name for name in names if name not in kept) if kept else names
            questions.append(RowExtraction(text, asked, group, tuple(kept.items())))
        if count := sum(len(question.kept) for question in questions):
            say_once(f"{sheet.path}: {count} cells are filled already, and are kept")
        return questions

    def truths(self, sheet: Sheet, settings: ExtractSettings) -> list[dict[str, str]]:
        return settings.true_values(sheet, settings.wanted())

    def specialist(
        self, folder: Path, settings: ExtractSettings, extractor: Extractor | None = None
    ) -> _RowAnswerer:
        return _RowAnswerer(TaggerAnswerer(Tagger.load(folder), extractor), settings.wanted())

    def check(self, settings: ExtractSettings) -> None:
        settings.labelled(settings.wanted())

    def answerer(self, settings: ExtractSettings) -> Answerer[RowExtraction]:
        fields, folder = settings.wanted(), settings.specialist
        examples = settings.labelled(fields) + (read_examples(folder) if folder else [])
        extractor = Extractor(
            Templates(settings.templates),
            example_bank(examples),
            encoders_on_demand(settings),
            gives_confidence=settings.confidence,
        )
        extractor.index_lists(fields)
        return (
            self.specialist(folder, settings, extractor)
            if folder
            else _RowAnswerer(extractor, fields)
        )

    def columns(self, answered: Answered[RowExtraction]) -> list[dict[str, Any]]:
        names = _field_names(answered)
        more = confidence_columns(answered, ("confidence", "answered_by"), taken=names)
        return [
            {**{name: p.output.get(name) for name in names}, **rest}
            for (_, p), rest in zip(answered, more, strict=True)
        ]

    def filling(
        self, table: ProductTable, answered: Answered[RowExtraction], settings: ExtractSettings
    ) -> Filling:
        return OwnColumns(table, settings).filling([p for _, p in answered])

    def score(self, answered: Answered[RowExtraction], settings: ExtractSettings) -> Scorecard:
        return score_values(answered, {field.name for field in settings.wanted() if field.multiple})

    def pairing_key(self, scored: SampleScore, stored: Mapping[str, Any], is_one_file: bool) -> Any:
        """Not the reference, which has only the fields that a run asked for."""
        return super().pairing_key(replace(scored, reference=None), stored, is_one_file)

    def paired(self, runs: Runs) -> Paired:
        return on_shared_fields(runs)


def _field_names(answered: Answered[RowExtraction]) -> list[str]:
    """An output that was made elsewhere may lack some."""
    shapes = dict.fromkeys(n for row, p in answered for n in (tuple(p.output), row.asked.fields))
    return list(dict.fromkeys(name for names in shapes for name in names))


EXTRACT = ExtractTask()
