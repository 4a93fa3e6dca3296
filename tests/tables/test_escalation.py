"""Specialists in runs and in the assistant. Their networks are scripted, to set each confidence."""

import re
from contextlib import closing
from pathlib import Path

import pytest

import solution
from solution.client.skills import AssistantSettings, start_skills
from solution.methods.specialists import (
    Classified,
    Classifier,
    Description,
    LabelledText,
    Tagged,
    Tagger,
)
from solution.methods.specialists.stored import finish_folder
from solution.methods.specialists.tagger import CandidateValue
from solution.tables.categorize.categorizer import Categorization
from solution.tables.specialists.escalation import Escalation
from tests.support import Script, count_lines, shoptalk
from tests.tables.test_tables import results, saved

TITLES = [f"Luma Brava lamp {sureness}" for sureness in (95, 20, 80, 30, 70, 99, 75, 85, 90, 65)]
LAMPS, BULBS = "Home > Lamps", "Home > Bulbs"


class ScriptedTagger:
    """Its brand is a text's first word, and the text's number is its confidence in percent."""

    fields = ("brand", "color")
    examples = (LabelledText(text="Nordvik desk lamp", labels={"brand": "Nordvik", "color": ""}),)

    description = Description(kind="extract", base="none")

    def __init__(self):
        self.batches = []

    def candidates(self, texts, groups):
        first, second, *_ = texts[0].split()
        chances = {first: _sure(texts[0]), second: 1 - _sure(texts[0])}
        return [[CandidateValue("brand", word, [chance]) for word, chance in chances.items()]]

    def tag(self, texts, groups):
        self.batches.append(len(texts))
        return [
            Tagged({"brand": text.split()[0], "color": None}, {"brand": _sure(text), "color": 1.0})
            for text in texts
        ]


class ScriptedClassifier:
    labels = (LAMPS, BULBS)
    examples = (LabelledText(text="Nordvik desk lamp", labels={"category": LAMPS}),)

    def classify(self, texts):
        return [Classified(BULBS, _sure(t), [(BULBS, 0.6), (LAMPS, 0.4)]) for t in texts]


def _sure(text):
    return int(re.search(r"\d+", text)[0]) / 100


@pytest.fixture(autouse=True)
def tagger(monkeypatch):
    tagger, classifier = ScriptedTagger(), ScriptedClassifier()
    monkeypatch.setattr(Tagger, "load", lambda _: tagger)
    monkeypatch.setattr(Classifier, "load", lambda _: classifier)
    for kind, scripted, known in (
        ("extract", tagger, {"fields": tagger.fields}),
        ("categorize", classifier, {"labels": classifier.labels}),
    ):
        Path(kind).mkdir()
        finish_folder(Path(kind), Description(kind=kind, base="none", **known), scripted.examples)
    return tagger


@pytest.fixture
def script():
    return Script.of(writes=[["", " Brava\ncolor: none"]], prefer=["Lamps"])


def run(script, titles=TITLES, task="extract", **settings):
    table = saved("t.csv", ["title"], [[title] for title in titles])
    settings = {"text": "title", "specialist": task, "out": "out", **script.settings, **settings}
    return solution.run(task, table, **settings)


def by_model():
    return [row["title"][-2:] for row in results() if row["answered_by"] == "model"]


def test_a_specialist_answers_in_batches_with_no_language_model(script, tagger):
    run(script)
    first = results()[0]
    assert list(first)[1:5] == ["brand", "color", "confidence", "answered_by"]
    assert list(first.values())[1:] == ["Luma", "", "0.95", "specialist", "", "ok"]
    assert (tagger.batches, script.logged("loaded")) == ([10], [])


def test_a_sample_is_spread_over_the_file_and_can_grow(script, tagger):
    few = [p.id for p in run(script, sample=3).predictions]
    assert few != [0, 1, 2]
    assert {*few} < {p.id for p in run(script, sample=5).predictions}
    assert tagger.batches == [3, 2]


def test_the_least_confident_share_goes_to_the_model_with_its_nearest_examples(script):
    assert run(script, escalate=0.2).summary["escalated"] == 2
    assert by_model() == ["20", "30"]
    assert [row["brand"] for row in results()[:3]] == ["Luma", "Brava", "Luma"]
    assert "brand: Nordvik" in script.logged("prompt")[0]
    assert count_lines("out/predictions.jsonl") == 10
    run(script, escalate=0.2)
    assert (by_model(), len(script.logged("loaded"))) == (["20", "30"], 1)


def test_the_model_does_not_overrule_a_sure_specialist(script):
    run(script, ["Luma Brava lamp 95", "Luma Brava lamp 65"], escalate=1)
    assert ([row["brand"] for row in results()], by_model()) == (["Luma", "Brava"], ["95", "65"])


