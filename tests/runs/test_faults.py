"""Nothing that is done for one sample ends a run or an evaluator's batch."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import solution
from agents.user_config import UserAgent
from models.user_config import UserModel
from solution.runs import results
from solution.runs.family import Answer, Answerer
from solution.shop.task import SHOP
from tests.support import Script, choice, predictions, read_lines, summary, write_lines


class Faulty(Answerer):
    def answers(self, question, model):
        if "at once" in question.text:
            raise solution.InputError("no route")
        if "never" in question.text:
            return
        yield Answer("1")
        if "later" in question.text:
            raise KeyError("\ud83d")
        unwritable = {"id": 99, "odd": {(1, 2): {3}, "big": 10**5000, "half": "\ud83d"}}
        yield Answer("2", unwritable if "odd" in question.text else {})

    def fallback(self, question):
        return Answer("3") if "twice" not in question.text else 1 / 0


STEMS = ["at once", "at once, twice", "never", "later", "odd", "sound"]
ANSWERS = ["3", "0", "3", "1", "2", "2"]


@pytest.fixture
def faulty(monkeypatch):
    monkeypatch.setattr(SHOP, "answerer", lambda _: Faulty())


def run_shop(stems, **script):
    source = write_lines("in.jsonl", [choice(stem) for stem in stems])
    return solution.run("shop", source, **Script.of(**script).settings, out="out")


@pytest.mark.usefixtures("faulty")
@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_fault_at_any_step_of_answering_is_marked(concurrency):
    run_shop(STEMS, concurrency=concurrency)
    rows = predictions()
    assert [(row["id"], row["output"]) for row in rows] == list(enumerate(ANSWERS))
    assert [row["marks"] for row in rows] == [
        *[["fallback", "last_resort"]] * 3,
        ["fallback"],
        [],
        [],
    ]
    assert (rows[0]["status"], rows[0]["error"]) == ("error", "no route")
    assert rows[4]["odd"] == {"(1, 2)": "{3}", "big": "int", "half": "\ufffd"}


@pytest.mark.usefixtures("faulty")
def test_an_evaluators_batch_survives_faults_and_a_sample_past_the_limit(caplog):
    model = UserModel(**Script.of().settings)
    assert model.batch_predict({"prompt": [*STEMS, "x" * 1_000_001]}, True) == [*ANSWERS, "3"]
    assert "over 1,000,000 characters" in caplog.text
    model.close()


@pytest.mark.parametrize("fault", ["raises", "is infinite"])
def test_a_sample_that_cannot_be_scored_is_unscored_and_listed(monkeypatch, caplog, fault):
    score = SHOP.score

    def fragile(answered, settings):
        scorecard = score(answered, settings)
        if not any("bad" in sample.input_field for sample, _ in answered):
            return scorecard
        if fault == "raises":
            raise OverflowError("too large")
        return replace(scorecard, samples=[replace(s, score=1e999) for s in scorecard.samples])

    monkeypatch.setattr(SHOP, "score", fragile)
    assert run_shop(["Fruit?", "bad", "Fruit?", "Fruit?", "bad"]).score == 1
    assert [row["score"] for row in read_lines("out/scores.jsonl")] == [1, None, 1, 1, None]
    assert [row["id"] for row in summary()["unscored"]] == [1, 4]
    assert "2 of 5 samples are unscored" in caplog.text
    assert 'id="samples"' in Path("out/report.html").read_text()


def test_the_summary_is_written_when_scores_exports_and_the_report_all_fail(monkeypatch):
    for owner, name in [(SHOP, "score"), (SHOP, "exports"), (results, "render_report")]:
        monkeypatch.setattr(owner, name, lambda *_: {}["<b>"])
    assert run_shop(["Fruit?"] * 2).score is None
    assert (len(summary()["unscored"]), len(summary()["unexported"])) == (2, 2)
    assert "could not be drawn (KeyError: &#39;&lt;b&gt;" in Path("out/report.html").read_text()


def test_half_an_emoji_in_a_reply_is_replaced():
    source = write_lines("in.jsonl", [{"input_field": "Explain what a kettle is."}])
    Script.of(writes=[["kettle", "It boils \ud83d water."]]).run("shop", source)
    [row] = predictions()
    assert (row["output"], row["status"]) == ("It boils \ufffd water.", "ok")


def test_half_an_emoji_in_a_question_never_reaches_the_model():
    script = Script.of()
    with solution.Assistant(**script.settings) as assistant:
        prediction = assistant.ask(choice("Fruit \ud83d or \ud83c\udf50?")["input_field"], True)
    assert (prediction.output, prediction.marks) == ("2", ("mended",))
    assert any("Fruit \ufffd or 🍐?" in prompt for prompt in script.logged("prompt"))


def test_the_prompt_track_takes_half_an_emoji_and_a_huge_turn():
    said = [{"persona_id": "A", "text": "I grow pears \ud83d. " * 30_000}]
    turns = [{"persona B": ["I keep bees \udc00."], "dialogue": said}]
    agent = UserAgent(prompt_track=True, encoder="none")
    sent = json.dumps(agent.generate_responses(turns, [])["prompts"], ensure_ascii=False)
    assert "I keep bees \ufffd" in sent
    assert len(sent.encode()) < 5000
    [reply] = agent.generate_responses(turns, ["My bees \ud83d like flowers."])["final_responses"]
    assert reply.encode()
