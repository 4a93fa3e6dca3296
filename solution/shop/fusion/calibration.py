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


def calibration_for(model: str, adapter: Path | None, folder: Path | None) -> Calibration | None:
    """The user's calibration, or the one that ships for this model, if any."""
    folder = folder or shipped_calibration(model, adapter)
    if folder is None:
        return None
    calibration = Calibration.load(folder)
    if Path(calibration.model).name.lower() != Path(model).name.lower():
        say_once(f"{folder} was fitted for {calibration.model}, and is being used with {model}")
    return calibration
