from pathlib import Path

import pytest

from solution.errors import InputError
from solution.methods.specialists.windows import occurrences
from solution.tables.extract.fields import WantedField
from solution.training.specialists.labelled_rows import rows_to_categorize, rows_to_extract
from solution.training.specialists.settings import ClassifierTraining, TaggerTraining
from solution.training.specialists.spelling import in_the_texts_words
from tests.specialists.tiny import read_rows, write_rows
from tests.support import SAMPLES, Script, read_lines, write_lines


def labels_of(examples):
    return {example.text: example.labels for example in examples}


def test_a_run_teaches_its_corrections_and_not_its_fallbacks(caplog):
    titles = ["<b>Brava</b> kettle", "=Luma mug", "Piko pan", "Vale tent", "Kobu lamp"]
    table = write_rows("shop.csv", [{"title": title, "brand": ""} for title in titles])
    script = Script.of(writes=[["Brava", "Brava"], ["Luma", "mug"], ["Kobu", "Kobu"]])
    script.run("extract", table, "--text", "title", "--fields", "brand")
    lines = read_lines("out/predictions.jsonl")
    failed = [{**line, "status": "timeout"} if line["id"] in (2, 3) else line for line in lines]
    write_lines("out/predictions.jsonl", failed)
    brava, luma, piko, vale, _deleted = read_rows("out/results.csv")
    luma["shoptalk_brand"], piko["shoptalk_brand"] = "Luma", "Piko"
    write_rows("out/results.csv", [vale, piko, luma, brava], delimiter=";")

    assert labels_of(rows_to_extract(Path("out"), TaggerTraining())) == {
        "Brava kettle": {"brand": "Brava"},
        "=Luma mug": {"brand": "Luma"},
        "Piko pan": {"brand": "Piko"},
    }
    assert "left out 1 rows that got a fallback" in caplog.text
    with pytest.raises(InputError, match="is a run of `extract`"):
        rows_to_categorize(Path("out"), ClassifierTraining())


@pytest.mark.parametrize(("rest", "kept"), [("Luma pan", 30), ("plain pan", 50)])
def test_blank_rows_are_left_out_only_if_they_hold_other_rows_values(rest, kept):
    brands = ["Brava", "Luma", "Piko"] * 10
    rows = [{"title": f"{brand} mug {n}", "true_brand": brand} for n, brand in enumerate(brands)]
    rows += [{"title": f"{rest} {n}", "true_brand": ""} for n in range(20)]
    assert len(rows_to_extract(write_rows("half.csv", rows), TaggerTraining(text="title"))) == kept


def test_categories_take_the_taxonomys_spelling():
    Path("taxonomy.txt").write_text("7 - Home > Mugs\n8 - Home > Pans\n9 - Bags\n")
    cells = {"mug": "home>MUGS", "pan": "8", "unlabelled": " "}
    rows = [{"title": title, "True Category": cell} for title, cell in cells.items()]
    settings = ClassifierTraining(text="title", taxonomy="taxonomy.txt")
    examples, paths = rows_to_categorize(write_rows("rows.csv", rows), settings)
    assert labels_of(examples) == {
        "mug": {"category": "Home > Mugs"},
        "pan": {"category": "Home > Pans"},
    }
    assert paths == ["Home > Mugs", "Home > Pans", "Bags"]
    typo = write_rows("typo.csv", [{"title": "pan", "true_category": "Home > Pens"}])
    with pytest.raises(InputError, match="'Home > Pens' is not in"):
        rows_to_categorize(typo, settings)


def test_truth_names_the_shops_own_column():
    settings = ClassifierTraining(text="title", truth="category")
    examples, _ = rows_to_categorize(SAMPLES / "catalog.csv", settings)
    assert examples[0].labels == {"category": "Kettles"}


@pytest.mark.parametrize(
    ("field", "label", "text", "span"),
    [
        ({"unit": "ml"}, "750 ml", "Bottle 0,75 Ltr, 2 kg", "0,75 Ltr"),
        ({"synonyms": {"Navy": ["Nvy"]}}, "Navy", "Cap NVY", "NVY"),
        ({}, "Wool; Nylon", "Socks of nylon and wool, grey", "nylon and wool"),
        ({}, "Wool; Nylon", "Wool socks that have a nylon heel", "Wool; Nylon"),
        ({}, "Blue", "Cap NVY", "Blue"),
    ],
)
def test_a_normalised_label_is_found_in_its_text(field, label, text, span):
    assert in_the_texts_words(WantedField(name="field", **field), label, text) == span


@pytest.mark.parametrize(
    ("value", "text", "found"),
    [
        ("500 ml", "Bottle 1500 ml", []),
        ("5 oz", "Balm 1.5 oz", []),
        ("men", "boots for women", []),
        ("Gr", "Größe M", []),
        ("512", "SSD 512GB", [(4, 7)]),
        ("白色", "玻璃水壶白色", [(4, 6)]),
        ("red fox", "Red  Fox", [(0, 8)]),
    ],
)
def test_a_value_is_never_a_part_of_a_word_or_number(value, text, found):
    assert occurrences(value, text) == found


def test_a_run_brings_its_group_and_schema():
    Path("schema.toml").write_text('[capacity]\nunit = "ml"\ngroups = ["Mugs"]\n')
    table = write_rows("shop.csv", [{"title": "Luma cup 0,75 Ltr", "type": "Mugs"}])
    flags = ("--text", "title", "--group", "type", "--schema", "schema.toml")
    Script.of(writes=[["Luma", "0,75 Ltr"]]).run("extract", table, *flags)
    assert read_rows("out/results.csv")[0]["capacity"] == "750 ml"
    [example] = rows_to_extract(Path("out"), TaggerTraining())
    assert (example.group, example.labels) == ("mugs", {"capacity": "0,75 Ltr"})
    Path("schema.toml").unlink()
    with pytest.raises(InputError, match="is not here; give --schema"):
        rows_to_extract(Path("out"), TaggerTraining())


def test_a_run_of_categorize_brings_its_taxonomy():
    flags = ("--text", "title", "--taxonomy", SAMPLES / "taxonomy.txt", "--sample", 3)
    Script.of().run("categorize", SAMPLES / "catalog.csv", *flags)
    rows = read_rows("out/results.csv")
    rows[0]["shoptalk_category"] = "bags > backpacks"
    write_rows("out/results.csv", rows)
    examples, paths = rows_to_categorize(Path("out"), ClassifierTraining())
    assert [example.text for example in examples] == [row["title"] for row in rows]
    assert (examples[0].labels, len(paths)) == ({"category": "Bags > Backpacks"}, 16)
