import csv
import shutil
from pathlib import Path

import pytest
from openpyxl import load_workbook

import solution
from solution.errors import InputError
from solution.files.tables import read_sheet
from solution.training.specialists.labelled_rows import rows_to_extract
from solution.training.specialists.settings import TaggerTraining
from tests.files.tables.test_reader import workbook
from tests.support import DATA, ROOT, Script, needs_data, outputs, predictions, summary
from tests.tables.test_tables import results

CASES = ROOT / "tests" / "cases" / "exports"
SHOPIFY, WOO = CASES / "shopify_small.csv", CASES / "woo_small.csv"
COLOUR = "Color (product.metafields.shopify.color-pattern)"
PATHS = "Home > Pots, Pans > Kettles/Urns\nHome > Mugs\n"


def cells(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        delimiter = max(",;\t", key=file.readline().count)
        file.seek(0)
        return list(csv.reader(file, delimiter=delimiter))


def changed(before, after="e.csv"):
    """By the row and the column. Fails unless the two have the same rows and columns."""
    (header, *old), (same, *new) = cells(before), cells(after)
    assert same == header
    return {
        (at, name): now
        for at, rows in enumerate(zip(old, new, strict=True))
        for name, was, now in zip(header, *rows, strict=True)
        if now != was
    }


def written(text, name="t.csv"):
    Path(name).write_text(text)
    return name


def run(task, source, script=None, **settings):
    script = script or Script.of(prefer=["Kettles"])
    settings = {"export": "e.csv", "out": "out", **script.settings, **settings}
    return solution.run(task, source, **settings)


def test_a_product_is_asked_once_and_not_for_what_its_options_say():
    script = Script.of(
        writes=[["Text: Cotton", " cotton"], ["Text: Wool", " none\nmaterial: wool"]]
    )
    flags = ("--text", "Title", "--text", "Body (HTML)", "--fields", "colour,material")
    done = script.run("extract", SHOPIFY, *flags, "--into", f"colour={COLOUR}", "--export", "e.csv")
    assert [(p["id"], p["output"]) for p in predictions()] == [
        (0, {"colour": "Red; Blue", "material": "Cotton"}),
        (2, {"colour": None, "material": "Wool"}),
    ]
    assert [(row["material"], row["marks"]) for row in results()] == [
        ("Cotton", ""),
        ("", "variant"),
        ("Wool", ""),
    ]
    assert changed(SHOPIFY) == {(0, COLOUR): "red; blue"}
    assert "no column for material" in done.stderr


def test_a_correction_on_a_products_row_is_exported_and_no_variant_is_trained_on():
    script = Script.of(writes=[["Text:", " none"]])
    source = written(WOO.read_text().replace("Categories", "Tags"))
    settings = {"text": "Name", "fields": "material", "into": "material=Tags"}
    run("extract", source, script, **settings)
    header, first, second = cells("out/results.csv")
    first[header.index("material")] = "Cotton; Silk, raw"
    with Path("out/results.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, second, first])
    run("extract", source, script, **settings)
    assert changed(source) == {(0, "Tags"): "Cotton, Silk\\, raw"}
    assert [row.text for row in rows_to_extract(Path("out"), TaggerTraining())] == ["Cotton Tee"]


def test_woocommerces_line_breaks_are_read_and_written_as_it_does():
    source = CASES / "woo_newline.csv"
    script = Script.of(writes=[["Text:", " Oak"], [": Oak", "Eiche"], ["Translate", "Wort:"]])
    assert run("extract", source, script, text="Description", fields="material").score == 1
    run("translate", source, script, text="Description", to="de", into="Description", out="de")
    [cell] = changed(source).values()
    assert (cell.split("\\n")[:2], "\n" in cell) == (["Wort:", "Eiche"], False)


@pytest.mark.parametrize(
    ("table", "into", "right"),
    [
        (
            "Handle,Title,Option1 Value,Variant Grams\nmug,Mug 0.3 kg,S,\nmug,,L,400\nmug,,XL,\nmug,,,\n",
            "Variant Grams",
            {(0, "Variant Grams"): "300", (2, "Variant Grams"): "300"},
        ),
        (
            "Type,Title,Regular price,Attribute 1 name,Attribute 1 value(s),Attribute 1 visible\n"
            "simple,Mug 0.3 kg,9,,,\nsimple,Jug 0.3 kg,9,Size,L,1\n",
            "Attribute 1 value(s)",
            {
                (0, "Attribute 1 name"): "weight",
                (0, "Attribute 1 value(s)"): "300 g",
                (0, "Attribute 1 visible"): "1",
            },
        ),
        (
            "sku,store_view_code,Title,additional_attributes\na,,Mug 0.3 kg,cost=3\na,de,Becher,\n",
            "additional_attributes",
            {(0, "additional_attributes"): "cost=3,weight=300 g"},
        ),
        ("Title,kg\nMug 0.3 kg,\nJug 0.3 kg,1\n", "kg", {(0, "kg"): "0.3"}),
        ("Title,Notes\nMug 0.3 kg,\n", "Notes", {(0, "Notes"): "300 g"}),
        (
            "sku,store_view_code,product_online,Title,weight\na,,1,Mug 0.3 kg,\n",
            "weight",
            {(0, "weight"): "300"},
        ),
        (
            "Handle,Title,Option1 Name,Option1 Value,Variant Grams\n"
            "tea,Tea,Weight,250 g,\ntea,,,1 kg,\n",
            "Variant Grams",
            {(0, "Variant Grams"): "250", (1, "Variant Grams"): "1000"},
        ),
    ],
)
def test_a_value_goes_on_the_row_and_in_the_form_that_the_platform_expects(table, into, right):
    schema = written('[weight]\nunit = "g"\n', "s.toml")
    script = Script.of(writes=[["Text:", " 0.3 kg"]])
    run("extract", written(table), script, text="Title", schema=schema, into=f"weight={into}")
    assert changed("t.csv") == right


def test_a_column_of_numbers_gets_its_own_unit_or_nothing(notes):
    script = Script.of(writes=[["Mug", " 300 g"], ["Jug", " 12 ct"], ["Pot", " 2"]])
    rows = "simple,Mug 300 g,9,\nsimple,Jug 12 ct,9,\nsimple,Pot 2 lb,9,\n"
    source = written(f"Type,Name,Regular price,Weight (kg)\n{rows}")
    settings = {"text": "Name", "fields": "weight", "into": "weight=Weight (kg)"}
    run("extract", source, script, **settings)
    assert changed(source) == {(0, "Weight (kg)"): "0.3"}
    path = Path("out/results.csv")
    path.write_bytes(path.read_bytes().replace(b",12 ct,", b",0.45,"))
    run("extract", source, script, **settings)
    assert changed(source)[1, "Weight (kg)"] == "0.45"

    source = written("sku,store_view_code,product_online,name,weight\na,,1,Mug 300 g,\n", "m.csv")
    run("extract", source, script, text="name", fields="weight", out="magento")
    assert read_sheet(Path("e.csv")).column("weight") == [""]
    assert any("give that field the column's unit" in note for note in notes)


def test_several_fields_share_magentos_packed_column():
    source = written("sku,store_view_code,name,additional_attributes\na,,Red Oak Stool,cost=3\n")
    script = Script.of(writes=[["Text:", " Red\nWood type: Oak"]])
    into = [f"{name}=additional_attributes" for name in ("color", "Wood type")]
    run("extract", source, script, text="name", fields="color,Wood type", into=into)
    assert changed(source) == {(0, "additional_attributes"): "cost=3,color=Red,wood_type=Oak"}


def test_prestashops_features_are_named_and_join_those_that_are_there():
    column = "Feature(Name:Value:Position)"
    rows = "1;Oak Tray;Size:L:1;9\n1;Oak Box;Material:Pine:1;9\n1;Oak, oiled;;9\n"
    source = written(f"Active (0/1);Name *;{column};Price tax excluded\n{rows}")
    script = Script.of(writes=[["oiled", " Oak, oiled"], ["Text:", " Oak"]])
    run("extract", source, script, text="Name *", fields="material", into=f"material={column}")
    assert changed(source) == {(0, column): "Size:L:1,material:Oak"}


def test_a_woocommerce_attribute_is_neither_doubled_nor_dropped_in_silence(notes):
    source = written(
        "Type,Name,Regular price,Attribute 1 name,Attribute 1 value(s),Attribute 2 name,"
        "Attribute 2 value(s)\nsimple,Mug,9,Color,Red,,\nsimple,Red Jug,9,,,Size,L\n"
    )
    settings = {"text": "Name", "fields": "color", "into": "color=Attribute 2 value(s)"}
    run("extract", source, Script.of(writes=[["Text:", " Red"]]), **settings)
    assert changed(source) == {}
    assert any("holds another attribute" in note for note in notes)


def test_a_text_that_variants_repeat_is_translated_in_each_of_them_but_no_store_view():
    source = written(
        "sku,store_view_code,name,description,configurable_variations\n"
        'T-S,,Tee S,Soft,\nT,,Tee,Soft,"sku=T-S,size=S"\nT,uk,,Soft,\n'
    )
    script = Script.of(writes=[[": Soft", "Weich"]])
    run("translate", source, script, text="description", to="de", into="description")
    assert changed(source) == {(0, "description"): "Weich", (1, "description"): "Weich"}


def test_a_number_goes_among_a_workbooks_numbers_as_one():
    source = workbook(P=[["title", "Weight (kg)"], ["Mug 300 g", None], ["Jug", 1.5]])
    settings = {"text": "title", "fields": "weight", "into": "weight=Weight (kg)"}
    run("extract", source, Script.of(writes=[["Text:", " 300 g"]]), export="e.xlsx", **settings)
    assert [cell.value for cell in load_workbook("e.xlsx").active["B"][1:]] == [0.3, 1.5]


@pytest.mark.parametrize(
    ("table", "right"),
    [
        (
            SHOPIFY.read_text(),
            dict.fromkeys([(0, "Product Category"), (2, "Product Category")], PATHS.split("\n")[0]),
        ),
        (
            'Type,Title,Regular price,Categories\nsimple,A,9,Uncategorized\nsimple,B,9,"Sale, Home > Mugs"\n',
            {(0, "Categories"): "Home > Pots\\, Pans > Kettles/Urns"},
        ),
        (
            "sku,store_view_code,product_online,Title,categories\na,,1,A,\nb,,1,B,Default Category/Home/Mugs\n",
            {(0, "categories"): "Default Category/Home/Pots Pans/Kettles\\/Urns"},
        ),
        (
            "id,item_group_id,title,link,google_product_category\n1,a,A red,,\n2,a,A blue,,\n",
            dict.fromkeys(
                [(0, "google_product_category"), (1, "google_product_category")],
                PATHS.split("\n")[0],
            ),
        ),
    ],
)
def test_categorize_finds_the_platforms_column(table, right):
    run("categorize", written(table), text="title", taxonomy=written(PATHS, "paths.txt"))
    assert changed("t.csv") == right
    assert summary().get("repeated", 0) == ("item_group_id" in table)


def test_paths_stay_out_of_a_column_of_the_shops_own_names_and_ids_go_among_ids():
    settings = {"text": "title", "taxonomy": CASES / "taxonomy_ids.txt"}
    run("categorize", CASES / "own_category.csv", limit=2, **settings)
    own = read_sheet(Path("e.csv"))
    assert own.column("category") == ["", "", "Our Lighting"]
    assert own.column("shoptalk_category") == ["Home > Kettles", "Home > Kettles", ""]
    run("categorize", CASES / "id_category.csv", limit=1, out="ids", **settings)
    assert read_sheet(Path("e.csv")).column("category") == ["101", "102"]


def test_each_text_has_its_own_translation_which_may_be_corrected():
    source = written("title,body,body_de\nMug,- Warm,\nJug,Tall,Hoch\n")
    script = Script.of(writes=[[": Mug", "Becher"], [": Warm", "Heiß"], [": Jug", "Sorry:"]])
    settings = {"text": ["title", "body"], "to": "de", "into": ["title=title", "body=body_de"]}
    run("translate", source, script, **settings)
    assert outputs()[0] == {"translation_title": "Becher", "translation_body": "- Heiß"}
    assert changed(source) == {(0, "title"): "Becher", (0, "body_de"): "'- Heiß"}
    assert "untranslated" in predictions()[1]["marks"]
    assert "Tall" not in str(script.logged("prompt"))
    path = Path("out/results.csv")
    path.write_bytes(path.read_bytes().replace(b"Becher", b"Tasse"))
    run("translate", source, script, **settings)
    assert changed(source)[0, "title"] == "Tasse"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"into": "colour=Type"}, "'colour' is not a field; did you mean color"),
        ({"into": "color=Typ"}, "has no column 'Typ'"),
        ({"into": "color=Title"}, "the run reads that column"),
        ({"into": "color=Option1 Value"}, "would make another variant"),
        ({"into": ["color=Type", "brand=Type"]}, "one column of its own"),
        ({"into": "color=Type", "export": None}, "--into needs --export"),
    ],
)
def test_a_wrong_into_is_refused_before_the_model_loads(settings, cause):
    script = Script.of()
    with pytest.raises(InputError, match=cause):
        run("extract", SHOPIFY, script, text="Title", fields="color,brand", **settings)
    assert not script.logged("loaded")


