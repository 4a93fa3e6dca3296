"""The flags of the commands that train a specialist."""

import warnings
from pathlib import Path
from typing import Annotated

from pydantic import Field

from solution.settings import MayChange, Settings

# The flag is --schema, and pydantic's models have a deprecated method of that name.
warnings.filterwarnings("ignore", 'Field name "schema" in "TaggerTraining"')


class SpecialistTraining(Settings):
    base: str | None = Field(
        None, description="The encoder to fine-tune. Default: a small one for the text's language."
    )
    epochs: int | None = Field(
        None, gt=0, description="Passes over the rows. Default: more, the fewer the rows."
    )
    learning_rate: float | None = Field(
        None, gt=0, le=1, description="The encoder's peak learning rate. Default: by its size."
    )
    validation: float = Field(
        0.15,
        gt=0,
        le=0.5,
        description="The share of rows, 500 at most, held out to score and calibrate.",
    )
    save_steps: Annotated[int, MayChange] = Field(
        100, gt=0, description="Updates between checkpoints."
    )
    limit: int | None = Field(None, gt=0, description="Train on a random N of the rows.")


class TableTraining(SpecialistTraining):
    text: list[str] = Field(
        [], description="The column to read. Repeatable. Default: a run folder's own."
    )
    truth: str | None = Field(
        None, description="The columns of true values, in order. Default: those named true_."
    )
    sheet: str | None = Field(None, description="The worksheet to read.")


class TaggerTraining(TableTraining):
    fields: list[str] = Field([], description="The fields to learn. Default: all that have labels.")
    group: str | None = Field(
        None, description="A column of product types, to learn which fields each type has."
    )
    schema: Path | None = Field(  # type: ignore[assignment]
        None, description="The fields' units and synonyms, to find such labels in the text."
    )


class ClassifierTraining(TableTraining):
    taxonomy: Path | None = Field(
        None, description="All the categories, with those that have no row. Default: the rows'."
    )
