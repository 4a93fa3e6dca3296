"""The `shop` task."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from solution.engine.contract import Prompt
from solution.engine.launch import engine_spec
from solution.errors import InputError, suggest
from solution.files.tables.cells import results_csv
from solution.methods.encoder import EncoderPair
from solution.notices import say_once
from solution.runs.family import Answerer, Family, Prediction
from solution.runs.scorecard import SampleScore, SampleView, Scorecard
from solution.runs.training_rows import TrainingRow
from solution.settings import MayChange, Settings
from solution.shop.answering import Asked, Calibrated, ShopAnswerer
from solution.shop.answers.context import ShopContext
from solution.shop.baselines import CompletionAnswerer, DirectAnswerer, PlainAnswerer
from solution.shop.evaluation.files import read_shop
from solution.shop.evaluation.samples import TRACKS, Rules, ShopSample
from solution.shop.evaluation.scoring import score_shop
from solution.shop.examples import ShopExamples
from solution.shop.fusion.calibration import Calibration, calibration_for
from solution.shop.fusion.candidates import SignalContext
from solution.shop.fusion.picking import Fusion
from solution.shop.fusion.prompts import SignalPrompts
from solution.shop.method_names import METHODS
from solution.shop.prompts import ShopPrompts, with_blank_line
from solution.shop.question import Kind, Question
from solution.shop.routing.router import route
from solution.shop.training_examples import training_row
from solution.shop.tuned_weights import read_weights
from solution.templates import Templates

_ALL_AROUND = 5


class ShopSettings(Settings):
    has_fixed_deadline = True

    track: int = Field(
        _ALL_AROUND, ge=1, le=5, description="Only this track's questions; 5 is all."
    )
    examples: Path | None = Field(
        None, description="Labelled questions to draw few-shot examples from."
    )
    task: list[str] = Field([], description="Only the questions of this task. Repeatable.")
    sample: int | None = Field(None, gt=0, description="Only N questions of each task, by --seed.")
    protocol: Literal["shoptalk", "direct", "completion"] = Field(
        "shoptalk",
        description="direct is the baseline: the question as it is, in the chat template. "
        "completion is Shopping MMLU's: a preamble and the question, as plain text.",
    )
    preamble: str | None = Field(
        None,
        description="For --protocol completion: the text before each question, which a blank line follows.",
    )
    scoring: Annotated[Rules | None, MayChange] = Field(
        None,
        description="The competition kit's rules, or the Shopping MMLU paper's. "
        "Default: paper with --protocol completion, else kit.",
    )

    def kept_on_resume(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """A run that records no scoring had the kit's, and its preamble may lack the blank line."""
        kept = {"scoring": self.scoring or stored.get("scoring", "kit")}
        began_with = stored.get("preamble")
        is_same = began_with and with_blank_line(began_with) == self.preamble
        return kept | ({"preamble": began_with} if is_same else {})

    @field_validator("preamble")
    @classmethod
    def _ends_in_a_blank_line(cls, text: str | None) -> str | None:
        return text and with_blank_line(text)

    @model_validator(mode="after")
    def _one_way_of_asking(self) -> Self:
        given = [name for name in ("plain", "examples", "calibration") if getattr(self, name)]
        if self.protocol != "shoptalk" and given:
            raise ValueError(
                f"--protocol {self.protocol} takes no --{given[0]}; leave one of them out"
            )
        if self.preamble is not None and self.protocol != "completion":
            raise ValueError("--preamble is for --protocol completion; give that too")
        return self


def shop_prompts(settings: ShopSettings) -> ShopPrompts:
    bank = (
        ShopExamples(read_shop(settings.examples, settings.encoding)) if settings.examples else None
    )
    return ShopPrompts(Templates(settings.templates), bank)


def _calibrated(settings: ShopSettings, context: ShopContext) -> Calibrated | None:
    found = calibration_for(engine_spec(settings).model, settings.adapter, settings.calibration)
    signals = SignalContext(SignalPrompts(context.prompts), context.encoders)
    return Fusion(found, signals).answers if found else None


