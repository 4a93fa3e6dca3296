"""The `shop` task."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from solution.engine.launch import engine_spec
from solution.errors import InputError
from solution.methods.encoder import EncoderPair
from solution.runs.family import Answerer, Family, Prediction
from solution.runs.scorecard import Scorecard
from solution.settings import Settings
from solution.shop.answering import Asked, PlainAnswerer, ShopAnswerer
from solution.shop.evaluation.files import read_shop
from solution.shop.evaluation.samples import TRACKS, ShopSample
from solution.shop.evaluation.scoring import score_shop
from solution.shop.examples import ExampleBank
from solution.shop.fusion.calibration import Calibration, recipes_for
from solution.shop.fusion.candidates import Assistance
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


def shop_prompts(settings: ShopSettings) -> ShopPrompts:
    bank = (
        ExampleBank(read_shop(settings.examples, settings.encoding)) if settings.examples else None
    )
    return ShopPrompts(Templates(settings.templates), bank)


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
        recipes = recipes_for(engine_spec(settings).model, settings.adapter, settings.calibration)
        return ShopAnswerer(Assistance(shop_prompts(settings), EncoderPair.load(settings)), recipes)

    def score(
        self, answered: Sequence[tuple[ShopSample, Prediction]], settings: ShopSettings
    ) -> Scorecard:
        return score_shop(answered)


SHOP = ShopTask()


def describe_prompts(path: Path, settings: ShopSettings) -> Iterator[dict[str, Any]]:
    prompts = shop_prompts(settings)
    samples = SHOP.read(path, settings)
    for number in SHOP.wanted_ids(samples, settings):
        question = route(samples[number].input_field, samples[number].is_multiple_choice)
        prompt = prompts.plain(question) if settings.plain else prompts.main(question)
        row = {
            "id": number,
            "kind": question.kind,
            "labels": question.labels,
            "prompt": prompt.as_text(),
        }
        yield row | {"writing": question.writing, "language": question.language}
