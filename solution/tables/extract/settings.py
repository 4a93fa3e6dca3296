"""The flags of `extract`, and the fields and labelled rows that they name."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from solution.errors import InputError, suggest
from solution.files.tables import Sheet, column_name, read_sheet
from solution.methods.specialists import LabelledText
from solution.notices import say_once
from solution.products.table import ProductTable
from solution.tables.columns import joined_plain_texts, true_column
from solution.tables.extract.fields import WantedField, read_schema, wanted_fields
from solution.tables.extract.values import plain
from solution.tables.specialists.task import SpecialistSettings

# The flag is --schema, and pydantic's models have a deprecated method of that name.
warnings.filterwarnings("ignore", 'Field name "schema" in "ExtractSettings"')


class ExtractSettings(SpecialistSettings):
    fields: list[str] = Field(
        [],
        description="What to find: brand,color or size=S|M|L or 'audience:who it is for'. "
        "Default: the schema's, else the specialist's.",
    )
    schema: Path | None = Field(  # type: ignore[assignment]
        None, description="A TOML or JSON file of fields, with their units, values and groups."
    )
    group: str | None = Field(
        None, description="A column of product types. A row is asked only for its type's fields."
    )
    confidence: bool = Field(
        False, description="Add the language model's own confidence, to find rows to correct."
    )

    @field_validator("fields")
    @classmethod
    def _well_formed(cls, fields: list[str]) -> list[str]:
        if fields:
            wanted_fields(fields)
        return fields

    @model_validator(mode="after")
    def _has_fields(self) -> Self:
        if not (self.fields or self.schema or self.specialist):
            raise ValueError("--fields is needed: what to find, such as brand,color; or --schema")
        return self

    def wanted(self) -> tuple[WantedField, ...]:
        """--fields chooses among the schema's, and what it says of one goes before the schema."""
        schema = {column_name(f.name): f for f in (read_schema(self.schema) if self.schema else ())}
        description = self.described("extract")
        known = description.fields if description else ()
        if self.fields:
            fields = [_with_schema(field, schema) for field in wanted_fields(self.fields)]
        elif known:
            fields = [_with_schema(WantedField(name=name), schema) for name in known]
            fields += [f for key, f in schema.items() if key not in map(column_name, known)]
        else:
            fields = list(schema.values())
        for field in fields if known else ():
            if column_name(field.name) not in map(column_name, known):
                raise InputError(
                    f"--specialist {self.specialist}: was not trained for the field "
                    f"{field.name}; {suggest(field.name, known)}"
                )
        return tuple(fields)

    def true_values(self, sheet: Sheet, fields: Sequence[WantedField]) -> list[dict[str, str]]:
        """For each row, or nothing if the table has no true column."""
        given = self.truth.split(",") if self.truth else [""] * len(fields)
        if len(given) != len(fields):
            raise InputError(
                f"--truth: give a column for each of the {len(fields)} fields, in order"
            )
        columns = {
            field.name: cells
            for field, column in zip(fields, given, strict=True)
            if (cells := true_column(sheet, column.strip(), f"true_{field.name}"))
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def groups_of(self, sheet: Sheet) -> list[str]:
        return list(map(plain, sheet.column(self.group))) if self.group else [""] * len(sheet.rows)

    def labelled(self, fields: Sequence[WantedField]) -> list[LabelledText]:
        if self.examples is None:
            return []
        sheet = read_sheet(self.examples, self.columns_read(), self.encoding)
        sheet = ProductTable(sheet).products_only(self.text)
        if not (truths := self.true_values(sheet, fields)):
            raise InputError(f"--examples {self.examples}: has no true values; see --truth")
        rows = zip(joined_plain_texts(sheet, self), self.groups_of(sheet), truths, strict=True)
        return [LabelledText(text=text, group=group, labels=true) for text, group, true in rows]

    def grouping(self, fields: Sequence[WantedField]) -> "Grouping":
        names = tuple(field.name for field in fields)
        if not self.group:
            return Grouping(names, {}, {}, set())
        declared = {f.name: set(map(plain, f.groups)) for f in fields if f.groups}
        learnt: dict[str, set[str]] = defaultdict(set)
        labelled: set[str] = set()
        if (description := self.described("extract")) and description.groups:
            labelled.update(map(column_name, description.fields))
            for group, its_fields in description.groups.items():
                learnt[plain(group)].update(map(column_name, its_fields))
        keys = {name: column_name(name) for name in names}
        for example in (example for example in self.labelled(fields) if example.group):
            labelled.update(keys[name] for name in example.labels)
            learnt[example.group or ""].update(
                keys[n] for n, v in example.labels.items() if v.strip()
            )
        if not (declared or learnt):
            raise InputError(
                f"--group {self.group}: nothing says which fields a group has; give them `groups` "
                "in a --schema, or give --examples or a --specialist that was trained with --group"
            )
        return Grouping(names, declared, dict(learnt), labelled)


@dataclass(frozen=True)
class Grouping:
    names: tuple[str, ...]
    declared: Mapping[str, Collection[str]]  # a field's groups, from the schema
    learnt: Mapping[str, Collection[str]]  # a group's fields: those that its labelled rows have
    labelled: Collection[str]  # the fields that those rows have a column for

    def fields_of(self, group: str) -> tuple[str, ...]:
        """A field is left out only where something says that the group does not have it."""
        if self.learnt and group not in self.learnt:
            say_once("some rows' groups have no labelled row, so all fields are looked for there")

        def applies(name: str) -> bool:
            if name in self.declared:
                return not group or group in self.declared[name]
            key = column_name(name)
            return key in self.learnt.get(group, self.labelled) or key not in self.labelled

        return tuple(filter(applies, self.names))


def _with_schema(field: WantedField, schema: Mapping[str, WantedField]) -> WantedField:
    described = schema.get(column_name(field.name))
    if described is None or field.values:
        return field
    description = field.description or described.description
    return described.model_copy(update={"name": field.name, "description": description})
