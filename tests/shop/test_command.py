import json
from pathlib import Path

import pytest

import solution
from solution.shop.answers.outputs import parse_output
from solution.shop.question import Kind
from solution.shop.routing.router import route
from tests.support import (
    SAMPLES,
    Script,
    choice,
    open_question,
    outputs,
    predictions,
    read_lines,
    refusal,
    shoptalk,
    summary,
    write_lines,
)


def prompts(file, *flags):
    return [json.loads(line) for line in shoptalk("prompts", file, *flags).stdout.splitlines()]


@pytest.mark.parametrize("scoring", ["packed", "reread", "labels", "none"])
def test_every_output_is_well_formed_on_any_engine(scoring):
    rows = [
        {key: row[key] for key in ("input_field", "is_multiple_choice")}
        for row in read_lines(SAMPLES / "shop.jsonl")
    ]
    questions = [route(row["input_field"], row["is_multiple_choice"]) for row in rows]
    # With every form scored alike the route would be unsure, and the scripted sentence would decide it.
    sure = [[q.source, "attribute"] for q in questions if q.kind is Kind.ENTITIES]
    Script.of(scoring=scoring, picks=sure).run("shop", write_lines("in.jsonl", rows))
    assert summary()["score"] is None
    for question, output in zip(questions, outputs(), strict=True):
        read = parse_output(question.kind, output)
        if question.kind is Kind.CHOICE:
            assert read in question.labels
        elif question.kind is Kind.RANKING:
            assert sorted(read) == question.labels
        elif question.kind is Kind.RETRIEVAL:
            assert len(set(read) & set(question.labels)) == min(3, question.count)
        elif question.kind is Kind.ENTITIES:
            assert all(entity in question.source for entity in read)
        else:
            assert read


def test_the_run_folder_keeps_its_contract():
    row = choice(task_name="fruit", track="amazon-kdd-cup-24-multi-lingual-abilities")
    done = Script.of().run(
        "shop", write_lines("in.jsonl", [choice(track="other"), row]), "--track", 4
    )
    [prediction] = predictions()
    assert prediction.items() >= {"id": 1, "output": "2", "status": "ok", "marks": []}.items()
    assert prediction["confidence"] > 0.99
    assert prediction["signals"]["label"] == [-29.9, -29.9, 0]
    assert (
        summary().items()
        >= {"score": 1, "samples": 1, "status": {"ok": 1, "timeout": 0, "error": 0}}.items()
    )
    assert summary()["seconds"].keys() == {"load", "answer"}
    assert json.loads(Path("out/run.json").read_text())["format"] == 1
    assert read_lines("out/samples.jsonl")[1]["input_field"] == row["input_field"]
    assert "multi-lingual-abilities" in done.stdout
    shoptalk(
        "score",
        "shop",
        "out/samples.jsonl",
        "out/predictions.jsonl",
        "--track",
        4,
        "--out",
        "again",
    )
    assert summary("again")["score"] == 1


def test_answering_sees_no_reference_task_or_metric():
    script = Script.of()
    row = open_question("Explain the category 'Mug'.") | {
        "output_field": "SECRET",
        "task_name": "SECRET",
        "metric": "rougel",
    }
    script.run("shop", write_lines("in.jsonl", [row]))
    sent = "".join(script.logged("prompt"))
    assert "Mug" in sent
    assert "SECRET" not in sent
    assert "rougel" not in sent


def test_plain_sends_the_question_alone_and_keeps_the_text():
    script = Script.of(writes=[["fruit", "The"]])
    script.run("shop", write_lines("in.jsonl", [choice()]), "--plain")
    assert (script.logged("prompt"), outputs()) == ([choice()["input_field"].strip()], ["The"])


def test_direct_is_the_question_under_one_line():
    script = Script.of(writes=[["Mug", "Sure!\nA mug."]])
    rows = [choice(), open_question("Explain the category 'Mug'.")]
    script.run("shop", write_lines("in.jsonl", rows), "--protocol", "direct")
    line = "You are a helpful online shopping assistant."
    assert script.logged("prompt") == [
        f"{line}\n\n{rows[0]['input_field'].strip()}\n\nAnswer: ",
        f"{line}\n\n{rows[1]['input_field']}",
    ]
    assert outputs() == ["2", "Sure!\nA mug."]
    assert "--protocol was direct" in refusal("shop", "in.jsonl", *script.flags, "--out", "out")
    assert "no --plain" in refusal("shop", "in.jsonl", "--protocol", "direct", "--plain")


def test_examples_are_shown_but_never_the_question_itself():
    write_lines("examples.jsonl", [choice("WHICH is a  fruit"), choice("Which is a sweet fruit?")])
    [row] = prompts(write_lines("in.jsonl", [choice()]), "--examples", "examples.jsonl")
    assert "sweet fruit" in row["prompt"]
    assert row["prompt"].count("Answer: 2") == 1


def test_templates_can_be_overridden_and_users_text_stays_text():
    Path("mine/shop").mkdir(parents=True)
    Path("mine/shop/label.jinja").write_text(
        "Mine:{% call user() %}{{ question.stem }}{% endcall %}"
    )
    [row] = prompts(
        write_lines("in.jsonl", [choice("{{ 7 * 7 }} {% call x %}")]), "--templates", "mine"
    )
    assert (
        row.items()
        >= {
            "id": 0,
            "kind": "multiple-choice",
            "labels": [0, 1, 2],
            "prompt": "Mine:\n{{ 7 * 7 }} {% call x %}",
        }.items()
    )


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("lable", "", "did you mean shop/label.jinja"),
        ("label", "\n{% if %}", "line 2"),
        ("label", "{{ stme }}", "'stme' is undefined"),
    ],
)
def test_a_bad_template_is_refused(name, source, cause):
    Path("mine/shop").mkdir(parents=True)
    Path(f"mine/shop/{name}.jinja").write_text(source)
    assert cause in refusal(
        "shop", write_lines("in.jsonl", [choice()]), *Script.of().flags, "--templates", "mine"
    )


def test_config_file_sets_flags_and_flags_override_it():
    Path("settings").mkdir()
    Path("settings/run.toml").write_text('limit = 1\ndeadline = 9\nexamples = "examples.jsonl"\n')
    write_lines("settings/examples.jsonl", [choice()])
    Script.of().run(
        "shop",
        write_lines("in.jsonl", [choice()] * 3),
        "--config",
        "settings/run.toml",
        "--limit",
        2,
    )
    assert summary()["samples"] == 2
    assert json.loads(Path("out/run.json").read_text())["settings"]["deadline"] == 9
    Path("bad.toml").write_text("dedline = 9")
    assert "did you mean deadline" in refusal("shop", "in.jsonl", "--config", "bad.toml")
    assert "--deadline" in refusal("shop", "in.jsonl", "--deadline", 0)


def test_ask_and_the_python_api_agree():
    script = Script.of()
    assert shoptalk("ask", choice()["input_field"], *script.flags).stdout == "2\n"
    with solution.Assistant(**script.settings) as assistant:
        assert assistant.ask(choice()["input_field"]).output == "2"
    assert solution.run("shop", write_lines("in.jsonl", [choice()]), **script.settings).score == 1
    with pytest.raises(solution.InputError, match="did you mean model"):
        solution.run("shop", "in.jsonl", modle="x")
