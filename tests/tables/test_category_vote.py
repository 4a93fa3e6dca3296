"""`categorize --escalate`, with a specialist whose probabilities each test sets."""

from pathlib import Path
from types import SimpleNamespace

import pytest

import solution
from solution.methods.specialists import Classified, Classifier, Description, LabelledText
from solution.methods.specialists.stored import finish_folder
from tests.support import Script, predictions
from tests.tables.test_tables import saved

PATHS = [f"Home > Light > {leaf}" for leaf in ("Bulbs", "Lamps", "Shades", "Cords", "Candles")]
ROWS = {"Floor light": 1, "Nordvik desk lamp": 1, "Luma desk lamp": 1, "LED\nbulb" + " 9W" * 99: 0}


@pytest.fixture
def escalated(monkeypatch):
    def run(chances, **script):
        examples = [LabelledText(text=t, labels={"category": PATHS[at]}) for t, at in ROWS.items()]
        classified = Classified(PATHS[0], 0.5, list(zip(PATHS, chances, strict=False)))
        classifier = SimpleNamespace(classify=lambda texts: [classified] * len(texts))
        monkeypatch.setattr(Classifier, "load", lambda _: classifier)
        Path("classifier").mkdir()
        description = Description(kind="categorize", base="none", labels=PATHS)
        finish_folder(Path("classifier"), description, examples)
        script, table = Script.of(**script), saved("t.csv", ["title"], [["Luma desk lamp"]])
        flags = {"text": "title", "specialist": "classifier", "escalate": 1, "out": "out"}
        solution.run("categorize", table, **flags, **script.settings)
        [row] = predictions()
        return row, script

    return run


def test_the_model_sees_the_likeliest_few_each_with_its_nearest_other_row(escalated):
    row, script = escalated([0.3, 0.25, 0.2, 0.15, 0.1], prefer=["Lamps"])
    [prompt] = script.logged("prompt")
    assert "\n2. Lamps (has: Nordvik desk lamp)\n3. Shades\n4. Cords\n" in prompt
    assert "\n1. Bulbs (has: LED bulb 9W" in prompt
    assert ("Candles" in prompt, len(prompt) < 300) == (False, True)
    assert (row["output"], row["answered_by"]) == (PATHS[1], "model")


@pytest.mark.parametrize(
    ("chances", "chosen"), [([0.8, 0.2], 1), ([0.95, 0.05], 0), ([1, 0], 0), ([0.004, 0.003], 1)]
)
def test_the_models_vote_is_weighed_against_the_specialists_odds(escalated, chances, chosen):
    row, _ = escalated(chances, prefer=["Lamps"])
    assert (row["output"], row["status"]) == (PATHS[chosen], "ok")


def test_a_model_that_misfiles_plain_products_has_no_vote(escalated):
    row, _ = escalated([0.5, 0.5], prefer=["Lamps"], fails_trials=True)
    assert (row["output"], row["skipped"]) == (PATHS[0], "pick")
    assert "fallback" in row["marks"]
