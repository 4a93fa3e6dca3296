"""Files and flags, as the tasks and the command line take them."""

import json
import os
from pathlib import Path

import pytest

import solution
from solution.api import TASKS
from solution.errors import InputError
from solution.methods.corpus import MAX_CORPUS_BYTES
from solution.multiturn.task import SelectSettings
from solution.training.lora.settings import LoraSettings
from tests.files.saving import CASES, saved
from tests.support import Script, choice, read_lines, refusal, shoptalk, summary

TEXT = "這個水壺很好用"
AGENTS = [{"name": "A", "goal": "x"}, {"name": "B", "goal": "y"}]
INPUTS = {
    "shop": choice(TEXT),
    "persona": [[TEXT, "好"]],
    "emotion": [[TEXT, 1]],
    "reply": [[TEXT]],
    "select": {"context": [TEXT], "candidates": ["好"]},
    "judge": {"scenario": TEXT, "agents": AGENTS, "turns": [{"speaker": "A"}]},
    "simulate": {"scenario": TEXT, "agents": AGENTS},
}


def in_big5(content):
    return saved(json.dumps(content, ensure_ascii=False).encode("big5"))


@pytest.mark.parametrize("task", INPUTS)
def test_every_task_obeys_the_encoding(task):
    settings = TASKS[task].settings_type.load(encoding="BIG5")
    assert TEXT in TASKS[task].read(in_big5(INPUTS[task]), settings)[0].model_dump_json()


def test_a_corpus_is_indexed_again_in_another_encoding():
    path = in_big5([[TEXT, TEXT]])
    found = [
        SelectSettings(corpus=path, encoding=name).open_corpus().sample()[0].reply
        for name in ("big5", "big5hkscs")
    ]
    assert (found, len(list(Path("cache/indexes").glob("*/corpus.json")))) == ([TEXT] * 2, 2)


def test_the_encoding_flag():
    assert TEXT in shoptalk("prompts", in_big5(choice(TEXT)), "--encoding", "big5").stdout
    assert "--encoding: no encoding is called hex" in refusal("shop", "x", "--encoding", "hex")


@pytest.mark.parametrize("task", INPUTS)
def test_missing_and_empty_files(task):
    with pytest.raises(InputError, match=r"absent\.json: no such file"):
        solution.run(task, "absent.json")
    for name in ("empty.json", "empty.txt"):
        with pytest.raises(InputError, match=f"{name}: holds no"):
            solution.run(task, saved("\n", name))


def test_half_characters_in_a_files_name_and_text_end_no_run():
    row = {"input_field": "Say \ud83d", "output_field": "cut \ud83d", "metric": "unicode-rougel"}
    questions = saved(json.dumps(row), os.fsdecode("问题.jsonl".encode("gbk")))
    answers = saved(json.dumps({"id": 0, "output": "cut \ud83d"}))
    shoptalk("score", "shop", questions, answers, "--out", "out")
    assert summary()["score"] == 1


def test_a_bad_line_is_named_before_the_model_loads():
    script = Script.of()
    path = saved(json.dumps(choice()) + '\n{"input_field": "a"')
    assert "saved.txt, line 2: not valid JSON" in refusal("shop", path, *script.flags)
    assert script.logged("loaded") == []


def test_a_run_says_how_it_read_its_files():
    script = Script.of()
    flags = ("--with-replies", "--corpus", CASES / "lccc.json")
    done = script.run("reply", CASES / "lccc_tab.txt", *flags)
    assert done.stderr.count("is read as a dialogue on each line") == 1
    references = [row["reference"] for row in read_lines("out/samples.jsonl")]
    assert references == ["已 经 烧 好 了", "那 我 等 你", "刚 吃 完 面 条"]


@pytest.mark.parametrize("task", ["persona", "emotion", "reply"])
def test_too_large_a_corpus_is_refused_unread(task):
    for name in ("a", "b"):
        with saved("", f"corpus/{name}.txt").open("wb") as file:
            file.truncate(MAX_CORPUS_BYTES // 2 + 1)
    with pytest.raises(InputError, match=r"--corpus: corpus has 4\.0 GB, and a corpus may have 4"):
        TASKS[task].settings_type.load(corpus="corpus")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"track": 9}, "--track: should be from 1 to 5, but is 9"),
        ({"track": 0}, "--track: should be from 1 to 5, but is 0"),
        ({"deadline": float("nan")}, "--deadline: should be above 0, but is nan"),
        ({"context_length": 5}, "--context-length: should be at least 128, but is 5"),
    ],
)
def test_a_number_out_of_range_gets_the_range(given, message):
    with pytest.raises(InputError, match=f"^{message}$"):
        TASKS["shop"].settings_type.load(**given)


def test_a_range_is_named_whole_for_a_config_file_too():
    with pytest.raises(
        InputError, match=r"validation: should be at least 0 and below \S+, but is 2"
    ):
        LoraSettings.load(saved("validation = 2", "train.toml"))
