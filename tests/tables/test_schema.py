"""Fields that a storefront can filter on: lists, units, groups, filled cells and examples."""

import csv
import json
from pathlib import Path

import pytest

import solution
from solution.tables.extract.fields import WantedField, wanted_fields
from solution.tables.extract.quantities import converted
from solution.tables.extract.values import normalised
from tests.support import (
    ROOT,
    SAMPLES,
    SMALL_MODEL,
    Script,
    predictions,
    refusal,
    shoptalk,
    summary,
)
from tests.tables.test_tables import results, saved

UNITS = ROOT / "tests/cases/units.csv"
SCHEMA = SAMPLES / "schema.toml"
TITLE = ("--text", "title")


def schema(**fields):
    Path("schema.json").write_text(json.dumps(fields))
    return "--schema", "schema.json"


def titles(*rows, header=("title",), name="t.csv"):
    return saved(name, header, [[row] if isinstance(row, str) else row for row in rows])


@pytest.mark.parametrize(
    ("written", "unit", "value"),
    [
        ("0,75 Ltr", "ml", "750 ml"),
        ("12oz", "ml", "355 ml"),
        ("12oz", "g", "340 g"),
        ("500 ML", "l", "0.5 l"),
        ("1,500 ml", "l", "1.5 l"),
        ("1.2345 kg", "g", "1234.5 g"),
        ("1.000.000 mm", "m", "1000 m"),
        ("12 Fl. Oz (354 ml)", "ml", "354 ml"),
        ("1 lb 4 oz", "g", "567 g"),
        ("1 1/2 lb", "kg", "0.68 kg"),
        ("½ gallon", "l", "1.89 l"),
        ('15.6"', "cm", "39.6 cm"),
        (".5 oz", "g", "14.2 g"),
        ("1TB", "GB", "1000 GB"),
        ("-2 C", "°F", "28.4 °F"),
        ("20 sq ft", "m²", "1.86 m²"),
        ("1升", "ml", "1000 ml"),
        *(
            (text, "ml", None)
            for text in ("2 x 500 ml", "1-2 L", "1 L - 2 L", "750", "5 kg", "big")
        ),
        ("10cm x 10cm", "cm", None),
        ("3 pins", "cm", None),
        ("1 Gbps", "Mbps", "1000 Mbps"),
        ("1 pint (UK)", "ml", "568 ml"),
        ("3000K", "K", "3000 K"),
        ("1.375 in", "mm", "34.9 mm"),
        *((text, "ml", None) for text in ("1.500 ml", "1,500 l", "1 500 ml", "-12oz")),
        ("1 m, 98 cm", "cm", None),
        ("16 count", "GB", None),
        ("minus 20 °C", "°F", None),
        ("150 mb/s", "Mbps", None),
        ("15/16 cm", "mm", None),
        ("3/4 years", "month", None),
        ("3/4 l", "ml", "750 ml"),
        ("15/16 inch", "mm", "23.8 mm"),
    ],
)
def test_an_amount_is_converted_or_left_out(written, unit, value):
    assert converted(written, unit) == value


@pytest.mark.parametrize(
    ("span", "text", "unit", "value"),
    [
        ("20 °C", "Bag (−20 °C)", "degC", "-20 degC"),
        ("20 °C", "Bag - 20 °C", "degC", None),
        ("98 cm", "Pole 1 m 98 cm", "cm", "198 cm"),
        ("1", "Glass 1 pint (UK)", "ml", "568 ml"),
        ("2 inch", "Bolt 1/2 inch, Nut 2 inch", "inch", "2 inch"),
        ("5", "Jug 5 L, 5 kg", "ml", None),
    ],
)
def test_a_part_of_an_amount_stands_for_all_of_it(span, text, unit, value):
    assert normalised(WantedField(name="size", unit=unit), span, text)[0] == value


def test_counts_are_left_unconverted_and_amounts_are_right():
    table = ROOT / "tests/cases/counts_and_amounts.csv"
    fields = ["amount_c", "volume", "weight", "length"]
    spans = ["−20 °C", "12 pk 12 fl oz", "24 ct", "1 m 98 cm", "1 kg 950 g", "3 pcs"]
    writes = [[span, f" {span}" + "".join(f"\n{f}: {span}" for f in fields[1:])] for span in spans]
    Script.of(writes=writes).run("extract", table, *TITLE, "--schema", table.with_suffix(".toml"))
    filled = [list(filter(None, row["output"].values())) for row in predictions()]
    assert filled == [["-20 degC"], [], [], ["198 cm"], ["1950 g"], []]


def test_a_span_becomes_a_canonical_value():
    color = WantedField(name="color", values=["Blue", "Red"], synonyms={"Navy": ["navy blue"]})
    assert normalised(color, "dark NAVY blue", "") == ("Navy", ())
    assert normalised(color, "red/blue", "") == normalised(color, "teal", "")
    assert normalised(color, "teal", "") == (None, ("not_in_list",))
    several = color.model_copy(update={"multiple": True})
    assert normalised(several, "red/blue", "") == ("Red; Blue", ())
    assert normalised(WantedField(name="size", unit="ml"), "1.5", "Jug 1.5 L") == ("1500 ml", ())


