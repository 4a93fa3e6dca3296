"""Small fine-tuned encoders that do one job in bulk. Importing this does not load PyTorch."""

from pathlib import Path

from solution.methods.specialists.classifier import Classified, Classifier
from solution.methods.specialists.matcher import Matcher
from solution.methods.specialists.stored import (
    Description,
    LabelledText,
    read_description,
    read_examples,
)
from solution.methods.specialists.tagger import Tagged, Tagger

__all__ = [
    "Classified",
    "Classifier",
    "Description",
    "LabelledText",
    "Matcher",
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
    return kinds[read_description(Path(folder)).kind].load(Path(folder))
