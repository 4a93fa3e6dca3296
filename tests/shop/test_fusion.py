import json
from pathlib import Path

from tests.support import (
    Script,
    choice,
    open_question,
    outputs,
    predictions,
    shoptalk,
    summary,
    write_lines,
)

ENTITY = open_question("Extract the entity type 'brand'.\nQuery: red anker bank")


def calibration(recipes):
    Path("fitted").mkdir()
    Path("fitted/calibration.json").write_text(
        json.dumps({"format": 1, "model": "script.json", "recipes": recipes})
    )
    return "--calibration", "fitted"


def test_calibration_learns_to_distrust_a_model_that_is_always_wrong():
    script = Script.of(prefer=["brick"])
    rows = [choice(f"Which is the 'pear' number {n}?") for n in range(30)]
    fit = "train", "calibration", write_lines("in.jsonl", rows), *script.flags, "--out", "fitted"
    shoptalk(*fit)
    asked = len(script.logged("prompt"))
    shoptalk(*fit)
    assert len(script.logged("prompt")) == asked
    script.run("shop", "in.jsonl", out="default")
    script.run("shop", "in.jsonl", "--calibration", "fitted")
    assert (summary("default")["score"], summary()["score"]) == (0, 1)


def test_a_calibration_from_an_engine_that_cannot_score_spans_leaves_them_to_the_model():
    no_pass = {"passes": [], "weights": {"opens_phrase": 9}}
    flags = calibration({"entity": {"stages": [no_pass]}})
    script = Script.of(scoring="reread", writes=[["red anker", "anker"]])
    script.run("shop", write_lines("in.jsonl", [ENTITY]), *flags)
    assert (outputs(), predictions()[0]["method"]) == (["anker"], "copied")


def test_a_calibration_scores_spans_and_adds_sums():
    text = {"passes": ["text"], "weights": {"text": 1}}
    flags = calibration(
        {"entity": {"stages": [text]}, "short options, no passage": {"stages": [text]}}
    )
    total = choice(input_field="Total weight of 'Rice 2 lb, Pack of 3'?\n0. 2 lb\n1. 6 lb")
    Script.of(prefer=["bank"]).run("shop", write_lines("in.jsonl", [ENTITY, total]), *flags)
    assert outputs() == ["bank", "1"]
    assert [row["method"] for row in predictions()] == ["text", "text"]