@pytest.mark.parametrize(
    ("spec", "fields"),
    [
        ("c=Food, Beverages & Tobacco|Cups", {"c": ("Food, Beverages & Tobacco", "Cups")}),
        ("c=Cups|Food, Beverages & Tobacco", {"c": ("Cups", "Food, Beverages & Tobacco")}),
        ("size=1,5 l|2 l,brand", {"size": ("1,5 l", "2 l"), "brand": ()}),
        ("size=S|M, color,fit=a|b", {"size": ("S", "M"), "color": (), "fit": ("a", "b")}),
    ],
)
def test_a_value_may_hold_a_comma(spec, fields):
    assert {field.name: field.values for field in wanted_fields(spec)} == fields


def test_synonyms_and_units_give_values_and_filled_cells_cost_nothing():
    script = Script.of(
        writes=[["Flask", " 0,75 Ltr"], ["Mug", " 12oz"]], picks=[["Which", "?"], ["is", "Yes"]]
    )
    colors = {"synonyms": {"Red": [], "Navy": ["Nvy"], "Black": ["Blk"]}}
    flags = schema(color=colors, capacity={"unit": "ml"})
    script.run("extract", UNITS, *TITLE, *flags, "--export", "back.csv")
    with Path("back.csv").open(newline="") as file:
        exported = list(csv.DictReader(file))
    for name in ("color", "capacity"):
        true = [row[f"true_{name}"] for row in exported]
        assert [row[name] for row in exported] == true
        assert [row[f"shoptalk_{name}"] for row in results()] == true
    assert summary()["score"] == 1
    asked = "\n".join(script.logged("prompt"))
    assert "Jug" not in asked
    assert asked.count("Which color") == 1


def test_the_column_that_is_scored_by_is_not_kept():
    table = titles(["Oak lamp", "Luma"], header=("title", "brand"))
    script = Script.of(writes=[["", " none"]])
    script.run("extract", table, *TITLE, "--fields", "brand", "--truth", "brand")
    assert summary()["score"] == 0


def test_an_amount_that_cannot_be_converted_is_marked():
    script = Script.of(writes=[["", " 2 x 500 ml"]])
    script.run("extract", titles("Oil 2 x 500 ml"), *TITLE, *schema(size={"unit": "l"}))
    [row] = predictions()
    assert (row["output"], row["marks"]) == ({"size": None}, ["unconverted"])
    assert row["left_out"] == {"size": "2 x 500 ml"}


def test_each_of_several_values_is_found_and_scored():
    header = ("title", "true_material", "true_color")
    table = titles(["Wool, silk scarf Red/White", "silk|wool|linen", "White; Red"], header=header)
    script = Script.of(writes=[["", " Wool, silk"]], prefer=["Red", "White", "does not say"])
    color = {"values": ["Blue", "Red", "White"], "multiple": True}
    script.run("extract", table, *TITLE, *schema(material={"multiple": True}, color=color))
    assert predictions()[0]["output"] == {"material": "Wool; silk", "color": "Red; White"}
    assert summary()["score"] == pytest.approx(8 / 9)


def test_a_list_too_long_for_a_sample_is_shortlisted():
    values = [f"Catalogue of spare parts > Shelf {n} > {'Bracket ' * 8}" for n in range(12_000)]
    script = Script.of(prefer=["Kettles"])
    flags = schema(kind={"values": [*values, "Kitchen > Kettles"]})
    script.run("extract", titles("Steel kettle"), *TITLE, *flags)
    [row] = predictions()
    assert (row["output"], row["marks"]) == ({"kind": "Kitchen > Kettles"}, ["shortlisted"])
    assert Path("out/samples.jsonl").stat().st_size < 1000


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[size]\nunti = 'ml'", "did you mean unit?"),
        ("[size]\nunit = 'parsnips'", "not a known unit"),
        ("[size]\nunit = 'ml'\nvalues = ['S']", "not both"),
        ("[size]\nvalues = 'S'", "field size"),
        ("size = 'S'", "should be a table"),
        ("[size", "not valid TOML"),
        ("", "should name each field"),
    ],
)
def test_a_mistake_in_a_schema_is_named(text, words):
    Path("s.toml").write_text(text)
    with pytest.raises(solution.InputError, match="toml") as error:
        solution.run("extract", UNITS, text="title", schema="s.toml")
    assert words in str(error.value)


def test_html_is_read_as_text():
    script = Script.of(writes=[["", " Recycled nylon"]])
    table = titles('<p style="color:red"><b>Recycled</b>&amp;nbsp;nylon</p><script>x()</script>')
    script.run("extract", table, *TITLE, "--fields", "material")
    assert results()[0]["material"] == "Recycled nylon"
    assert "Text: Recycled nylon\n" in script.logged("prompt")[0]


