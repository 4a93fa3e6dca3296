"""Each stored form of a specialist and of its unfinished training."""

from pathlib import Path

import pytest

import solution
from solution.emotion.classifier import EmotionClassifier
from solution.methods.specialists import Classifier, Matcher
from tests.specialists.tiny import read_rows, train
from tests.test_stored_formats import restore


def test_stored_specialists_answer_as_they_did():
    restore("specialists-1")
    solution.run("extract", "rows.csv", text="title", group="type", specialist="tagger", out="a")
    solution.run("categorize", "rows.csv", text="title", specialist="classifier", out="b")
    tagged, filed = read_rows("a/results.csv")[1], read_rows("b/results.csv")[1]
    assert (tagged["color"], tagged["size"]) == ("", "2 Person")
    assert float(tagged["confidence"]) == pytest.approx(0.57, abs=0.03)
    assert filed["category"] == "Outdoors > Camping > Tents"
    assert float(filed["confidence"]) == pytest.approx(0.92, abs=0.03)


def test_a_stored_classifier_of_format_2_answers_as_it_did():
    restore("specialists-2")
    [classified] = Classifier.load(Path("classifier")).classify(["Wool tent"])
    assert classified.label == "Outdoors > Camping > Tents"
    assert [chance for _, chance in classified.best] == pytest.approx([0.75, 0.24, 0.01], abs=0.03)


def test_a_stored_matcher_scores_as_it_did():
    restore("matcher-1")
    said, replies = [(True, "tent"), (False, "blue")], ["mug", "lamp", "tent"]
    scores = Matcher.load(Path("matcher")).scores(said, replies, ["green kettle"])
    assert scores.tolist() == pytest.approx([-0.5, 34.1, 10.8], abs=1.5)  # bfloat16 rounds


def test_a_stored_emotion_classifier_with_a_fine_tuned_encoder_answers_as_it_did():
    restore("emotion-2")
    [chances] = EmotionClassifier.load(Path("classifier")).probabilities(["lamp tent"])
    assert chances.tolist() == pytest.approx([0, 0.47, 0, 0.53, 0, 0], abs=0.03)


def test_a_stored_checkpoint_resumes():
    restore("specialists-1")
    steps = []
    flags = {"fields": "color", "base": "tiny-encoder", "epochs": 2}
    train("extract", "rows.csv", "interrupted", lambda *step: steps.append(step), **flags)
    assert steps[0] == ("training", 3)
