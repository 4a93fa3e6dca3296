"""Sotopia's classes for dimensions: stored records, and pydantic models built from them."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, create_model

from solution.errors import InputError
from solution.social.dimensions import (
    BUILT_IN_LISTS,
    Dimension,
    as_dimension,
    built_in_list,
    require_distinct,
)
from solution.social.store import open_store

Dimensions = TypeVar("Dimensions", bound=BaseModel)


class CustomEvaluationDimension(Dimension):
    pk: str | None = None

    def save(self) -> Self:
        with open_store(write=True) as store:
            self.pk = store.save_dimension(as_dimension(self.model_dump(exclude={"pk"})), self.pk)
        return self

    @classmethod
    def get(cls, pk: str) -> Self:
        with open_store() as store:
            return cls(pk=pk, **store.by_keys([pk])[0].model_dump())

    @classmethod
    def all_pks(cls) -> list[str]:
        with open_store() as store:
            return list(store.stored_dimensions())

    @classmethod
    def delete(cls, pk: str) -> None:
        with open_store(write=True) as store:
            store.remove(store.by_keys([pk])[0].name)


class CustomEvaluationDimensionList(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    dimension_pks: list[str]
    pk: str | None = None

    def save(self) -> Self:
        with open_store(write=True) as store:
            self.pk = store.save_list(self.name, self.dimension_pks, self.pk)
        return self

    @classmethod
    def get(cls, pk: str) -> Self:
        with open_store() as store:
            lists = store.stored_lists()
        if pk not in lists:
            raise InputError(f"no list has the key {pk}; all_pks() gives them")
        return cls(pk=pk, name=lists[pk][0], dimension_pks=lists[pk][1])

    @classmethod
    def all_pks(cls) -> list[str]:
        with open_store() as store:
            return list(store.stored_lists())

    @classmethod
    def delete(cls, pk: str) -> None:
        name = cls.get(pk).name
        with open_store(write=True) as store:
            store.remove(name)


class Judgement(BaseModel):
    reasoning: str
    score: int
    expected: float | None = None


class DimensionScores(BaseModel):
    """One agent's judgements, a field for each dimension. A failed judgement is None."""

    model_config = ConfigDict(protected_namespaces=())
    __dimensions__: ClassVar[tuple[Dimension, ...]] = ()

    @property
    def overall(self) -> float | None:
        scores = [judgement.score for _, judgement in self if judgement is not None]
        return sum(scores) / len(scores) if scores else None


def dimension_model(
    dimensions: Sequence[Dimension], name: str = "CustomEvaluationDimensions"
) -> type[DimensionScores]:
    fields: dict[str, Any] = {}
    for dimension in require_distinct(dimensions):
        in_range = (int, Field(ge=dimension.range_low, le=dimension.range_high))
        judgement = create_model("Judgement", __base__=Judgement, score=in_range)
        fields[dimension.name] = (judgement | None, Field(description=dimension.description))
    model: type[DimensionScores] = create_model(name, __base__=DimensionScores, **fields)
    model.__dimensions__ = tuple(dimensions)
    return model


SotopiaDimensions = dimension_model(built_in_list("sotopia"), "SotopiaDimensions")


class EvaluationDimensionBuilder:
    """Each method returns a pydantic class with a field for each dimension."""

    @staticmethod
    def generate_dimension_model(dimension_ids: Sequence[str]) -> type[DimensionScores]:
        with open_store() as store:
            return dimension_model(store.by_keys(dimension_ids))

    @staticmethod
    def generate_dimension_model_from_dict(
        dimensions: Sequence[Mapping[str, Any]],
    ) -> type[DimensionScores]:
        return dimension_model([as_dimension(values) for values in dimensions])

    @staticmethod
    def select_existing_dimension_model_by_name(
        dimension_names: Sequence[str],
    ) -> type[DimensionScores]:
        with open_store() as store:
            return dimension_model(store.by_keys(store.keys_of(dimension_names)))

    @staticmethod
    def select_existing_dimension_model_by_list_name(list_name: str) -> type[DimensionScores]:
        if list_name == "sotopia":
            return SotopiaDimensions
        if list_name in BUILT_IN_LISTS:
            return dimension_model(built_in_list(list_name))
        with open_store() as store:
            return dimension_model(store.by_list_name(list_name))

    build_dimension_model = generate_dimension_model
    build_dimension_model_from_dict = generate_dimension_model_from_dict


class EvaluationForTwoAgents(BaseModel, Generic[Dimensions]):
    agent_1_evaluation: Dimensions
    agent_2_evaluation: Dimensions


EvaluationForAgents = EvaluationForTwoAgents
