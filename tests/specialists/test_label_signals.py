import numpy as np

from solution.methods.specialists import label_ngrams
from solution.methods.specialists.label_ngrams import LabelNgrams
from solution.methods.specialists.label_paths import LabelPaths, distinct_names


def test_a_label_with_no_score_gains_from_its_branch():
    paths = LabelPaths(["Men > Boots", "Men>Socks", "Women > Socks", "Men"])
    assert paths.pooled(np.float32([[1, 0, 0, 0]])).tolist() == [[1, 0.5, 0, 1]]
    assert paths.is_parent.tolist() == [False, False, False, True]


def test_labels_with_no_hierarchy_keep_their_scores():
    assert LabelPaths(["yes", "no"]).pooled(np.float32([[0.75, 0.25]])).tolist() == [[0.75, 0.25]]


def test_twins_are_named_up_to_where_they_differ():
    labels = [f"Shop > {who} > Shoes > Sport > Running" for who in ("Men", "Women")]
    assert distinct_names([*labels, "Shop > Men > Shoes > Sport > Golf", "Gifts"]) == [
        "Running, Sport, Shoes, Men",
        "Running, Sport, Shoes, Women",
        "Golf, Sport, Shoes",
        "Gifts",
    ]


def test_the_ridge_keeps_rare_labels_when_rows_are_too_many(monkeypatch):
    monkeypatch.setattr(label_ngrams, "_MOST_RIDGE_ROWS", 4)
    texts = [*(f"Brava kettle {size}" for size in range(9)), "Tessaly kettle"]
    ngrams = LabelNgrams(texts, [0] * 9 + [2], ["Kettles", "Tents", "Brands"])
    similarities, by_ridge = ngrams.scores(["Tessaly mug", "Brava mug", "Dome tent"])
    assert by_ridge[:2].argmax(axis=1).tolist() == [2, 0]
    assert (similarities[2].argmax(), by_ridge[:, 1].any()) == (1, False)
