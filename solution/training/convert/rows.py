"""Writing ShopBench rows, and counting what is left out."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from solution.files.records import Record
from solution.shop.evaluation.samples import ShopSample
from solution.shop.question import Kind
from solution.templates import Templates

GAINS = {"E": 1.0, "S": 0.1, "C": 0.01, "I": 0.0}
RANKED = 5


class RowWriter:
    def __init__(self) -> None:
        self.templates = Templates()
        self.skipped: Counter[str] = Counter()

    def keeps(self, record: Record, column: str, wanted: str) -> bool:
        found = str(record.value.get(column, wanted)).strip()
        is_kept = wanted.lower() in ("all", found.lower())
        if not is_kept:
            self.skipped[f"left out: {column} is not {wanted}"] += 1
        return is_kept

    def row(
        self, task: str, kind: Kind, stem: str, options: Sequence[str], reference: Any
    ) -> ShopSample:
        options = [" ".join(option.split()) for option in options]
        count = len(reference) if kind is Kind.RETRIEVAL else 1
        text = self.templates.prompt(
            "shop/converted", kind=kind, stem=stem, options=options, count=count
        ).as_text()
        return ShopSample(
            input_field=f"{text} ", output_field=reference, task_name=task, task_type=kind
        )