class ShopTask(Family[ShopSample, Asked, ShopSettings]):
    """Answer ShopBench questions, from a file or from Shopping MMLU's data.zip or folder."""

    name = "shop"
    settings_type = ShopSettings
    methods = METHODS

    def settings_for(self, path: Path, settings: ShopSettings) -> ShopSettings:
        """The run records the preamble that it used, ours too."""
        if settings.protocol != "completion" or settings.preamble is not None:
            return settings
        say_once("the preamble is Shoptalk's own; to match the paper, give its one as --preamble")
        return settings.model_copy(update={"preamble": shop_prompts(settings).preamble()})

    def read(self, path: Path, settings: ShopSettings) -> list[ShopSample]:
        samples = read_shop(path, settings.encoding)
        tasks = {sample.task for sample in samples}
        for name in set(settings.task) - tasks:
            raise InputError(f"--task {name}: {path} has no such task; {suggest(name, tasks)}")
        if not any(self._is_wanted(sample, settings) for sample in samples):
            among = " among those tasks" if settings.task else ""
            raise InputError(
                f"{path}: no row's field 'track' is {TRACKS[settings.track]}{among}; leave --track out"
            )
        return samples

    def _is_wanted(self, sample: ShopSample, settings: ShopSettings) -> bool:
        on_track = settings.track == _ALL_AROUND or sample.short_track == TRACKS[settings.track]
        return on_track and (not settings.task or sample.task in settings.task)

    def wanted_ids(self, samples: Sequence[ShopSample], settings: ShopSettings) -> list[int]:
        tasks = defaultdict(list)
        for number, sample in enumerate(samples):
            if self._is_wanted(sample, settings):
                tasks[sample.task].append(number)
        for name, numbers in tasks.items():
            # A task's draw depends on no other task, and a larger one holds a smaller one.
            random.Random(f"{settings.seed} {name}").shuffle(numbers)
        drawn = (number for numbers in tasks.values() for number in numbers[: settings.sample])
        return sorted(drawn)[: settings.limit]

    def question(self, sample: ShopSample) -> Asked:
        return Asked(sample.input_field, sample.is_multiple_choice)

    def check(self, settings: ShopSettings) -> None:
        if settings.examples:
            read_shop(settings.examples, settings.encoding)
        if settings.calibration:
            Calibration.load(settings.calibration)

    def answerer(self, settings: ShopSettings) -> Answerer[Asked]:
        if settings.plain:
            return PlainAnswerer(shop_prompts(settings))
        if settings.protocol == "direct":
            return DirectAnswerer(shop_prompts(settings))
        if settings.protocol == "completion":
            return CompletionAnswerer(shop_prompts(settings), settings.preamble)
        tuned = read_weights(settings.adapter or Path(engine_spec(settings).model))
        reasons = not (settings.adapter or settings.examples)
        context = ShopContext(shop_prompts(settings), EncoderPair.load(settings), tuned, reasons)
        return ShopAnswerer(context, _calibrated(settings, context))

    def training_rows(self, path: Path, settings: ShopSettings) -> Iterator[TrainingRow]:
        prompts, samples = shop_prompts(settings), self.read(path, settings)
        return (training_row(samples[at], prompts) for at in self.wanted_ids(samples, settings))

    def score(
        self, answered: Sequence[tuple[ShopSample, Prediction]], settings: ShopSettings
    ) -> Scorecard:
        default: Rules = "paper" if settings.protocol == "completion" else "kit"
        return score_shop(answered, settings.scoring or default)

    def view(self, sample: ShopSample, scored: SampleScore, scorecard: Scorecard) -> SampleView:
        """A right text may share few words with its reference."""
        is_wrong = sample.task_type is not Kind.GENERATION and self.scale.is_wrong(scored.score)
        own = [cell for cell in sample.cells if cell[0] not in ShopSample.model_fields]
        metric = sample.metric_under(scorecard.metrics.get("scoring", "kit"))
        return SampleView(scored.prompt, str(metric), is_wrong, own)

    def exports(
        self, scored: Sequence[tuple[ShopSample, Prediction, float | None]]
    ) -> dict[str, bytes]:
        is_scored = any(score is not None for _, _, score in scored)
        rows = [
            (sample.cells, {"output": p.output}, p.outcome(score, is_run_scored=is_scored))
            for sample, p, score in scored
        ]
        return {"results.csv": results_csv(rows)}


SHOP = ShopTask()


def describe_prompts(path: Path, settings: ShopSettings) -> Iterator[dict[str, Any]]:
    prompts = shop_prompts(settings)
    ways: dict[str, Callable[[Question], Prompt]] = {
        "shoptalk": prompts.plain if settings.plain else prompts.main,
        "direct": prompts.direct,
    }
    samples = SHOP.read(path, settings)
    for number in SHOP.wanted_ids(samples, settings):
        question = route(samples[number].input_field, samples[number].is_multiple_choice)
        prompt = (
            prompts.completion(samples[number].input_field, settings.preamble)
            if settings.protocol == "completion"
            else ways[settings.protocol](question)
        )
        row = {
            "id": number,
            "kind": question.kind,
            "labels": question.labels,
            "prompt": prompt.as_text(),
        }
        yield row | {"writing": question.writing, "language": question.language}
