import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from solution.engine.hub import load_pretrained
from solution.errors import InputError
from solution.methods.specialists import Classifier, LabelledText, Tagger, read_description
from solution.methods.specialists.windows import split_unspaced_text, windows_of
from solution.settings import MULTILINGUAL_ENCODER
from solution.training.specialists.extract import Tagging
from solution.training.specialists.settings import TaggerTraining
from solution.training.specialists.trainer import TableObjective
from tests.specialists.tiny import LABELLED, PRODUCTS, read_rows, train, write_rows
from tests.support import SAMPLES, refusal, shoptalk


def test_a_real_encoder_learns_categories_even_one_with_no_row():
    rows = [row for row in read_rows(LABELLED) if not row["true_category"].endswith("Socks")]
    done = shoptalk(
        *("train", "categorize", write_rows("rows.csv", rows[:60]), "--text", "title"),
        *("--taxonomy", SAMPLES / "taxonomy.txt", "--epochs", 1, "--out", "classifier"),
    )
    assert "held-out accuracy" in done.stdout
    assert "training 2/2" in done.stderr
    assert {path.suffix for path in Path("classifier").iterdir()} == {".json", ".safetensors"}
    classifier = Classifier.load(Path("classifier"))
    socks, kettle, neither = classifier.classify(["Wool socks", "Tea kettle 2 L", "Gift voucher"])
    assert (socks.label, kettle.label) == ("Clothing > Socks", "Home > Kitchen > Kettles")
    assert kettle.best[0][0] == kettle.label
    assert 0 < neither.confidence < kettle.confidence <= 1


def test_a_tagger_learns_and_knows_which_values_it_doubts(tagger_folder):
    tagger, rows = Tagger.load(tagger_folder), read_rows(PRODUCTS)
    assert tagger.fields == ("brand", "color", "material", "size")
    assert len(tagger.examples) == 150
    judged = sorted(
        (tagged.confidences[field], (tagged.values[field] or "") == row[f"true_{field}"])
        for row, tagged in zip(rows, tagger.tag([row["title"] for row in rows]), strict=True)
        for field in tagger.fields
    )
    confidence, accuracy = (sum(column) / len(judged) for column in zip(*judged, strict=True))
    assert accuracy > 0.8
    assert confidence == pytest.approx(accuracy, abs=0.08)
    assert sum(right for _, right in judged[:100]) / 100 < accuracy - 0.1


def test_any_text_is_tagged_in_its_own_spelling(tagger_folder):
    late = "with lid, " * 120 + "Brava Kettle, 1.7 L, TEAL"
    texts = ["Brava Kettle, 1.7 L, TEAL", late, "", "\ud83d 水壶", "x " * 100_000]
    short, long, empty, _, huge = Tagger.load(tagger_folder).tag(texts)
    assert short.values == {"brand": "Brava", "color": "TEAL", "material": None, "size": "1.7 L"}
    assert short.confidence == min(short.confidences.values())
    assert (long.values["color"], long.shortened) == ("TEAL", False)
    assert not any(empty.values.values())
    assert huge.shortened


def test_a_group_is_asked_only_for_its_fields(base):
    rows = read_rows(LABELLED)
    rows = [{**r, "type": "Plain", "true_color": ""} for r in rows[:30]] + [
        {**r, "type": "Dyed"} for r in rows[30:]
    ]
    flags = {"group": "type", "fields": "color,size", "epochs": 8, "learning_rate": 0.01}
    train("extract", write_rows("rows.csv", rows), "tagger", base=base, **flags)
    tagger = Tagger.load(Path("tagger"))
    assert tagger.groups == {"dyed": ("color", "size"), "plain": ("size",)}
    tagged = tagger.tag(["Brava Kettle, 1.7 L, Teal"] * 3, [" PLAIN", "Dyed", "unheard of"])
    assert [row.values["color"] for row in tagged] == [None, "Teal", "Teal"]


