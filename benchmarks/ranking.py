"""The weights of `rank`, and the small rankers that it is measured against.

python -m benchmarks.ranking results_test.csv --fit fresh_train.jsonl --model M
python -m benchmarks.ranking results_test.csv
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.stored_outputs import stored_engine
from solution.catalog.ranking import WEIGHTS, Match, Ranker
from solution.catalog.tables.rank import ndcg
from solution.engine.contract import Deadline
from solution.files.records import read_records
from solution.files.sheets import read_sheet
from solution.methods.encoder import EncoderPair, load_encoder
from solution.methods.model import Model
from solution.runs.scorecard import mean
from solution.settings import ENGLISH_ENCODER, Settings
from solution.templates import Templates

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
PAIRS = 140
_PAIR = re.compile(r"A shopper searched for '(.+?)' and was shown '(.+)'\. Which")
# How the options open, from ESCI's irrelevant to its exact.
_GRADES = ("It has nothing", "It is an accessory", "It is not quite", "It is what")


def graded_pairs(path: Path, left_out: set[str]) -> Iterator[tuple[Match, int]]:
    for row in (record.value for record in read_records(path)):
        text = row["input_field"]
        if (pair := _PAIR.match(text)) and pair[1] not in left_out:
            verdict = text.split(f"\n{row['output_field']}. ")[1]
            yield Match(pair[1], pair[2]), list(map(verdict.startswith, _GRADES)).index(True)


def fit(path: Path, held_out: Path, settings: Settings) -> None:
    """The two files share a source, so the table's queries are left out."""
    from scipy.stats import spearmanr
    from sentence_transformers import CrossEncoder

    pairs = graded_pairs(path, set(read_sheet(held_out).column("query")))
    matches, grades = zip(*islice(pairs, PAIRS), strict=True)
    ranker = Ranker(Templates(), EncoderPair.load(settings))
    likeness = list(map(ranker.likeness, matches))
    signals = {name: np.array([each[name] for each in likeness]) for name in likeness[0]}
    with stored_engine(settings) as engine:
        signals["model"] = ranker.log_odds(matches, Model(engine, Deadline.after(1e6)))
    signals[CROSS_ENCODER] = CrossEncoder(CROSS_ENCODER).predict(list(map(astuple, matches)))
    # So few noisy pairs cannot part signals that go together, so each counts by its own correlation.
    weighted = {}
    for name, values in signals.items():
        weight = np.corrcoef(values, grades)[0, 1] / values.std()
        weighted[name] = weight * values
        print(f"{name}: weight {weight:.2f}, usually {values.mean():.2f}")
    for names in (*([name] for name in signals), list(WEIGHTS), list(signals)):
        agreement = spearmanr(sum(weighted[name] for name in names), grades).statistic
        print(f"rank correlation {agreement:.3f} with {', '.join(names)}")


def peers(path: Path) -> None:
    from sentence_transformers import CrossEncoder

    sheet, queries = read_sheet(path), defaultdict(list)
    for query, *row in zip(*map(sheet.column, ("query", "title", "true_gain")), strict=True):
        queries[query].append(row)
    encoder, cross_encoder = load_encoder(ENGLISH_ENCODER), CrossEncoder(CROSS_ENCODER)
    scores = defaultdict(list)
    for query, rows in queries.items():
        titles, gains = [title for title, _ in rows], [float(gain) for _, gain in rows]
        scores[ENGLISH_ENCODER].append(ndcg(gains, list(encoder.cosines([query], titles)[0])))
        pairs = [(query, title) for title in titles]
        scores[CROSS_ENCODER].append(ndcg(gains, list(cross_encoder.predict(pairs))))
    for name, values in scores.items():
        print(f"nDCG@10 {mean(values):.3f} with {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--fit", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    if arguments.fit:
        fit(arguments.fit, arguments.table, Settings.load(model=arguments.model))
    else:
        peers(arguments.table)
