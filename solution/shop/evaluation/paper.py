"""Where the Shopping MMLU paper's evaluation differs from the competition kit's."""

from contextlib import suppress
from typing import Any

from solution.shop.evaluation.samples import Metric
from solution.shop.question import Kind


def parse_as_paper(kind: Kind, output: str) -> Any:
    """Oddities included: only spaces may precede a choice, and a ranking may repeat an item."""
    first_line = output.lstrip("\n").partition("\n")[0]
    if kind is Kind.CHOICE:
        first = output.lstrip(" ")[:1]
        return int(first) if first.isascii() and first.isdigit() else None
    if kind is Kind.RETRIEVAL:
        return _integers(output)
    if kind is Kind.RANKING:
        return _integers(first_line)
    if kind is Kind.ENTITIES:
        return [entity for entity in first_line.strip(" ").split(",") if entity]
    return output


def metric_of_task(name: str) -> Metric:
    """For generation in the by-type folders, whose rows name no metric."""
    if "extraction" in name:
        return "rougel"
    if "translation" in name:
        return "jp-bleu" if "JP" in name else "bleu"
    return "multilingual-sent-transformer" if "multilingual" in name else "sent-transformer"


def _integers(text: str) -> list[int]:
    numbers = []
    for piece in text.split(","):
        with suppress(ValueError):
            numbers.append(int(piece))
    return numbers
