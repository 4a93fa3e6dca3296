import csv
from pathlib import Path

import pytest

import solution
from solution.methods.encoder import Encoder
from solution.methods.shortlist import OptionIndex
from solution.settings import ENGLISH_ENCODER
from solution.tables.categorize.taxonomy import read_taxonomy
from tests.support import SAMPLES, SMALL_MODEL, Script, predictions, refusal, shoptalk, summary
from tests.tables.test_tables import results, saved

TAXONOMY = SAMPLES / "taxonomy.txt"
KETTLES, MUGS = "Home > Kitchen > Kettles", "Home > Kitchen > Mugs"
FLAGS = ("--text", "title", "--taxonomy", TAXONOMY)
SHOPIFY = f"""# Shopify Product Taxonomy - Categories: 2025-03
# Format: {{GID}} : {{Ancestor name}} > ... > {{Category name}}

gid://shopify/TaxonomyCategory/hg-1   : {KETTLES}
gid://shopify/TaxonomyCategory/hg-12  : {MUGS}
"""
GOOGLE = f"# Google_Product_Taxonomy_Version: 2021-09-21\n751 - {KETTLES}\n2169 - {MUGS}\n"


@pytest.mark.parametrize(
    ("text", "categories"),
    [
        (
            SHOPIFY,
            {
                KETTLES: "gid://shopify/TaxonomyCategory/hg-1",
                MUGS: "gid://shopify/TaxonomyCategory/hg-12",
            },
        ),
        (GOOGLE, {KETTLES: "751", MUGS: "2169"}),
        (
            '\ufeff0 - 3 Months\r\n"Food, Drink"\r\n\r\nToys\r\nToys',
            {"0 - 3 Months": "", "Food, Drink": "", "Toys": ""},
        ),
    ],
)
def test_published_and_plain_taxonomies_are_read(text, categories):
    Path("t.txt").write_bytes(text.encode())
    assert read_taxonomy(Path("t.txt")) == categories


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# nothing\n", "fewer than two"),
        ('{"verticals": []}', "line 1"),
        (GOOGLE + "Toys", "line 4: has no id"),
    ],
)
def test_a_file_that_is_no_taxonomy_is_refused_before_the_model_loads(text, words):
    Path("t.txt").write_text(text)
    script = Script.of()
    flags = ("--text", "title", "--taxonomy", "t.txt", *script.flags)
    assert words in refusal("categorize", SAMPLES / "catalog.csv", *flags)
    assert not script.logged("loaded")


def test_rows_get_a_category_and_its_id_and_are_scored_by_either():
    Path("t.txt").write_text(GOOGLE)
    rows = [
        ["Boiler", "", "751"],
        ["Cup", "", MUGS.upper()],
        ["Beaker", "2169", MUGS],
        ["", "", KETTLES],
    ]
    table = saved("t.csv", ["title", "category", "true_category"], rows)
    script = Script.of(prefer=["Kettles"])
    script.run("categorize", table, "--text", "title", "--taxonomy", "t.txt", "--export", "e.csv")
    assert [row["shoptalk_category"] for row in results()] == [KETTLES, KETTLES, MUGS, ""]
    assert [row["category_id"] for row in results()] == ["751", "751", "2169", ""]
    assert (summary()["score"], len(script.logged("prompt"))) == (0.5, 2)
    with Path("e.csv").open(newline="") as file:
        assert [row["category"] for row in csv.DictReader(file)] == ["751", "751", "2169", ""]


def test_the_shops_own_kind_of_category_is_neither_kept_nor_filled():
    table = saved("t.csv", ["title", "category"], [["Kettle", "Sale"], ["Steel kettle", ""]])
    Script.of(prefer=["Kettles"]).run("categorize", table, *FLAGS, "--export", "e.csv")
    with Path("e.csv").open(newline="") as file:
        exported = [(row["category"], row["shoptalk_category"]) for row in csv.DictReader(file)]
    assert exported == [("Sale", KETTLES), ("", KETTLES)]


def test_a_failed_row_gets_the_most_similar_category_and_a_mark():
    Script.of(fails=["tent"]).run(
        "categorize", saved("t.csv", ["title"], [["Dome tent"], ["Mug"]]), *FLAGS
    )
    row = predictions()[0]
    assert (row["output"], row["confidence"]) == ("Outdoors > Camping > Tents", 0)
    assert "fallback" in row["marks"]


def test_the_nearest_examples_bring_their_categories_to_the_shortlist():
    examples = saved("e.csv", ["title", "true_category"], [["Zyx 200", "Bags > Laptop Bags"]])
    script = Script.of()
    script.run(
        "categorize", saved("t.csv", ["title"], [["Zyx 300"]]), *FLAGS, "--examples", examples
    )
    assert results()[0]["category"] == "Bags > Laptop Bags"
    assert "Zyx 200" in script.logged("prompt")[0]


def test_a_large_taxonomy_is_embedded_once(monkeypatch):
    encoder, embedded = Encoder(ENGLISH_ENCODER), []
    embed = encoder.embed
    monkeypatch.setattr(encoder, "embed", lambda t, d=None: embedded.append(len(t)) or embed(t, d))
    monkeypatch.setattr("solution.methods.shortlist._CACHED_FROM", 10)
    paths = list(read_taxonomy(TAXONOMY))
    for _ in range(2):
        shortlist = OptionIndex(paths, lambda _: encoder).shortlist("Cast iron skillet")
        assert next(iter(shortlist)) == "Home > Kitchen > Pans"
    assert embedded == [2 * len(paths), 1, 1]


def test_the_assistant_categorizes_only_with_a_taxonomy():
    script = Script.of(prefer=["Kettles"])
    with solution.Assistant(**script.settings, taxonomy=TAXONOMY) as assistant:
        found = assistant.categorize("<p>Kitchen water boiler</p>")
        assert (found.output, found.status) == (KETTLES, "ok")
        assert 0.5 < found.details["confidence"] <= 1
        assert "<p>" not in script.logged("prompt")[0]
    with (
        solution.Assistant(**script.settings) as assistant,
        pytest.raises(solution.InputError, match="--taxonomy"),
    ):
        assistant.categorize("Kettle")


def test_a_small_real_model_is_found_too_weak_and_similarity_files_plain_products():
    flags = ("--model", SMALL_MODEL, "--limit", 4, "--deadline", 120, "--out", "out")
    shoptalk("categorize", SAMPLES / "catalog.csv", *FLAGS, *flags)
    assert [row["shoptalk_category"] for row in results()] == [KETTLES] * 3 + [MUGS]
    assert [row.get("skipped") for row in predictions()] == ["pick"] * 4


def test_a_child_goes_before_its_parent_unless_the_model_is_sure():
    Path("t.txt").write_text("Home > Kettles\nHome > Kettles > Filters\n")
    table = saved("t.csv", ["title"], [["Brava 200"], ["Luma 300"]])
    script = Script.of(picks=[["Luma", "0"]])
    script.run("categorize", table, "--text", "title", "--taxonomy", "t.txt")
    assert [row["category"] for row in results()] == ["Home > Kettles > Filters", "Home > Kettles"]
    assert "Home" not in script.logged("prompt")[0]
