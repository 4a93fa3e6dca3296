"""The weights of `rank`, and the small rankers that it is measured against.

python -m benchmarks.ranking results_test.csv --fit fresh_train.jsonl --model M
python -m benchmarks.ranking results_test.csv
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.stored_outputs import stored_engine
from solution.catalog.ranking import WEIGHTS, Match, Ranker
from solution.catalog.tables.rank import ndcg
from solution.engine.contract import Deadline
from solution.files.records import read_records
from solution.files.sheets import read_sheet
from solution.methods.encoder import EncoderPair, load_encoder
from solution.methods.fusion import Observation, fit_weights, fuse
from solution.methods.model import Model
from solution.runs.scorecard import mean
from solution.settings import ENGLISH_ENCODER, Settings
from solution.shop.routing.router import route
from solution.templates import Templates

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
QUERIES = 50


def fit(path: Path, held_out: Path, settings: Settings) -> None:
    """The two files share a source, so the table's queries are left out."""
    tested = set(read_sheet(held_out).column("query"))
    rows = [r.value for r in read_records(path) if r.value["task_name"] == "search_ranking"]
    ranker, seen = Ranker(Templates(), EncoderPair.load(settings)), []
    with stored_engine(settings) as engine:
        for row in rows:
            question = route(row["input_field"], False)
            query = re.findall(r"'(.+)'", row["input_field"])[0]
            if query in tested or len(seen) == QUERIES:
                continue
            matches = [Match(query, option.text) for option in question.options]
            likeness = [ranker.likeness(match) for match in matches]
            signals = {name: np.array([each[name] for each in likeness]) for name in likeness[0]}
            signals["model"] = ranker.log_odds(matches, Model(engine, Deadline.after(1e6)))
            seen.append(Observation(signals, np.array(row["output_field"], dtype=np.float64)))
    fitted = {name: round(w, 2) for name, w in fit_weights(seen, list(WEIGHTS), {}, 1.0).items()}
    for weights in (*({name: 1.0} for name in WEIGHTS), fitted):
        scores = [ndcg(list(o.gains), list(fuse(o.signals, weights, len(o.gains)))) for o in seen]
        print(f"nDCG {mean(scores):.3f} with {weights}")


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
