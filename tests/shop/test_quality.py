"""A gate on the score of a real model, at a level that answers without its help do not reach."""

import pytest

from tests.support import SAMPLES, SMALL_MODEL, Script, outputs, predictions, shoptalk, summary

# SmolLM2-135M scores 0.64 on these questions.
GATE = 0.58


def score(*flags):
    shoptalk("shop", SAMPLES / "shop.jsonl", "--deadline", 600, "--out", "out", *flags)
    return summary()["score"]


def test_the_small_model_passes_the_gate():
    assert score("--model", SMALL_MODEL) > GATE
    assert summary()["status"]["ok"] == summary()["samples"]
    assert all(prediction["model_calls"] for prediction in predictions()[:10])
    assert outputs()[3] in "bosch cordless drill 18v"


def test_a_stub_fails_it_even_with_the_encoders():
    stub = Script.of(writes=[["1, 2, 3, 4", "5"], ["", "cordless"]]).settings
    assert score("--backend", stub["backend"], "--model", stub["model"]) < GATE


@pytest.mark.engines
def test_direct_prompting_fails_it():
    assert score("--model", SMALL_MODEL, "--protocol", "direct") < GATE
