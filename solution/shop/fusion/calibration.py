"""How much each signal counts for a model, in each group."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from solution.errors import InputError
from solution.files.records import describe_invalid
from solution.files.stored import read_versioned, write_json
from solution.notices import say_once
from solution.shop.fusion.question_groups import Pass, QuestionGroup

FORMAT = 1
FILE_NAME = "calibration.json"
_SHIPPED = Path(__file__).with_name("calibrations")
_CHEAP_WEIGHTS_FROM = "SmolLM2-360M-Instruct"


class Stage(BaseModel):
    passes: list[Pass]
    weights: dict[str, float]


class Recipe(BaseModel):
    cheap: dict[str, float] = {}  # for the answer that needs no model
    sure_at: float | None = None  # the confidence at which that answer is final
    stages: list[Stage] = []  # the first that the engine can do is used


class Calibration(BaseModel):
    format: int = FORMAT
    model: str
    recipes: dict[QuestionGroup, Recipe]

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls.model_validate(read_versioned(folder / FILE_NAME, "a calibration", FORMAT))
        except ValidationError as error:
            raise InputError(f"{folder / FILE_NAME}: {describe_invalid(error)}") from None

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / FILE_NAME, self.model_dump(mode="json"))


def shipped_calibration(model: str, adapter: Path | None) -> Path | None:
    """The folder of the weights that ship for this model. An adapter makes it another model."""
    named = [
        folder for folder in _SHIPPED.iterdir() if folder.name.lower() == Path(model).name.lower()
    ]
    return named[0] if named and adapter is None else None


def default_recipes() -> dict[QuestionGroup, Recipe]:
    """For a model with no calibration: it is always asked, and the encoder only breaks near ties."""
    cheap = Calibration.load(_SHIPPED / _CHEAP_WEIGHTS_FROM).recipes
    by_label = Stage(
        passes=[Pass.LABEL], weights={"label": 1.0, "label_position": -0.2, "cosine": 1.0}
    )
    by_text = Stage(passes=[Pass.TEXT], weights={"text": 1.0, "words": 0.5, "cosine": 1.0})
    return {
        group: Recipe(
            cheap=cheap[group].cheap if group in cheap else {},
            stages=[
                by_text if group in (QuestionGroup.ENTITY, QuestionGroup.KEYPHRASE) else by_label
            ],
        )
        for group in QuestionGroup
    }


def recipes_for(
    model: str, adapter: Path | None, folder: Path | None
) -> dict[QuestionGroup, Recipe]:
    """The user's calibration or the shipped one, with the default behind it for what it lacks."""
    recipes = default_recipes()
    folder = folder or shipped_calibration(model, adapter)
    if folder is None:
        say_once(
            "this model has no calibration, so it is trusted; a small model gains much from `train calibration`"
        )
    else:
        calibration = Calibration.load(folder)
        if Path(calibration.model).name.lower() != Path(model).name.lower():
            say_once(f"{folder} was fitted for {calibration.model}, and is being used with {model}")
        for group, recipe in calibration.recipes.items():
            recipes[group] = recipe.model_copy(
                update={"stages": recipe.stages + recipes[group].stages}
            )
    return recipes
