"""Small fine-tuned encoders that do one job in bulk. Importing this does not load PyTorch."""

from pathlib import Path

from solution.errors import InputError
from solution.methods.specialists.classifier import Classified, Classifier
from solution.methods.specialists.matcher import Matcher, MatcherSettings
from solution.methods.specialists.stored import (
    Description,
    Example,
    read_description,
    read_examples,
)
from solution.methods.specialists.tagger import Tagged, Tagger

__all__ = [
    "Classified",
    "Classifier",
    "Description",
    "Example",
    "Matcher",
    "MatcherSettings",
    "Tagged",
    "Tagger",
    "load_specialist",
    "read_description",
    "read_examples",
]


def load_specialist(folder: Path | str) -> Tagger | Classifier | Matcher:
    kinds: dict[str, type[Tagger | Classifier | Matcher]] = {
        "extract": Tagger,
        "categorize": Classifier,
        "matcher": Matcher,
    }
    if (kind := read_description(Path(folder)).kind) not in kinds:
        raise InputError(f"{folder}: is a part of a classifier from `train {kind}`")
    return kinds[kind].load(Path(folder))
