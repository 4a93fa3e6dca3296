import csv
import json
from pathlib import Path

import pytest

import solution
from solution.api import TASKS
from solution.cli.terminal import show_table
from solution.resources import SAMPLES
from solution.runs.comparison import Comparison
from solution.runs.comparison_formats import as_table
from tests.fake_server import FakeServer
from tests.support import Script, choice, predictions, refusal, shoptalk, summary, write_lines


@pytest.fixture
def questions():
    rows = [
        choice(f"Fruit {n}?", task_name=f"task_{n // 10}", track="shelf", own=f"00{n}")
        for n in range(30)
    ]
    return write_lines("in.jsonl", rows)


def test_three_runs_make_one_table_in_every_format(questions):
    Script.of("weak", prefer=["sock"]).run("shop", questions, "--protocol", "direct", out="a")
    Script.of("good", fails=["Fruit 1"]).run("shop", questions, out="b")
    Script.of("best").run("shop", questions, "--limit", 20, out="c")
    done = shoptalk("compare", "a", "b", "c", "--format", "csv")
    overall, *tasks = csv.DictReader(done.stdout.splitlines())
    assert "different rows" in done.stderr
    assert [(row["by"], row["name"]) for row in tasks] == [("task", "task_0"), ("task", "task_1")]
    assert (overall["samples"], overall["weak.json, direct"]) == ("20", "0.0000")
    assert overall["good.json, shoptalk difference"] == "0.4500"
    assert 0 < float(overall["best.json, shoptalk difference low"]) < 1
    assert (
        "| task | task\\_0 | 10 |" in shoptalk("compare", "a", "b", "--format", "markdown").stdout
    )
    assert "task & task\\_0 & 10 &" in shoptalk("compare", "a", "c", "--format", "latex").stdout


def test_two_runs_show_their_changes_and_strangers_are_refused(questions):
    Script.of("first", prefer=["sock"]).run("shop", questions, out="first")
    Script.of("second", fails=["Fruit 1"]).run("shop", questions, out="second")
    shown = shoptalk("compare", "first", "second").stdout
    assert "+0.633" in shown
    assert "30 of 30 shared samples changed" in shown
    Script.of().run("shop", write_lines("other.jsonl", [choice()]), out="other")
    assert "answer other samples" in refusal("compare", "first", "other")


