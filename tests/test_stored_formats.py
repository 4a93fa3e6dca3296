"""What each released format looked like. Add a folder for a new one, and never change an old one."""

import shutil
from pathlib import Path

import pytest

from solution.emotion.classifier import EmotionClassifier
from solution.social.selection import select_dimensions
from tests.scripted import BACKEND
from tests.support import ROOT, predictions, shoptalk, summary

FLAGS = ("--backend", BACKEND, "--model", "script.json", "--encoder", "none")


@pytest.fixture(
    autouse=True, params=sorted((ROOT / "tests" / "stored").iterdir()), ids=lambda path: path.name
)
def stored(request, own_folders):
    shutil.copytree(request.param, ".", dirs_exist_ok=True)


def test_a_run_folder_compares_and_resumes():
    assert "0 of 2 shared samples changed" in shoptalk("compare", "run", "run").stdout
    before = predictions("run")
    shoptalk("shop", "questions.jsonl", *FLAGS, "--out", "run")
    assert (predictions("run")[:2], summary("run")["samples"]) == (before, 10)


def test_a_calibration_is_used():
    shoptalk("shop", "questions.jsonl", *FLAGS, "--calibration", "calibration", "--out", "out")
    assert (summary()["score"], predictions()[0]["method"]) == (1, "similarity")


def test_a_classifier_labels():
    assert EmotionClassifier.load(Path("classifier")).probabilities(["开心", "难过"]).argmax(
        axis=1
    ).tolist() == [5, 2]


def test_a_store_and_its_export_open():
    shoptalk("dimensions", "import", "dimensions.json", "--store", "new.db")
    for store in ("dimensions.db", "new.db"):
        assert [dimension.name for dimension in select_dimensions("mine", Path(store))] == [
            "tact",
            "goal",
        ]
