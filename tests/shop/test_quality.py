"""Gates on the scores of real models, at levels that answers without their help do not reach."""

import pytest

from solution.engine.default_model import SMALL_MODEL as WEAK_MACHINES_MODEL
from tests.support import (
    SAMPLES,
    SMALL_MODEL,
    Script,
    outputs,
    predictions,
    read_lines,
    shoptalk,
    summary,
    write_lines,
)

# SmolLM2-135M scores 0.64 on these questions.
GATE = 0.58
# SmolLM2-360M scores 0.84 on those that its calibration answers.
CALIBRATED_GATE = 0.78
BRAND, EXPLANATION = 3, 4  # rows of the sample


def score(*flags, out="out"):
    shoptalk("shop", SAMPLES / "shop.jsonl", "--deadline", 600, "--out", out, *flags)
    return summary(out)["score"]


@pytest.fixture(scope="module")
def real_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOPTALK_CACHE", str(folder / "cache"))
        score("--model", SMALL_MODEL, out=folder / "out")
    return folder / "out"


def test_the_small_model_passes_the_gate(real_run):
    found = summary(real_run)
    assert found["score"] > GATE
    assert found["status"]["ok"] == found["samples"]
    assert all(prediction["model_calls"] for prediction in predictions(real_run)[:10])


def test_its_report_shows_what_the_model_was_sent(real_run, opened):
    page, found = opened(folder=real_run), summary(real_run)
    assert f"{found['score']:.3f}" in page.locator("body").inner_text()
    page.fill("#search", "explain the product category 'garlic press'")
    page.locator(".sample summary").first.click()
    sent, got = (
        page.locator(f".sample dt:text-is('{name}') + dd").last.text_content()
        for name in ("sent", "got back")
    )
    exchange = predictions(real_run)[EXPLANATION]["exchanges"][-1]
    assert ("[assistant] " in sent, "Garlic Press" in sent.rpartition("[user] ")[2]) == (True, True)
    assert [got] == exchange["wrote"] != [""]


def test_a_weak_machines_model_passes_its_gate_with_the_shipped_calibration():
    rows = [
        row
        for row in read_lines(SAMPLES / "shop.jsonl")
        if row["task_type"] != "generation" or row["task_name"] == "review_keyphrase"
    ]
    flags = ("--model", WEAK_MACHINES_MODEL, "--deadline", 600, "--out", "out")
    shoptalk("shop", write_lines("in.jsonl", rows), *flags)
    assert summary()["score"] > CALIBRATED_GATE
    assert {row["method"] for row in predictions()} == {
        "similarity",
        "text",
        "label+text",
        "conversion",
    }
    assert outputs()[BRAND] == "bosch"


def test_a_stub_fails_it_even_with_the_encoders():
    stub = Script.of(writes=[["1, 2, 3, 4", "5"], ["", "cordless"]]).settings
    assert score("--backend", stub["backend"], "--model", stub["model"]) < GATE


@pytest.mark.engines
def test_direct_prompting_fails_it():
    assert score("--model", SMALL_MODEL, "--protocol", "direct") < GATE
