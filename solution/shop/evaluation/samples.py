"""A ShopBench row, with its reference in the shape that its metric needs."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from solution.files.lists import list_literal
from solution.files.tables.cells import Cells
from solution.shop.evaluation.scripts import has_kana, is_latin, is_unspaced
from solution.shop.question import Kind, Writing
from solution.shop.routing.router import route

Metric = Literal[
    "accuracy",
    "hit rate@3",
    "ndcg",
    "micro f1",
    "rougel",
    "bleu",
    "jp-bleu",
    "sent-transformer",
    "multilingual-sent-transformer",
    "zh-bleu",
    "unicode-rougel",
]
Rules = Literal["kit", "paper"]  # for scoring: the competition's, or the Shopping MMLU paper's
TRACKS = {
    1: "understanding-shopping-concepts",
    2: "shopping-knowledge-reasoning",
    3: "user-behavior-alignment",
    4: "multi-lingual-abilities",
    5: "all-around",
}
CHALLENGE_PREFIX = "amazon-kdd-cup-24-"

_METRIC_OF: dict[Kind, Metric] = {
    Kind.CHOICE: "accuracy",
    Kind.RETRIEVAL: "hit rate@3",
    Kind.RANKING: "ndcg",
    Kind.ENTITIES: "micro f1",
}
_KIND_OF = {metric: kind for kind, metric in _METRIC_OF.items()}
_LENIENT = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
_ItemNumber = Annotated[int, Field(gt=-(10**9), lt=10**9)]
_REFERENCES: dict[Kind, tuple[TypeAdapter[Any], str]] = {
    Kind.CHOICE: (TypeAdapter(_ItemNumber), "an option's number"),
    Kind.RETRIEVAL: (TypeAdapter(list[_ItemNumber]), "a list of item numbers"),
    Kind.RANKING: (TypeAdapter(list[float], config=_LENIENT), "a list of relevances"),
    Kind.ENTITIES: (TypeAdapter(list[str], config=_LENIENT), "a list of entities"),
    Kind.GENERATION: (TypeAdapter(str | list[str], config=_LENIENT), "text"),
}


class ShopSample(BaseModel):
    input_field: str
    is_multiple_choice: bool | None = None
    output_field: Any = Field(None, validation_alias=AliasChoices("output_field", "target_field"))
    task_name: str | None = Field(None, coerce_numbers_to_str=True)
    task_type: Kind | None = None
    metric: Metric | None = None
    paper_metric: Metric | None = None  # by the file's name, where the row names no metric
    track: str | None = Field(None, coerce_numbers_to_str=True)
    _cells: Cells = PrivateAttr(())

    @field_validator("input_field")
    @classmethod
    def _not_blank(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("should hold the question")
        return text

    @field_validator(
        "is_multiple_choice", "task_name", "task_type", "metric", "track", mode="before"
    )
    @classmethod
    def _tidied(cls, value: Any, context: Any) -> Any:
        if not isinstance(value, str):
            return value
        is_name = context.field_name in ("task_name", "track")
        return (value.strip() if is_name else value.strip().lower()) or None

    @model_validator(mode="after")
    def _completed(self) -> Self:
        """Fill in what a file leaves out, from what it does say and from the question."""
        if self.task_type is None and self.metric is not None:
            self.task_type = _KIND_OF.get(self.metric, Kind.GENERATION)
        if self.is_multiple_choice is None and self.task_type is not None:
            self.is_multiple_choice = self.task_type is Kind.CHOICE
        if self.output_field is None:
            return self
        self.task_type = self.task_type or route(self.input_field, self.is_multiple_choice).kind
        if self.metric and _KIND_OF.get(self.metric, Kind.GENERATION) is not self.task_type:
            raise ValueError(
                f"metric '{self.metric}' cannot score a {self.task_type} question; fix one"
            )
        self.output_field = self._reference(self.task_type)
        self.metric = self.metric or _METRIC_OF.get(self.task_type) or self._writing_metric()
        return self

    def metric_under(self, rules: Rules) -> Metric | None:
        is_by_name = rules == "paper" and self.task_type is Kind.GENERATION
        return (is_by_name and self.paper_metric) or self.metric

    @property
    def cells(self) -> Cells:
        """The row as the user's file has it."""
        return self._cells

    def with_cells(self, cells: Cells) -> Self:
        self._cells = cells
        return self

    @property
    def task(self) -> str:
        return self.task_name or (f"{self.task_type}, {self.metric}" if self.metric else "all")

    @property
    def short_track(self) -> str | None:
        if self.track is None:
            return None
        numbered = {str(number): name for number, name in TRACKS.items()}
        return numbered.get(self.track, self.track.removeprefix(CHALLENGE_PREFIX))

    def _writing_metric(self) -> Metric:
        """One that can read the reference's script, which not all the official ones can."""
        question, reference = route(self.input_field, False), "".join(self.output_field)
        if question.writing is Writing.TRANSLATION:
            if question.language == "Japanese" or has_kana(reference):
                return "jp-bleu"
            return "zh-bleu" if is_unspaced(reference) else "bleu"
        if question.writing is Writing.EXTRACTION:
            return "rougel" if is_latin(reference) else "unicode-rougel"
        return "sent-transformer" if is_latin(reference) else "multilingual-sent-transformer"

    def _reference(self, kind: Kind) -> Any:
        adapter, shape = _REFERENCES[kind]
        value = self.output_field
        if kind not in (Kind.CHOICE, Kind.GENERATION):
            value = list_literal(value)
            is_single = not isinstance(value, list) and not str(value).lstrip().startswith("[")
            value = [value] if is_single and kind is not Kind.RANKING else value
        try:
            reference = adapter.validate_python(value)
            if reference == [] and kind is not Kind.ENTITIES:
                raise ValueError
        except (ValidationError, ValueError):
            raise ValueError(
                f"field 'output_field': should be {shape} for a {kind} question, but is {repr(value)[:60]}"
            ) from None
        return reference
