"""The weights of `rank`, and the rankers that it is measured against.

python -m benchmarks.ranking results_test.csv --model M
python -m benchmarks.ranking results_test.csv --model M --fit fresh_train.jsonl mixed_train.jsonl
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.stats import sem
from sentence_transformers import CrossEncoder
from sklearn.linear_model import LogisticRegression

from benchmarks.stored_outputs import stored_engine
from solution.engine.contract import Deadline
from solution.files.records import read_records
from solution.files.tables import read_sheet
from solution.methods.encoder import EncoderPair, Vector
from solution.methods.model import Model
from solution.settings import Settings
from solution.tables.rank.ranker import WEIGHTS, Match, Ranker
from solution.tables.rank.task import ndcg
from solution.templates import Templates

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
QUERIES_A_FILE = 16
_TASKS = ("search_ranking", "product_ranking")
_QUERY = re.compile(r"(?:to the query|searched for) '(.+?)'[.,]")
_ITEM = re.compile(r"^\d\. (.+)", re.M)


@dataclass(frozen=True)
class Search:
    query: str
    titles: Sequence[str]
    gains: Sequence[float]


@dataclass(frozen=True)
class Measured:
    gains: Vector
    signals: dict[str, Vector]

    def ndcg(self, weights: Mapping[str, float]) -> float:
        scores = np.sum([weight * self.signals[name] for name, weight in weights.items()], axis=0)
        return ndcg(list(self.gains), list(scores)) or 0.0


def table_searches(path: Path) -> list[Search]:
    sheet, titles, gains = read_sheet(path), defaultdict(list), defaultdict(list)
    for query, title, gain in zip(*map(sheet.column, ("query", "title", "true_gain")), strict=True):
        titles[query].append(title)
        gains[query].append(float(gain))
    return [Search(query, titles[query], gains[query]) for query in titles if any(gains[query])]


def training_searches(path: Path, left_out: set[str]) -> Iterator[Search]:
    for row in (record.value for record in read_records(path)):
        query = _QUERY.search(row["input_field"])
        if row["task_name"] in _TASKS and query and query[1] not in left_out:
            yield Search(query[1], _ITEM.findall(row["input_field"]), row["output_field"])


def measure(searches: Sequence[Search], settings: Settings) -> list[Measured]:
    ranker, measured = Ranker(Templates(), EncoderPair.load(settings)), []
    cross_encoder = CrossEncoder(CROSS_ENCODER)
    with stored_engine(settings) as engine:
        for search in searches:
            matches = [Match(search.query, title) for title in search.titles]
            rows = list(map(ranker.similarities, matches))
            signals = {name: np.array([row[name] for row in rows]) for name in rows[0]}
            signals["model"] = ranker.log_odds(matches, Model(engine, Deadline.after(1e6)))
            signals[CROSS_ENCODER] = cross_encoder.predict([(m.query, m.text) for m in matches])
            measured.append(Measured(np.array(search.gains), signals))
    return measured


def fit(searches: Sequence[Measured]) -> dict[str, float]:
    """Logistic regression on which of two products of one query has the higher gain.

    What a query adds to all its products cancels out. Each query counts by its number of products.
    """
    rows = [np.column_stack([search.signals[name] for name in WEIGHTS]) for search in searches]
    spread = np.concatenate([row - row.mean(axis=0) for row in rows]).std(axis=0)
    differences, counts = [], []
    for search, row in zip(searches, rows, strict=True):
        better, worse = np.nonzero(search.gains[:, None] > search.gains)
        differences += list((row[better] - row[worse]) / spread)
        counts += [len(row) / len(better) / 2 for _ in better]
    pairs = np.array(differences)
    regression = LogisticRegression(fit_intercept=False).fit(
        np.concatenate([pairs, -pairs]), [1] * len(pairs) + [0] * len(pairs), counts * 2
    )
    return dict(zip(WEIGHTS, map(float, regression.coef_[0] / spread), strict=True))


def report(
    title: str, searches: Sequence[Measured], weights: Sequence[Mapping[str, float]]
) -> None:
    """`weights` are those to score each search with."""
    scores = {name: [s.ndcg({name: 1.0}) for s in searches] for name in searches[0].signals}
    scores["the weighted sum"] = list(map(Measured.ndcg, searches, weights))
    print(f"{title}: {len(searches)} queries; nDCG@10, and its gain over the encoder")
    for name, values in scores.items():
        gains = np.subtract(values, scores["cosine"])
        print(f"  {np.mean(values):.3f}  {gains.mean():+.3f} ± {sem(gains):.3f}  {name}")


def cross_validate(paths: Sequence[Path], left_out: set[str], settings: Settings) -> None:
    files = [list(islice(training_searches(path, left_out), QUERIES_A_FILE)) for path in paths]
    searches = measure([search for file in files for search in file], settings)
    held_out = [fit(searches[:at] + searches[at + 1 :]) for at in range(len(searches))]
    start = 0
    for path, file in zip(paths, files, strict=True):
        part = slice(start, start := start + len(file))
        report(f"{path.name}, each query held out", searches[part], held_out[part])
    for name, weight in fit(searches).items():
        usual = np.concatenate([search.signals[name] for search in searches]).mean()
        print(f"{name}: weight {weight:.2f}, usually {usual:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--fit", type=Path, nargs="+")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    tested, chosen = table_searches(arguments.table), Settings.load(model=arguments.model)
    if arguments.fit:
        # The files share a source, so the table's queries are left out.
        cross_validate(arguments.fit, {search.query for search in tested}, chosen)
    else:
        report(arguments.table.name, measure(tested, chosen), [WEIGHTS] * len(tested))