def test_a_row_is_asked_only_for_the_fields_of_its_group():
    names = [f"f{n}" for n in range(48)]
    header = ["title", "kind", *(f"true_{name}" for name in names)]
    labelled = [
        ["Green tea", "Tea", "Green", *[""] * 47],
        ["Red cap", "Hat", *[""] * 46, "Red", "cap"],
    ]
    examples = titles(*labelled, header=header, name="e.csv")
    table = titles(["Blue cap", " hat"], ["Mint tea", "Tea"], header=header[:2])
    script = Script.of(writes=[["Text: Blue", " Blue\nf47: cap"], ["Text: Mint", " Mint"]])
    fields = ("--fields", "f0,f46,f47", "--group", "kind")
    script.run("extract", table, *TITLE, *fields, "--examples", examples)
    assert [(row["f0"], row["f46"], row["marks"]) for row in results()] == [
        ("", "Blue", ""),
        ("Mint", "", ""),
    ]
    assert "which fields a group has" in refusal("extract", table, *TITLE, *fields)
    assert len(wanted_fields(names)) == 48


def test_a_schema_gives_fields_their_groups():
    script = Script.of(writes=[["", " none\ncapacity: none"]])
    table = titles(["Tall lamp", "Lamps"], ["Big mug", "Mugs"], header=("title", "kind"))
    script.run("extract", table, *TITLE, "--schema", SCHEMA, "--group", "kind")
    asked = [prompt for prompt in script.logged("prompt") if "how much it holds" in prompt]
    assert [("Big mug" in prompt, "Tall lamp" in prompt) for prompt in asked] == [(True, False)]


def test_each_row_is_shown_its_nearest_examples_and_like_rows_are_neighbours():
    labelled = [[f"{kind} {n}", "Luma", "S"] for kind in ("kettle", "jacket") for n in range(9)]
    header = ("title", "true_brand", "true_size")
    examples = titles(*labelled, ["red kettle", "red", "L"], header=header, name="e.csv")
    script = Script.of(writes=[["", " none"]])
    table = titles("red kettle", "rain jacket", "Red  Kettle", "wool jacket")
    script.run("extract", table, *TITLE, "--fields", "brand,size=S|L", "--examples", examples)
    prompts = script.logged("prompt")
    assert all(("kettle 1" in prompt) != ("jacket 1" in prompt) for prompt in prompts)
    assert ["kettle 1" in prompt for prompt in prompts] == [True] * 4 + [False] * 4
    assert "size: S" in prompts[1]
    assert not any("brand: red" in prompt for prompt in prompts)  # its own label


def test_answer_is_shown_the_nearest_examples_too():
    header = ("question", "text", "true_answer")
    labelled = [[f"{q} {n}?", "It is.", "Yes"] for q in ("heavy", "washable") for n in range(8)]
    flags = ("--question", "question", "--text", "text")
    script = Script.of()
    table = titles(["Is it washable?", "Wash cold."], header=header[:2])
    script.run(
        "answer", table, *flags, "--examples", titles(*labelled, header=header, name="e.csv")
    )
    assert "washable 1" in script.logged("prompt")[0]
    assert "heavy" not in script.logged("prompt")[0]


def test_the_models_confidence_is_given_when_asked_for():
    script = Script.of(writes=[["", " Luma"]], picks=[["lamp", "Yes"]])
    table = titles("Luma lamp", "Luma mug", "Oak desk")
    script.run("extract", table, *TITLE, "--fields", "brand", "--confidence")
    assert [float(row["confidence"]) for row in results()] == [1, 0.5, 0]


def test_a_small_real_model_gives_only_values_of_the_schema():
    flags = ("--schema", SCHEMA, "--fields", "color,capacity", "--deadline", 120)
    shoptalk("extract", UNITS, *TITLE, *flags, "--model", SMALL_MODEL, "--out", "out")
    flask, mug, _ = results()
    assert {row["status"] for row in results()} == {"ok"}
    assert flask["shoptalk_color"].split("; ")[0] == "Navy"
    assert flask["shoptalk_capacity"] in ("750 ml", "")
    assert mug["shoptalk_capacity"] in ("355 ml", "")


def test_a_fields_name_may_hold_a_colon():
    flags = schema(**{"g:brand": {}, "g": {}, "Größe：EU": {}})
    script = Script.of(writes=[["Text: Brava Mug", " Brava\ng: none\nGröße：EU: Mug"]])
    script.run("extract", ROOT / "tests/cases/colon.csv", *TITLE, *flags)
    [row] = predictions()
    assert (row["output"], row["marks"]) == (
        {"g:brand": "Brava", "g": None, "Größe：EU": "Mug"},
        [],
    )