def test_a_seeded_sample_of_chosen_tasks_keeps_the_users_columns(questions):
    script, drawn = Script.of(), []
    for out, seed in (("a", 1), ("b", 1), ("out", 2)):
        flags = ("--task", "task_0", "--task", "task_2", "--sample", 3, "--seed", seed)
        script.run("shop", questions, *flags, out=out)
        drawn.append([p["id"] for p in predictions(out)])
    assert drawn[0] == drawn[1] != drawn[2]
    assert [number // 10 for number in drawn[2]] == [0, 0, 0, 2, 2, 2]
    rows = csv.DictReader(Path("out/results.csv").read_text("utf-8-sig").splitlines())
    assert [(row["own"], row["output"]) for row in rows] == [(f"00{n}", "2") for n in drawn[2]]
    assert "task_1" in refusal("shop", questions, *script.flags, "--task", "task1")


@pytest.mark.parametrize("flags", [(), ("--preamble", "Be brief. ")])
def test_completion_sends_plain_text_and_records_its_preamble(questions, flags):
    script = Script.of(writes=[["Fruit", "2"]])
    script.run("shop", questions, "--protocol", "completion", "--limit", 1, *flags)
    preamble = json.loads(Path("out/run.json").read_text())["settings"]["preamble"]
    assert script.logged("prompt") == [preamble + choice("Fruit 0?")["input_field"]]
    assert (preamble == "Be brief. \n\n", summary()["score"]) == (bool(flags), 1)


def test_a_run_says_what_made_it(questions):
    with FakeServer() as server:
        flags = ("--base-url", server.url, "--encoder", "none", "--limit", 1)
        shoptalk("shop", questions, *flags, "--out", "out")
        assert "hub's weights" in refusal("shop", questions, *flags, "--revision", "main")
    [made_by] = json.loads(Path("out/run.json").read_text())["made_by"]
    assert made_by["shoptalk"] == solution.__version__
    assert all(made_by[fact] for fact in ("date", "hardware", "served_as"))
    assert made_by["served_as"] in Path("out/report.html").read_text()


def overall(*runs):
    done = shoptalk("compare", *runs, "--format", "csv")
    return next(csv.reader(done.stdout.splitlines()[1:]), None), done.stderr


def test_judges_are_compared_only_on_the_dimensions_that_both_judged():
    for out, scores in {
        "a": {"goal": 9, "secret": -8},
        "b": {"goal": 9},
        "c": {"secret": 0},
    }.items():
        verdict = {name: {"reasoning": "", "score": score} for name, score in scores.items()}
        answers = write_lines("x.jsonl", [{"id": n, "output": [verdict] * 2} for n in range(2)])
        solution.score("judge", SAMPLES / "episodes.jsonl", answers, out=out)
    row, notes = overall("a", "b")
    assert (row[3], row[9]) == ("9.0000", "0.0000")
    assert "Left out, as not every run judged it: secret" in notes
    assert overall("b", "c")[0] is None


def test_a_ranking_does_not_differ_from_its_own_first_rows():
    Path("in.csv").write_text("q,title,true_score\nmug,a,1\nmug,b,0\nmug,c,0\nmug,d,1\n")
    answers = write_lines("x.jsonl", [{"id": n, "output": o} for n, o in enumerate([3, 2, 9, 1])])
    for out, limit in (("whole", None), ("part", 2)):
        solution.score("rank", "in.csv", answers, query="q", text="title", limit=limit, out=out)
    row, _ = overall("whole", "part")
    assert (row[3], row[6], row[9]) == ("1.0000", "1.0000", "0.0000")


def test_a_narrow_terminal_breaks_no_word_and_tasks_sort_by_number(monkeypatch, capsys):
    rows = write_lines("in.jsonl", [choice(task_name=f"understanding_task{n}") for n in (10, 2)])
    answers = write_lines("x.jsonl", [{"id": n, "output": "2"} for n in range(2)])
    for out in "abc":
        solution.score("shop", rows, answers, out=out)
    monkeypatch.setattr("solution.cli.terminal._PIPED_WIDTH", 80)
    show_table(as_table(Comparison(list(map(Path, "abc")), TASKS)))
    words = capsys.readouterr().out.split()
    assert words.index("understanding_task2") < words.index("understanding_task10")
    assert words.count("difference") == 3


def lines_of(*runs):
    """Each line's samples, two scores and difference, by its name."""
    done = shoptalk("compare", *runs, "--format", "csv")
    rows = csv.reader(done.stdout.splitlines()[1:])
    return {row[1]: (row[2], row[3], row[6], row[9]) for row in rows}, done.stderr


def test_a_failed_judgement_counts_in_no_run():
    def verdict(secret):
        scores = {"goal": 9, "believability": 7, "secret": secret}
        return {n: s and {"reasoning": "", "score": s} for n, s in scores.items()}

    for out, secrets in {"a": (-8, -2), "none": (None, None), "half": (None, -2)}.items():
        rows = [{"id": n, "output": list(map(verdict, secrets))} for n in range(2)]
        solution.score("judge", SAMPLES / "episodes.jsonl", write_lines("x.jsonl", rows), out=out)
    lines, notes = lines_of("a", "none")
    assert lines == {
        "all": ("2", "8.0000", "8.0000", "0.0000"),
        "goal": ("2", "9.0000", "9.0000", "0.0000"),
        "believability": ("2", "7.0000", "7.0000", "0.0000"),
        "secret": ("0", "", "", ""),
    }
    assert "failed in one: secret 4 of 4" in notes
    table = shoptalk("compare", "a", "none", "--format", "markdown").stdout
    assert "| dimension | secret | 0 | unscored | unscored | unscored |" in table
    lines, notes = lines_of("a", "half")
    assert (lines["all"][3], lines["secret"]) == ("0.0000", ("2", "-2.0000", "-2.0000", "0.0000"))
    assert "secret 2 of 4" in notes


def test_simulations_are_paired_by_scenario_although_their_turns_differ():
    for out, score in (("a", 3), ("b", 5)):
        turns = [{"speaker": "Ann", "action_type": "speak", "argument": out}]
        row = {"id": 0, "output": [{"goal": {"reasoning": "", "score": score}}] * 2, "turns": turns}
        answers = write_lines("x.jsonl", [row])
        solution.score("simulate", SAMPLES / "scenarios.jsonl", answers, limit=1, out=out)
    assert lines_of("a", "b")[0]["all"] == ("1", "3.0000", "5.0000", "2.0000")


def test_extractions_are_compared_on_the_fields_that_they_share():
    table = "title,true_brand,true_color,true_size\nmug,Brava,red/blue,L\njug,Luma,red,S\n"
    Path("in.csv").write_text(table)
    Path("relabelled.csv").write_text(table.replace("Luma,red", "Luma,pink"))
    schema = {"brand": {}, "color": {"multiple": True}, "size": {}}
    Path("schema.json").write_text(json.dumps(schema))
    for out, file, outputs in [
        ("a", "in.csv", [{"brand": "x", "color": "blue"}, {"brand": "x", "color": "red"}]),
        ("b", "in.csv", [{"color": "blue; red", "size": "L"}, {"color": "red", "size": "S"}]),
        ("c", "in.csv", [{"size": "L"}, {"size": "S"}]),
        ("d", "relabelled.csv", [{"color": "blue"}, {"color": "pink"}]),
    ]:
        answers = write_lines("x.jsonl", [{"id": n, "output": o} for n, o in enumerate(outputs)])
        settings = {"text": "title", "fields": ",".join(outputs[0]), "schema": "schema.json"}
        solution.score("extract", file, answers, out=out, **settings)
    Path("schema.json").unlink()
    lines, notes = lines_of("a", "b")
    assert lines == {"all": ("2", "0.8000", "1.0000", "0.2000")}
    assert "not every run has the field: brand, size" in notes
    assert "1 of 2 shared samples changed" in shoptalk("compare", "a", "b").stdout
    assert "share no scored sample" in shoptalk("compare", "a", "c").stdout
    lines, notes = lines_of("a", "d")
    assert lines == {"all": ("1", "0.6667", "0.6667", "0.0000")}
    assert "true values differ: 1" in notes


def test_one_table_is_compared_whatever_was_read_with_its_fallbacks_and_the_shops_ids():
    rows = "".join(f"Brava red mug {n},K-{n},{'Oak' * n},Brava,red\n" for n in range(3))
    Path("in.csv").write_text(f"title,sku,more,true_brand,true_color\n{rows}")
    flags = ("--text", "title", "--fields", "brand,color")
    answers = [{"id": n, "output": {"brand": "Brava", "color": "red"}} for n in range(3)]
    shoptalk("score", "extract", "in.csv", write_lines("x.jsonl", answers), *flags, "--out", "a")
    script = Script.of(writes=[["", " Brava\ncolor: red"]], prefer=["Yes"], fails=["mug 1"])
    script.run("extract", "in.csv", *flags, "--text", "more", out="b")
    lines, notes = lines_of("a", "b")
    assert lines == {"all": ("3", "1.0000", "0.8000", "-0.2000")}
    assert notes == "note: Fallbacks in script.json, shoptalk: 1 of 3 samples.\n"
    shown = " ".join(shoptalk("compare", "a", "b").stdout.split())
    assert "K-1 all color: red; brand: Brava color: none; brand: none 1.000 0.000" in shown


def test_a_changed_judgement_shows_its_score_and_a_failed_judge_blames_no_input():
    for out, score in (("a", 3), ("b", 8), ("failed", None)):
        goal = score and {"reasoning": f"{'They talked it over. ' * 5}{out}", "score": score}
        answers = write_lines("x.jsonl", [{"id": 0, "output": [{"goal": goal}] * 2}])
        solution.score("judge", SAMPLES / "episodes.jsonl", answers, limit=1, out=out)
    shown = shoptalk("compare", "a", "b").stdout
    assert ("2 goal score: 3" in shown, "2 goal score: 8" in shown) == (True, True)
    assert "Every judgement failed" in Path("failed/report.html").read_text()