@pytest.mark.parametrize("kind", ["extract", "categorize"])
def test_an_interrupted_training_ends_as_a_whole_one_does(kind, base):
    flags = {"base": base, "epochs": 3, "limit": 60, "save_steps": 2}
    whole = train(kind, LABELLED, "whole", **flags)
    steps, stops = [], [("training", 3), ("adding the held-out rows", 2)]

    def step(*position):
        steps.append(position)
        if position in stops:
            stops.remove(position)
            raise KeyboardInterrupt

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(kind, LABELLED, "cut", step, **flags)
        with pytest.raises(InputError, match="again to resume"):
            read_description(Path("cut"))
    assert train(kind, LABELLED, "cut", step, **flags) == whole
    assert [position for position in set(steps) if steps.count(position) > 1] == [("training", 3)]
    assert {p.name: p.read_bytes() for p in Path("cut").iterdir()} == {
        p.name: p.read_bytes() for p in Path("whole").iterdir()
    }
    steps.clear()
    assert (train(kind, LABELLED, "cut", step, **flags), steps) == (whole, [])
    with pytest.raises(InputError, match="differs in its rows, epochs"):
        train(kind, LABELLED, "cut", base=base)


def test_a_second_training_of_a_folder_is_refused(base):
    def second(*_):
        train("extract", LABELLED, "tagger", base=base)

    with pytest.raises(InputError, match="another training is writing it"):
        train("extract", LABELLED, "tagger", second, base=base)


def test_a_repeated_text_is_never_on_both_sides():
    examples = [
        LabelledText(text=f"{w} {n}", labels={}) for n in range(20) for w in ("mug", "MUG ")
    ]
    parts = TableObjective.split(SimpleNamespace(rows=examples), 0.25, 0)
    training, held_out = ({e.text.split()[1] for e in part} for part in parts)
    assert (len(training), len(held_out), training & held_out) == (15, 5, set())


@pytest.mark.parametrize(
    ("text", "is_foreign"),
    [("Steel kettle with lid", False), ("Wasserkocher aus Stahl mit Deckel", True), ("水壶", True)],
)
def test_the_base_encoder_suits_the_language(text, is_foreign):
    base = Tagging.base_for([text], TaggerTraining())
    assert (base == MULTILINGUAL_ENCODER) == is_foreign


@pytest.mark.parametrize(
    ("kind", "file", "flags", "message"),
    [
        ("extract", LABELLED, [], "--text is needed"),
        ("extract", LABELLED, ["--text", "name"], "has no column 'name'"),
        ("extract", LABELLED, ["--text", "sku"], "no true value is in its row's text"),
        ("extract", LABELLED, ["--text", "title", "--limit", 5], "training needs 10"),
        ("extract", LABELLED, ["--text", "title", "--fields", "colour"], "did you mean color?"),
        ("extract", SAMPLES / "catalog.csv", ["--text", "title"], "such as true_brand"),
        ("categorize", SAMPLES / "catalog.csv", ["--text", "title"], "such as true_category"),
        ("categorize", SAMPLES, [], "not a run folder"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(kind, file, flags, message):
    assert message in refusal("train", kind, file, *flags, "--out", "out")
    assert not Path("out").exists()


def test_a_folder_of_other_files_is_left_alone():
    Path("notes.txt").write_text("mine")
    assert "other files" in refusal("train", "extract", LABELLED, "--text", "title", "--out", ".")


@pytest.mark.parametrize("name", ["model.safetensors", "head.safetensors", "examples.json"])
def test_a_damaged_specialist_is_refused(name, tagger_folder):
    damaged = Path(shutil.copytree(tagger_folder, "tagger"), name)
    damaged.write_bytes(damaged.read_bytes()[:200])
    with pytest.raises(InputError, match="missing or damaged"):
        Tagger.load(Path("tagger"))


def test_a_newer_format_is_refused():
    Path("specialist.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(InputError, match="newer Shoptalk"):
        read_description(Path())


def test_the_multilingual_tokenizer_has_a_values_edges():
    file = load_pretrained(hf_hub_download, MULTILINGUAL_ENCODER, filename="tokenizer.json")
    tokenizer = Tokenizer.from_file(file)
    split_unspaced_text(tokenizer)
    for text, value in {
        "不锈钢保温杯黑色的500毫升": "黑色",
        "玻璃水壶1升白色": "玻璃",
        "ステンレス製の水筒": "ステンレス",
        "Wasserkocher (Edelstahl), 0,75 Ltr, weiß": "0,75 Ltr",
    }.items():
        [window] = windows_of(text, tokenizer)
        [tokens] = window.find(value)
        assert text[slice(*window.characters(*tokens))] == value
