"""What each released format looked like. Add a folder for a new one, and never change an old one."""

import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file

from solution.emotion.classifier import EmotionClassifier
from solution.engine.backends.transformers.int8_layers import Int8Linear
from solution.engine.backends.transformers.int8_model import convert_layers
from solution.shop.task import SHOP, ShopSettings
from solution.social.selection import select_dimensions
from tests.scripted import BACKEND
from tests.support import ROOT, predictions, shoptalk, summary

FLAGS = ("--backend", BACKEND, "--model", "script.json", "--encoder", "none")


def restore(name):
    shutil.copytree(ROOT / "tests" / "stored" / name, ".", dirs_exist_ok=True)


def test_a_run_folder_compares_and_resumes():
    restore("1")
    assert "0 of 2 shared samples changed" in shoptalk("compare", "run", "run").stdout
    before = predictions("run")
    shoptalk("shop", "questions.jsonl", *FLAGS, "--out", "run")
    assert (predictions("run")[:2], summary("run")["samples"]) == (before, 10)


def test_a_tuned_models_similarity_weights_are_used():
    restore("tuned-1")
    Path("model/script.json").write_text("{}")
    settings = ShopSettings.load(backend=BACKEND, model="model", encoder="none")
    assert SHOP.answerer(settings)._context.list_weights == {"cosine": 12.5, "cosine_asked": 3.0}


def test_a_calibration_is_used():
    restore("1")
    shoptalk("shop", "questions.jsonl", *FLAGS, "--calibration", "calibration", "--out", "out")
    assert (summary()["score"], predictions()[0]["method"]) == (1, "similarity")


def test_a_classifier_labels():
    restore("1")
    assert EmotionClassifier.load(Path("classifier")).probabilities(["开心", "难过"]).argmax(
        axis=1
    ).tolist() == [5, 2]


def test_a_store_and_its_export_open():
    restore("1")
    shoptalk("dimensions", "import", "dimensions.json", "--store", "new.db")
    for store in ("dimensions.db", "new.db"):
        assert [dimension.name for dimension in select_dimensions("mine", Path(store))] == [
            "tact",
            "goal",
        ]


def test_a_tables_run_folder_resumes():
    restore("catalog-1")
    before = predictions("run")
    shoptalk(
        "extract", "catalog.csv", "--text", "title", "--fields", "brand", *FLAGS, "--out", "run"
    )
    assert (predictions("run")[:2], summary("run")["samples"]) == (before, 3)
    assert Path("run/results.csv").read_text().splitlines()[1].endswith(",Brava,,ok")


def test_an_8_bit_layer_is_as_a_new_one_and_multiplies_as_its_checkpoint_does():
    restore("int8-1")
    [stored] = Path("cache").rglob("*.onnx")
    model = torch.nn.Sequential(torch.nn.Linear(64, 4, bias=False))
    model.load_state_dict(load_file("model.safetensors"))
    [file] = convert_layers("tiny", lambda: model).values()
    inputs = torch.linspace(-1, 1, 64)[None]
    assert file.read_bytes() == stored.read_bytes()
    assert torch.allclose(Int8Linear(stored, None)(inputs), model(inputs), atol=0.02)


def test_runs_with_a_schema_and_a_taxonomy_are_brought_up_to_date():
    restore("tables-1")
    Path("t.csv").write_text(Path("t.csv").read_text() + "Brava Mug 1 L,Mugs,\n")
    for task, flags in (
        ("extract", ("--schema", "schema.toml", "--group", "kind")),
        ("categorize", ("--taxonomy", "taxonomy.txt")),
    ):
        before = [row["output"] for row in predictions(task)]
        shoptalk(task, "t.csv", "--text", "title", *flags, *FLAGS, "--out", task, "--update")
        assert [row["output"] for row in predictions(task)][:2] == before
        assert (summary(task)["reused"], summary(task)["samples"]) == (2, 3)
