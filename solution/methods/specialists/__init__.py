"""Small fine-tuned encoders that do one job in bulk. Importing this does not load PyTorch."""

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
    "read_description",
    "read_examples",
]