def test_escalating_resumes_after_the_model_could_not_load(script, tagger):
    saved_script = script.path.read_text()
    script.path.write_text("broken")
    with pytest.raises(solution.ShoptalkError):
        run(script, escalate=0.2)
    script.path.write_text(saved_script)
    run(script, escalate=0.2)
    assert (by_model(), tagger.batches) == (["20", "30"], [10, 1, 1])


def test_compare_names_the_specialist_of_a_run_that_escalates(script):
    run(script, escalate=0.2, out="few")
    run(script, escalate=0.5, out="many")
    shown = shoptalk("compare", "few", "many", "--format", "csv").stdout
    assert f"extract + {script.path.name}, shoptalk (few)" in shown


def test_the_specialists_answer_stands_where_the_model_fails():
    run(Script.of(writes=[["", " Brava\ncolor: none"]], fails=["lamp 20"]), escalate=0.2)
    failed = results()[1]
    assert (failed["brand"], failed["answered_by"]) == ("Luma", "specialist")
    assert (failed["status"], failed["marks"]) == ("error", "fallback")


def test_an_update_escalates_only_among_the_new_rows(script, tagger):
    run(script, escalate=0.2)
    tagger.batches.clear()
    run(
        script, [*TITLES[4:], "Luma Brava lamp 10", "Luma Brava lamp 98"], escalate=0.2, update=True
    )
    assert (by_model(), tagger.batches) == (["10"], [2, 1])


def test_a_row_that_breaks_the_specialist_costs_no_other(script):
    result = run(script, [*TITLES, "no number"])
    assert [row["status"] for row in results()] == ["ok"] * 10 + ["error"]
    assert result.engine_failure is None
    assert run(script, ["no number"], out="other").engine_failure


def test_a_spent_budget_leaves_marked_rows(script):
    run(script, budget=1e-9)
    assert all("budget" in row["marks"] and not row["brand"] for row in results())


def test_a_value_outside_the_schema_is_the_first_to_be_escalated(script):
    Path("s.toml").write_text("[brand]\nsynonyms = { 'Luma Ltd' = ['Luma'], Brava = [] }")
    run(script, ["Luma lamp 20", "Odd Brava lamp 99"], schema="s.toml", escalate=0.5)
    assert [row["brand"] for row in results()] == ["Luma Ltd", "Brava"]
    assert by_model() == ["99"]


def test_categories_are_escalated_too(script):
    run(script, task="categorize", escalate=0.1)
    assert [row["category"] for row in results()[:3]] == [BULBS, LAMPS, BULBS]
    assert "Nordvik desk lamp" in script.logged("prompt")[0]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"specialist": "categorize"}, "is from `train categorize`"),
        ({"specialist": "nowhere"}, "not a specialist"),
        ({"fields": "colour"}, "did you mean color"),
        ({"specialist": None, "fields": "brand", "escalate": 0.2}, "needs --specialist"),
        ({"escalate": 20}, "from 0 to 1"),
    ],
)
def test_a_mistake_is_named(script, settings, words):
    with pytest.raises(solution.InputError, match=words):
        run(script, **settings)


def test_the_assistant_loads_the_language_model_only_when_it_is_needed(script, tagger):
    with solution.Assistant(**script.settings, specialist=["extract", "categorize"]) as assistant:
        assert [p.output["brand"] for p in assistant.extract(TITLES)] == ["Luma"] * 10
        assert assistant.categorize(TITLES[0]).details["confidence"] == 0.95
        assert (tagger.batches, script.logged("loaded")) == ([10], [])
        assert assistant.extract(TITLES[0], "maker,color").output["maker"] == "Brava"


def test_the_assistant_escalates_a_share_of_a_list_and_a_doubtful_text(script):
    with solution.Assistant(**script.settings, specialist="extract", escalate=0.2) as assistant:
        brands = [p.output["brand"] for p in assistant.extract(TITLES)]
        assert [at for at, brand in enumerate(brands) if brand == "Brava"] == [1, 3]
        alone = [assistant.extract(f"Luma Brava {n}").details["answered_by"] for n in (90, 5)]
        assert alone == ["specialist", "model"]


def test_the_services_solver_escalates_only_a_doubtful_text(script):
    settings = AssistantSettings.load(**script.settings, specialist="categorize", escalate=0.2)
    with closing(start_skills(settings)) as solver:
        sure, doubtful = (solver.solve_in_order([Categorization(t)])[0] for t in ("a 95", "a 5"))
    assert (sure.output, sure.details["model_calls"]) == (BULBS, 0)
    assert (doubtful.output, doubtful.details["confidence"]) == (LAMPS, 0.05)


def test_texts_that_come_one_by_one_are_escalated_at_the_asked_rate():
    escalation = Escalation(0.2)
    confidences = [0.8 + (n * 37 % 1000) / 5000 for n in range(1000)]
    escalated = [c for c in confidences if escalation.is_in_doubt(str(c), c)]
    assert 150 < len(escalated) < 220
    assert max(escalated) < 0.85
