"""Small fine-tuned encoders that do one job in bulk. Importing this does not load PyTorch."""

from pathlib import Path

from solution.methods.specialists.classifier import Classified, Classifier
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
    "Tagged",
    "Tagger",
    "load_specialist",
    "read_description",
    "read_examples",
]


def load_specialist(folder: Path | str) -> Tagger | Classifier:
    folder = Path(folder)
    is_tagger = read_description(folder).kind == "extract"
    return Tagger.load(folder) if is_tagger else Classifier.load(folder)
