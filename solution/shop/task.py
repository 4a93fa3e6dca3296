"""The `shop` task."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from solution.engine.launch import engine_spec
from solution.errors import InputError
from solution.methods.encoder import EncoderPair
from solution.runs.family import Answerer, Family, Prediction
from solution.runs.scorecard import Scorecard
from solution.settings import Settings
from solution.shop.answering import Asked, Calibrated, ShopAnswerer
from solution.shop.answers.aids import Aids
from solution.shop.baselines import DirectAnswerer, PlainAnswerer
from solution.shop.evaluation.files import read_shop
from solution.shop.evaluation.samples import TRACKS, ShopSample
from solution.shop.evaluation.scoring import score_shop
from solution.shop.examples import ExampleBank
from solution.shop.fusion.calibration import Calibration, calibration_for
from solution.shop.fusion.candidates import Assistance
from solution.shop.fusion.picking import Fusion
from solution.shop.fusion.prompts import SignalPrompts
from solution.shop.prompts import ShopPrompts
from solution.shop.routing.router import route
from solution.templates import Templates

_ALL_AROUND = 5


class ShopSettings(Settings):
    track: int = Field(
        _ALL_AROUND, ge=1, le=5, description="Only this track's questions; 5 is all."
    )
    examples: Path | None = Field(
        None, description="Labelled questions to draw worked examples from."
    )
    protocol: Literal["shoptalk", "direct"] = Field(
        "shoptalk", description="direct is the baseline: the question as it is, with no assistance."
    )

    @model_validator(mode="after")
    def _one_way_of_asking(self) -> Self:
        given = [name for name in ("plain", "examples", "calibration") if getattr(self, name)]
        if self.protocol == "direct" and given:
            raise ValueError(f"--protocol direct takes no --{given[0]}; leave one of them out")
        return self


def shop_prompts(settings: ShopSettings) -> ShopPrompts:
    bank = (
        ExampleBank(read_shop(settings.examples, settings.encoding)) if settings.examples else None
    )
    return ShopPrompts(Templates(settings.templates), bank)


def _calibrated(settings: ShopSettings, aids: Aids) -> Calibrated | None:
    found = calibration_for(engine_spec(settings).model, settings.adapter, settings.calibration)
    assistance = Assistance(SignalPrompts(aids.prompts), aids.encoders)
    return Fusion(found, assistance).answers if found else None


class ShopTask(Family[ShopSample, Asked, ShopSettings]):
    """Answer ShopBench questions, from a file or from Shopping MMLU's folder."""

    name = "shop"
    settings_type = ShopSettings

    def read(self, path: Path, settings: ShopSettings) -> list[ShopSample]:
        samples = read_shop(path, settings.encoding)
        if not any(self.is_wanted(sample, settings) for sample in samples):
            raise InputError(
                f"{path}: no row's field 'track' is {TRACKS[settings.track]}; leave --track out"
            )
        return samples

    def is_wanted(self, sample: ShopSample, settings: ShopSettings) -> bool:
        return settings.track == _ALL_AROUND or sample.short_track == TRACKS[settings.track]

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
        aids = Aids(shop_prompts(settings), EncoderPair.load(settings))
        return ShopAnswerer(aids, _calibrated(settings, aids))

    def score(
        self, answered: Sequence[tuple[ShopSample, Prediction]], settings: ShopSettings
    ) -> Scorecard:
        return score_shop(answered)


SHOP = ShopTask()


def describe_prompts(path: Path, settings: ShopSettings) -> Iterator[dict[str, Any]]:
    prompts = shop_prompts(settings)
    baseline = prompts.plain if settings.plain else prompts.direct
    ask = baseline if settings.plain or settings.protocol == "direct" else prompts.main
    samples = SHOP.read(path, settings)
    for number in SHOP.wanted_ids(samples, settings):
        question = route(samples[number].input_field, samples[number].is_multiple_choice)
        row = {
            "id": number,
            "kind": question.kind,
            "labels": question.labels,
            "prompt": ask(question).as_text(),
        }
        yield row | {"writing": question.writing, "language": question.language}
