import csv
import json
from pathlib import Path

import pytest
from openpyxl import Workbook
from pyarrow import parquet, table

import solution
from tests.support import SAMPLES, Script, predictions, refusal, shoptalk, summary

ROWS = [["007", "Brava red kettle", "red"], ["008", "=cmd|kettle", ""]]
HEADER = ["id", "Product Title", "true_color"]
EXTRACT = ("--text", "product_title", "--fields", "color,brand")
WRITES = [["Text: Brava red", " RED\nbrand: Brava"], ["Text: =cmd", " purple\nbrand: none"]]


def results(folder="out"):
    with Path(folder, "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def saved(name, header=HEADER, rows=ROWS):
    objects = [dict(zip(header, row, strict=True)) for row in rows]
    if name.endswith(".jsonl"):
        Path(name).write_text("\n".join(map(json.dumps, objects)))
    elif name.endswith(".parquet"):
        parquet.write_table(table({key: [row[key] for row in objects] for key in header}), name)
    elif name.endswith(".xlsx"):
        book = Workbook()
        for row in (["Our products"], header, *rows):
            book.active.append(row)
        for cell in book.active["B"]:
            cell.data_type = "s"
        book.active["A3"], book.active["A3"].number_format = 7, "000"
        book.save(name)
    else:
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])
    return name


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet", "t.xlsx"])
def test_extract_keeps_the_users_rows_and_copies_only_what_the_text_holds(name):
    Script.of(writes=WRITES).run("extract", saved(name), *EXTRACT)
    first, second = results()
    assert list(first) == [*HEADER, "color", "brand", "row_score", "marks", "status"]
    assert (first["id"], first["color"], first["brand"]) == ("007", "red", "Brava")
    assert (second["Product Title"], second["color"], second["brand"]) == ("'=cmd|kettle", "", "")
    assert predictions()[1]["marks"] == ["not_in_text"]
    assert (summary()["score"], summary()["metrics"]["absent_left_empty"]) == (1, 1)


def test_a_field_may_be_described_or_closed_and_examples_are_shown():
    script = Script.of(writes=WRITES, picks=[["Brava red", "1"], ["=cmd", "2"]])
    examples = saved("e.csv", rows=[["1", "teal scarf", "teal"]])
    fields = "color:its shade, in one word,size=S|L"
    flags = ("--text", "product title", "--fields", fields, "--examples", examples)
    script.run("extract", saved("t.csv"), *flags)
    assert [row["size"] for row in results()] == ["L", ""]
    prompt = script.logged("prompt")[0]
    assert "color means: its shade, in one word" in prompt
    assert "color: teal" in prompt
    assert "color: red" not in prompt


def test_a_value_that_the_model_doubts_on_a_second_look_is_dropped():
    Script.of(writes=WRITES, picks=[["the brand?", "No"]]).run("extract", saved("t.csv"), *EXTRACT)
    assert (results()[0]["color"], results()[0]["brand"]) == ("red", "")
    assert predictions()[0]["doubted"] == {"brand": "Brava"}


def test_a_missed_and_a_wrong_value_lower_the_score():
    rows = [["1", "Brava red kettle", "red"], ["2", "Brava red pan", "pan"], ["3", "=cmd", "cmd"]]
    Script.of(writes=WRITES).run("extract", saved("t.csv", rows=rows), *EXTRACT)
    assert summary()["score"] == pytest.approx(2 / (2 + 1 + 2))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--text", "product_titel", "--fields", "color"), "Product Title"),
        (("--text", "id"), "--fields is needed"),
        (("--text", "id", "--fields", "color,Color"), "given twice"),
    ],
)
def test_a_mistake_is_named_before_the_model_loads(flags, words):
    script = Script.of()
    assert words in refusal("extract", saved("t.csv"), *script.flags, *flags)
    assert not script.logged("loaded")


def test_an_empty_file_is_called_empty():
    Path("t.csv").touch()
    assert "is empty" in refusal("extract", "t.csv", *Script.of().flags, *EXTRACT)


def test_rank_numbers_each_querys_rows_and_resumes():
    script = Script.of(picks=[["H20", "Yes"], ["Tunnel", "Yes"], ["", "No"]])
    flags = ("--query", "query", "--text", "title")
    script.run("rank", SAMPLES / "searches.csv", *flags, "--limit", 2)
    script.run("rank", SAMPLES / "searches.csv", *flags)
    assert [row["rank"] for row in results()] == list("213231")
    assert all(0 <= float(row["score"]) <= 1 for row in results())
    assert (len(script.logged("prompt")), summary()["score"]) == (6, pytest.approx(1))


