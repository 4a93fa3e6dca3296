"""Deciding which search results are what was asked for, without a language model.

    python -m benchmarks.relevance DATA

Fits the weights of solution/catalog/assistant/relevance.py on model-written searches over the feeds
of benchmarks/assistant.py, many of them synonyms or near misses, and compares them with a floor on
one signal. Figures are from five-fold cross-validation.
"""

import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.assistant import CONVERSATIONS, feeds, is_right_kind
from solution.catalog.assistant.judge import Judge
from solution.catalog.assistant.products import Catalog
from solution.catalog.assistant.relevance import (
    WEIGHTS,
    WEIGHTS_OF_WORDS,
    Relevance,
    Signals,
    decide,
)
from solution.catalog.assistant.search import ProductSearch
from solution.catalog.assistant.terms import head_of
from solution.settings import Settings
from solution.templates import Templates

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_CANDIDATES, _SHOWN, _FOLDS = 12, 3, 5


@dataclass
class Search:
    is_absent: bool
    signals: dict[int, Signals]
    right: set[int]

    def is_served_by(self, shown: list[int]) -> bool:
        return not shown if self.is_absent else bool(shown) and set(shown[:_SHOWN]) <= self.right


def searches(data: Path, scratch: Path) -> list[Search]:
    from sentence_transformers import CrossEncoder

    relevance, cross_encoder = Relevance(Judge(Templates()).trials), CrossEncoder(CROSS_ENCODER)
    rules = list(map(json.loads, (CONVERSATIONS / "searches.jsonl").read_text().splitlines()))
    found = []
    for name, path in feeds(data, scratch).items():
        search = ProductSearch(catalog := Catalog(path), Settings())
        for rule in (rule for rule in rules if rule["feed"] == name and head_of(rule["words"])):
            words, near = rule["words"], search.find(rule["words"], _CANDIDATES)
            signals = relevance.signals(words, near, search)
            logits = cross_encoder.predict([(words, catalog.heading(at)) for at in near])
            for at, logit in zip(near, logits, strict=True):
                signals[at]["cross-encoder"] = float(logit)
            rows = {at: catalog.products[at].variants[0].columns for at in near}
            right = {at for at, row in rows.items() if is_right_kind(rule, row)}
            found.append(Search(not rule.keys() & {"title", "category"}, signals, right))
    return found


def fitted(some: list[Search], names: list[str]) -> Signals:
    """The nearest results weigh most, since they are the ones that would be shown."""
    rows = [
        (rank, row, at in s.right) for s in some for rank, (at, row) in enumerate(s.signals.items())
    ]
    fit = LogisticRegression(C=20, max_iter=1000).fit(
        [[row[name] for name in names] for _, row, _ in rows],
        [is_right for *_, is_right in rows],
        sample_weight=[1 / (1 + rank / 3) for rank, *_ in rows],
    )
    weights = np.round([*fit.coef_[0], *fit.intercept_], 2).tolist()
    return dict(zip([*names, ""], weights, strict=True))


def above_a_floor(search: Search, weights: Signals) -> list[int]:
    [name] = weights.keys() - {""}
    ordered = sorted(search.signals, key=lambda at: -search.signals[at][name])
    return [at for at in ordered if weights[name] * search.signals[at][name] + weights[""] > 0]


def main(every: list[Search]) -> None:
    ours = list(filter(None, WEIGHTS))
    methods = {
        "a floor on similarity": ["similarity"],
        "a floor on the cross-encoder": ["cross-encoder"],
        "ours": ours,
        "ours and the cross-encoder": [*ours, "cross-encoder"],
        "ours with no encoder": list(filter(None, WEIGHTS_OF_WORDS)),
    }
    for method, names in methods.items():
        served: dict[bool, list[bool]] = {True: [], False: []}
        for fold in range(_FOLDS):
            weights = fitted([s for at, s in enumerate(every) if at % _FOLDS != fold], names)
            for s in every[fold::_FOLDS]:
                is_floor = len(names) == 1
                shown = (
                    above_a_floor(s, weights) if is_floor else decide(s.signals, weights).fitting
                )
                served[s.is_absent].append(s.is_served_by(shown))
        absent, lists = (f"{sum(served[key])} of {len(served[key])}" for key in (True, False))
        print(f"{method}: absent {absent}, lists {lists}; {fitted(every, names)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(searches(Path(sys.argv[1]), Path(folder)))
