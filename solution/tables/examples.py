"""A shop's labelled rows, as few-shot examples for `extract` and `categorize`."""

from collections.abc import Sequence

from solution.methods.few_shot import ExampleBank
from solution.methods.specialists import LabelledText
from solution.tables.extract.values import plain

Examples = ExampleBank[LabelledText]

_MOST_SHOWN = 4


def example_bank(examples: Sequence[LabelledText]) -> Examples | None:
    if not examples:
        return None
    sizes = [len(e.text) + sum(map(len, e.labels.values())) for e in examples]
    texts, groups = [e.text for e in examples], [plain(e.group) for e in examples]
    return ExampleBank(examples, texts, sizes, groups, most=_MOST_SHOWN)
