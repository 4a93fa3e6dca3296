"""The flags that every table command has."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from solution.settings import Cost, MayChange, Settings


class TableSettings(Settings):
    refused = ("plain", "calibration")
    cost = Cost(prefill=5000, decode=300)

    deadline: Annotated[float, MayChange] = Field(
        120.0,
        gt=0,
        description="Seconds for a row, shared with its batch. The default grows to suit a slow model.",
    )
    text: list[str] = Field([], description="The column to read. Repeatable.")
    truth: Annotated[str | None, MayChange] = Field(
        None,
        description="The column of true values to score by. Default: true_ and our column's name.",
    )
    examples: Path | None = Field(
        None, description="A table of the same columns, with true values, to show the model."
    )
    sheet: str | None = Field(
        None, description="The worksheet to read. Default: the first visible one with the columns."
    )
    platform: str | None = Field(
        None,
        description="The export's platform, or a .toml file that describes it. Default: told from its columns.",
    )
    update: Annotated[bool, MayChange] = Field(
        False, description="Reuse the answers of the run in --out for the rows that are unchanged."
    )
    export: Annotated[Path | None, MayChange] = Field(
        None, description="Also write a .csv, .xlsx or .parquet file to import back."
    )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        for name in ("text", "query", "to", "question"):
            if name in type(self).model_fields and not getattr(self, name):
                about = type(self).model_fields[name].description or ""
                raise ValueError(f"--{name} is needed: {about[:1].lower()}{about[1:]}")
        if self.update and not self.out:
            raise ValueError("--update needs --out: the folder of the run to bring up to date")
        if getattr(self, "into", None) and not self.export:
            raise ValueError("--into needs --export: the file in which the column is filled")
        return self

    def columns_read(self) -> list[str]:
        others = (getattr(self, name, None) for name in ("query", "question", "group"))
        return [*self.text, *filter(None, others)]


class FillingSettings(TableSettings):
    into: Annotated[list[str], MayChange] = Field(
        [],
        description="FIELD=COLUMN: your own column that --export fills, adding none. Repeatable.",
    )
