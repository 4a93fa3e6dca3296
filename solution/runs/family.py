"""What a task family gives the run loop."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel

from solution.errors import InputError
from solution.methods.model import Model
from solution.runs.scorecard import SampleScore, SampleView, Scale, Scorecard
from solution.runs.training_rows import TrainingExample, TrainingRow
from solution.settings import Settings

if TYPE_CHECKING:
    from solution.runs.loop import Run

Sample = TypeVar("Sample", bound=BaseModel)
Question = TypeVar("Question")
Options = TypeVar("Options", bound=Settings)
Status = Literal["ok", "timeout", "error"]

FALLBACK = "fallback"
BUDGET = "budget"
CORRECTED = "corrected"
FIXED_FALLBACK = "last_resort"  # not even the cheap answer could be had
SANITISED = "mended"  # the question held a lone surrogate, which was replaced
SPECIALIST = "specialist"  # the `method` of a specialist's answer
UNUSABLE = (FALLBACK, "unusable")  # the model answered, but not with anything that could be used


@dataclass(frozen=True, slots=True)
class Answer:
    output: Any
    details: Mapping[str, Any] = field(default_factory=dict)  # what explains the answer
    marks: tuple[str, ...] = ()
    status: Status = "ok"  # for an answer in parts, some of which failed


@dataclass(frozen=True, slots=True)
class Prediction:
    id: int
    output: Any
    status: Status = "ok"
    seconds: float = 0.0
    marks: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)

    def outcome(self, score: float | None, *, is_run_scored: bool) -> dict[str, str]:
        """The last columns of a row of results."""
        shown = {"row_score": "" if score is None else f"{score:.4g}"} if is_run_scored else {}
        return shown | {"marks": " ".join(self.marks), "status": self.status}

    def as_row(self) -> dict[str, Any]:
        row = {"id": self.id, "output": self.output, "status": self.status}
        row |= {"seconds": self.seconds, "marks": self.marks}
        return row | {name: value for name, value in self.details.items() if name not in row}

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Prediction":
        rest = dict(row)
        number, output, status = rest.pop("id"), rest.pop("output"), rest.pop("status")
        return cls(number, output, status, rest.pop("seconds"), tuple(rest.pop("marks")), rest)


Runs = Sequence[Sequence[tuple[SampleScore, Prediction]]]


@dataclass(frozen=True, slots=True)
class Paired:
    """The same samples of each run, with scores that measure the same thing."""

    runs: Runs
    notes: Sequence[str] = ()  # on what that left out
    dimensions: Mapping[str, Runs] = field(default_factory=dict)  # scored on each one alone


class Answerer(ABC, Generic[Question]):
    @abstractmethod
    def answers(self, question: Question, model: Model) -> Iterator[Answer]:
        """Yield a cheap, well-formed answer before asking the model, then better ones.

        The last answer yielded is the one used, however the work ends.
        """

    def fallback(self, question: Question) -> Answer:
        """A well-formed answer for when the cheap one fails, or the budget has no time even for that.

        It must not parse the question or render a template. The default is text that every parser
        of text reads: as an option, a list of one, or a word.
        """
        return Answer("0")

    def training_examples(self, question: Question, reference: Any) -> Iterable[TrainingExample]:
        """The prompts that `answers` sends, with the replies that lead to `reference`."""
        return ()

    def prepare(self, model: Model) -> None:
        """Called once the model has loaded, before any sample's clock starts."""

    def close(self) -> None:
        """Called before the engine is closed."""

    def deadlines(self, question: Question) -> int:
        """How many deadlines the question is allowed."""
        return 1

    def prefix_key(self, question: Question) -> tuple[Any, ...]:
        """A run answers in the order of these keys, so that prompts that share a prefix are neighbours."""
        return ()


class Family(ABC, Generic[Sample, Question, Options]):
    """A task: read samples, answer their questions, score the answers. The rest is optional."""

    name: str
    settings_type: type[Options]
    output_type: Any = str
    scale = Scale()
    methods: ClassVar[Mapping[str, str]] = {}  # an answer's `method` or `source`, in plain words
    run_type: ClassVar["type[Run] | None"] = None  # for a family whose runs have more steps

    @abstractmethod
    def read(self, path: Path, settings: Options) -> list[Sample]: ...

    @abstractmethod
    def question(self, sample: Sample) -> Question:
        """The part of a sample that answering may see: no reference, task name or metric."""

    @abstractmethod
    def answerer(self, settings: Options) -> Answerer[Question]:
        """Check the files that the settings name, and load what assists the model."""

    @abstractmethod
    def score(
        self, answered: Sequence[tuple[Sample, Prediction]], settings: Options
    ) -> Scorecard: ...

    def view(self, sample: Sample, scored: SampleScore, scorecard: Scorecard) -> SampleView:
        return SampleView(scored.prompt, scorecard.headline, self.scale.is_wrong(scored.score))

    def pairing_key(self, scored: SampleScore, stored: Mapping[str, Any], is_one_file: bool) -> Any:
        """For `compare`: what is equal in every run of a sample, given its line of samples.jsonl."""
        return scored.task, scored.prompt, scored.reference

    def paired(self, runs: Runs) -> Paired:
        return Paired(runs)

    def training_rows(self, path: Path, settings: Options) -> Iterator[TrainingRow]:
        raise InputError(f"`{self.name}` gives no training examples; leave {path} out")

    def settings_for(self, path: Path, settings: Options) -> Options:
        """Fill in the settings whose default depends on the input."""
        return settings

    def wanted_ids(self, samples: Sequence[Sample], settings: Options) -> list[int]:
        return list(range(len(samples))[: settings.limit])

    def check(self, settings: Options) -> None:
        """Refuse bad files among the settings before the model starts to load."""

    def exports(
        self, scored: Sequence[tuple[Sample, Prediction, float | None]]
    ) -> dict[str, bytes]:
        """More files for the run folder, by name."""
        return {}


AnyFamily = Family[Any, Any, Any]