@needs_data
def test_commands_chain_on_a_real_export_and_every_other_cell_comes_back():
    source = Path(shutil.copy(DATA / "shoppers" / "shopify_bicycles.csv", "0.csv"))
    script = Script.of(prefer=["Kettles"], writes=[["Translate", "Fahrrad"]], log=False)
    label, google = "Google Shopping / Custom Label 0", "Google Shopping / Google Product Category"
    script.run(
        "extract",
        source,
        "--text",
        "Title",
        "--fields",
        "color",
        "--into",
        f"color={label}",
        "--export",
        "1.csv",
        "--sample",
        300,
        out="1",
    )
    script.run(
        "categorize",
        "1.csv",
        "--text",
        "Title",
        "--taxonomy",
        written(PATHS, "paths.txt"),
        "--export",
        "2.csv",
        "--sample",
        40,
        out="2",
    )
    script.run(
        "translate",
        "2.csv",
        "--text",
        "Title",
        "--text",
        "Type",
        "--to",
        "de",
        "--into",
        "Title=Title",
        "--into",
        "Type=Type",
        "--export",
        "3.csv",
        "--limit",
        20,
        out="3",
    )
    assert [summary(folder)["samples"] for folder in "123"] == [284, 40, 20]
    heads = {at for at, title in enumerate(read_sheet(source).column("Title")) if title}
    for step, columns in enumerate([{label}, {google}, {"Title", "Type"}]):
        rows, names = map(set, zip(*changed(f"{step}.csv", f"{step + 1}.csv"), strict=True))
        assert (names, rows <= heads) == (columns, True)
    assert (
        len(changed("0.csv", "1.csv")) >= 141
    )  # the products that have a colour among their options
