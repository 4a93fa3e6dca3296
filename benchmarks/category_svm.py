"""A `categorize --specialist` run beside a linear SVM that is trained on the specialist's rows.

python -m benchmarks.category_svm SPECIALIST RUN
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.stats import sem
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from solution.files.tables import read_sheet
from solution.methods.specialists import read_examples
from solution.methods.specialists.classifier import LABEL

# By the training rows of a text's true category.
BANDS = {"any": (0, np.inf), "0": (0, 0), "1-2": (1, 2), "3-9": (3, 9), "10+": (10, np.inf)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specialist", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--text", default="title")
    options = parser.parse_args()
    examples = read_examples(options.specialist)
    labels = [example.labels[LABEL] for example in examples]
    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True),
    )
    svm = make_pipeline(features, LinearSVC(random_state=0))
    svm.fit([example.text for example in examples], labels)
    results = read_sheet(options.run / "results.csv", [options.text])
    truths = np.array(results.column("true_category"))
    ours = truths == np.array(results.column("category"))
    theirs = truths == svm.predict(results.column(options.text))
    counts = np.array(list(map(Counter(labels).__getitem__, truths)))
    print("training rows  texts  specialist    SVM    lead  its standard error")
    for name, (fewest, most) in BANDS.items():
        within = (fewest <= counts) & (counts <= most)
        if within.sum() > 1:
            leads = ours[within].astype(float) - theirs[within]
            print(
                f"{name:>13}  {within.sum():5}  {ours[within].mean():10.3f}  "
                f"{theirs[within].mean():.3f}  {leads.mean():+.3f}  {sem(leads):.3f}"
            )


if __name__ == "__main__":
    main()