def test_translate_marks_a_row_that_lost_a_number_or_a_code():
    rows = [["Kettle 1.7 L"], ["Lamp XR-20"], ["Mug 350 ml"]]
    writes = [["Kettle", "Kocher 1,7 L"], ["Lamp", "Lampe XS-20"], ["Mug", "Becher"]]
    script = Script.of(writes=writes)
    script.run("translate", saved("t.csv", ["title"], rows), "--text", "title", "--to", "de")
    assert [row["translation"] for row in results()] == [text for _, text in writes]
    assert [row["marks"] for row in results()] == ["", "lost_figure", "lost_figure"]
    assert "into German" in script.logged("prompt")[0]


def test_answer_quotes_its_evidence_abstains_and_invents_no_number():
    script = Script.of(
        picks=[["Dishwasher safe", "Yes"], ["sold apart", "Yes"], ["", "No"]],
        writes=[["Dishwasher safe", " Yes, it can."], ["sold apart", " No, it costs 9 more."]],
    )
    flags = ("--question", "question", "--text", "title", "--text", "description")
    script.run("answer", SAMPLES / "questions.csv", *flags)
    pan, lamp, *silent = results()
    assert (pan["answer"], pan["evidence"]) == ("Yes, it can.", pan["description"])
    assert (lamp["answer"], "ungrounded" in lamp["marks"]) == (lamp["description"], True)
    assert [(row["answer"], row["evidence"]) for row in silent] == [("", "")] * 2
    assert summary()["score"] == 1
    assert "0 of 4 shared samples changed" in shoptalk("compare", "out", "out").stdout


def test_answer_shows_other_labelled_rows_as_examples():
    header = ["question", "text", "true_answer"]
    rows = [
        ["Is it steel?", "Red\nAll steel", "Yes, steel."],
        ["Is it tall?", "40 cm tall", "Yes."],
    ]
    table, script = saved("t.csv", header, rows), Script.of(picks=[["", "No"]])
    flags = ("--question", "question", "--text", "text", "--examples", table)
    script.run("answer", table, *flags)
    [prompt] = [p for p in script.logged("prompt") if p.rfind("Is it tall?") > p.rfind("steel")]
    assert "Question: Is it steel?\nPassage: All steel" in prompt
    assert prompt.count("Is it tall?") == 1


def test_an_answer_that_goes_beyond_its_evidence_gives_way_to_the_quotation():
    script = Script.of(
        picks=[["oven", "No"], ["Dishwasher", "Yes"]], writes=[["", "Yes, and the oven."]]
    )
    flags = ("--question", "question", "--text", "description", "--limit", 1)
    script.run("answer", SAMPLES / "questions.csv", *flags)
    [pan] = results()
    assert (pan["answer"], pan["marks"]) == (pan["description"], "ungrounded")


def test_a_failed_row_stays_in_the_table_with_its_status():
    Script.of(writes=WRITES, fails=["=cmd"]).run("extract", saved("t.csv"), *EXTRACT)
    assert [(row["id"], row["status"]) for row in results()] == [("007", "ok"), ("008", "error")]


def test_the_assistant_has_the_same_skills():
    writes = [*WRITES, ["Translate into French", "Bouilloire"], ["Passage: All steel", " Yes."]]
    script = Script.of(writes=writes, picks=[["sock", "No"], ["", "Yes"]])
    with solution.Assistant(**script.settings) as assistant:
        found = assistant.extract("Brava red kettle", ["color", {"name": "brand"}])
        assert found.output == {"color": "red", "brand": "Brava"}
        sock, kettle = assistant.rank("boiler", ["sock", "kettle"])
        assert sock.output < kettle.output
        assert assistant.translate("Kettle", "fr").output == "Bouilloire"
        answers = assistant.answer("Is it steel?", ["All steel.", "A sock."])
        assert [answer.output["evidence"] for answer in answers] == ["All steel.", None]
        with pytest.raises(solution.InputError, match="should be a string"):
            assistant.translate([None], "fr")


@pytest.mark.parametrize("flags", [["--plain"], ["--calibration", "."]])
def test_a_flag_that_would_do_nothing_is_refused(flags):
    assert f"{flags[0]} does nothing" in refusal("extract", saved("t.csv"), *EXTRACT, *flags)
