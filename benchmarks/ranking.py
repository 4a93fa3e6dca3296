"""A `rank` run beside the sentence encoder alone and a cross-encoder.

python -m benchmarks.ranking RUN
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.stats import sem
from sentence_transformers import CrossEncoder

from solution.files.tables import read_sheet
from solution.runs.folder import RESULTS, RunFolder
from solution.tables.rank.task import ndcg

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="of a table with query, title and true_gain")
    run = parser.parse_args().run
    sheet, predictions = read_sheet(run / RESULTS), RunFolder(run).journal.read()
    queries, gains = np.array(sheet.column("query")), np.array(sheet.column("true_gain"), float)
    pairs = list(zip(sheet.column("query"), sheet.column("title"), strict=True))
    signals = {
        "rank": np.array(sheet.column("score"), float),
        "cosine": np.array(
            [predictions[at].details["signals"]["cosine"] for at in range(len(pairs))]
        ),
        CROSS_ENCODER: np.array(CrossEncoder(CROSS_ENCODER).predict(pairs)),
    }
    searches = [queries == query for query in np.unique(queries[gains > 0])]
    scores = {
        name: np.array([ndcg(list(gains[rows]), list(values[rows])) or 0 for rows in searches])
        for name, values in signals.items()
    }
    print(f"{len(searches)} queries; nDCG@10, and its gain over the encoder")
    for name, values in scores.items():
        leads = values - scores["cosine"]
        print(f"  {values.mean():.3f}  {leads.mean():+.3f} ± {sem(leads):.3f}  {name}")


if __name__ == "__main__":
    main()
