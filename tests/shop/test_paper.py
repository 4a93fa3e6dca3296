import json
import math
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest

from solution.errors import InputError
from solution.files import archive
from solution.runs.family import Prediction
from solution.shop.evaluation.files import read_shop
from solution.shop.evaluation.samples import ShopSample
from solution.shop.evaluation.scoring import score_sample
from tests.support import ROOT, Script, choice, refusal, shoptalk, summary, write_lines

SECOND = 1 / math.log2(3)


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile("data.zip", "w", compression) as opened:
        for name, content in files.items():
            opened.writestr(name, content)
    return Path("data.zip")


@pytest.fixture
def download():
    """Answering 2 throughout gives the skills 1/3, 1, 1 and 0, and the tasks a mean of 1/2."""
    references = {"1_concept": [2, 0, 0], "2_b": [2], "3_c": [2], "4_d": [0]}
    skills = {
        f"skills/skill{name}.json": lines(
            *(
                choice(f"Fruit {name} {at}?", output_field=right, task_name=f"{name} {at}")
                for at, right in enumerate(rights)
            )
        )
        for name, rights in references.items()
    }
    return zipped(skills | {"__MACOSX/skills/._skill1_concept.json": "\0"})


@pytest.mark.parametrize(
    ("metric", "output", "reference", "kit", "paper"),
    [
        ("accuracy", " 2.", 2, 1, 1),
        ("accuracy", "\n2", 2, 1, 0),
        ("hit rate@3", "6, 8, 10\n\nThe review", [6, 8, 10], 1, 2 / 3),
        ("hit rate@3", "[6, 8, 10]", [6, 8, 10], 1, 1 / 3),
        ("ndcg", "\n2, 1\n\nTop 2", [0, 1], 1, 1),
        ("ndcg", "2, 2, 2", [0, 1], 0, 1 + SECOND),
        ("ndcg", "6, 1", [0, 0, 0, 0, 0, 1], 0, 1),
        ("ndcg", "-7, 2", [0, 1], 1, SECOND),
        ("micro f1", "\ntablette\n\nQuery: x", ["Tablette"], 0, 1),
        ("micro f1", "['mug']", ["mug"], 1, 0),
        ("bleu", " \nein roter großer Becher", "ein roter großer Becher", 1, 0),
    ],
)
def test_each_reads_an_output_by_its_own_rules(metric, output, reference, kit, paper):
    sample = ShopSample(input_field="?", metric=metric, output_field=reference)
    scores = [score_sample(sample, Prediction(0, output), by).score for by in ("kit", "paper")]
    assert scores == pytest.approx([kit, paper])


def test_a_files_name_gives_the_papers_metric():
    row = {"input_field": "Explain the category 'Mug'.", "target_field": "a cup"}
    names = ["a_extraction", "b_translation", "c_translation_JP", "d_multilingual", "e"]
    files = {f"generation/{name}_dataset.json": lines(row) for name in names}
    files["generation/f_extraction_dataset.json"] = lines(row | {"metric": "bleu"})
    samples = read_shop(zipped(files))
    assert [sample.metric_under("paper") for sample in samples] == [
        *("rougel", "bleu", "jp-bleu", "multilingual-sent-transformer", "sent-transformer", "bleu")
    ]
    assert samples[0].metric_under("kit") == "sent-transformer"


def test_the_download_gives_a_leaderboard_row(download):
    script = Script.of(writes=[["Fruit", "2"]])
    flags = ("--protocol", "completion", "--preamble", r"Help.\n\n")
    done = script.run("shop", download, *flags)
    assert script.logged("prompt")[0].startswith("Help.\n\nFruit")
    assert ["0.333", "1.000", "1.000", "0.000", "0.583"] in map(str.split, done.stdout.splitlines())
    assert summary()["score"] == pytest.approx(7 / 12)
    shutil.copytree("out", "as_paper")
    script.run("shop", download, *flags, "--scoring", "kit")
    assert (summary()["score"], len(script.logged("prompt"))) == (0.5, 6)
    assert "different rules" in shoptalk("compare", "out", "as_paper").stderr


def test_the_papers_answer_files_are_scored_in_order(download):
    answers = write_lines("answers.json", [{"model_output": text} for text in ("2", "\n0", "0")])
    command = ("score", "shop", download, answers, "--out", "out")
    assert "3 lines of model_output for 6 samples" in refusal(*command)
    shoptalk(*command, "--track", 1)
    assert summary()["score"] == pytest.approx(2 / 3)
    shoptalk(*command, "--track", 1, "--scoring", "kit")
    assert summary()["score"] == 1


def test_an_earlier_completion_run_goes_on_as_it_began():
    shutil.copytree(ROOT / "tests" / "stored" / "completion-1", ".", dirs_exist_ok=True)
    flags = ("--protocol", "completion", "--preamble", "Be brief. ")
    script = Script(Path("script.json"))
    for _ in range(2):
        script.run("shop", "questions.jsonl", *flags, out="run")
        assert (summary("run")["samples"], summary("run")["score"]) == (2, 1)
    assert script.logged("prompt") == ["Be brief. " + choice("Fruit 1?")["input_field"]]
    script.run("shop", "questions.jsonl", *flags, "--scoring", "paper", out="run")
    assert summary("run")["score"] == 0


def test_an_archive_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    names = ("../../skills/a.json", f"{tmp_path}/skills/b.json")
    path = zipped(dict.fromkeys(names, lines(choice())))
    assert len(read_shop(path)) == 1
    assert [file.name for file in tmp_path.iterdir()] == ["data.zip"]


def test_a_bad_archive_is_refused_by_its_own_name(monkeypatch):
    files = {"skills/a.json": lines(choice(), {})}
    with pytest.raises(InputError, match=r"^data\.zip/skills/a\.json, line 2"):
        read_shop(zipped(files))
    with pytest.raises(InputError, match="not packed with Deflate"):
        read_shop(zipped(files, zipfile.ZIP_BZIP2))
    Path("cut.zip").write_bytes(zipped(files).read_bytes()[:-30])
    with pytest.raises(InputError, match=r"^cut\.zip: not a whole zip"):
        read_shop(Path("cut.zip"))
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 50)
    with pytest.raises(InputError, match="unpacks to over"):
        read_shop(zipped(files))
