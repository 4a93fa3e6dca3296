"""A gate on the score of a real model, at a level that answers without its help do not reach."""

import pytest

from tests.support import SAMPLES, SMALL_MODEL, Script, outputs, predictions, shoptalk, summary

# SmolLM2-135M scores 0.64 on these questions.
GATE = 0.58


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
    assert outputs(real_run)[3] in "bosch cordless drill 18v"


def test_its_report_shows_what_the_model_was_sent(real_run, opened):
    page, found = opened(folder=real_run), summary(real_run)
    assert f"{found['score']:.3f}" in page.locator("body").inner_text()
    page.fill("#search", "bosch cordless")
    page.locator(".sample summary").first.click()
    shown = page.locator(".sample").first.inner_text()
    assert "got back" in shown
    assert outputs(real_run)[3] in shown


def test_a_stub_fails_it_even_with_the_encoders():
    stub = Script.of(writes=[["1, 2, 3, 4", "5"], ["", "cordless"]]).settings
    assert score("--backend", stub["backend"], "--model", stub["model"]) < GATE


@pytest.mark.engines
def test_direct_prompting_fails_it():
    assert score("--model", SMALL_MODEL, "--protocol", "direct") < GATE
