import csv
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import solution
from solution.resources import SAMPLES
from solution.runs.report_ids import own_ids
from tests.support import Script, choice, shoptalk, summary, write_lines

HOSTILE = "</script><img src=x onerror='document.title=1'><!-- [bold red]x \x1b[2J"


@pytest.fixture
def printed():
    rows = [choice(f"Fruit {n}?", task_name=f"task {n % 2}", track="a") for n in range(3000)]
    rows[0] = choice(HOSTILE, task_name=HOSTILE)
    answers = [
        {"id": n, "output": "2" if n % 20 else HOSTILE, "seconds": 20 if n == 7 else 1}
        for n in range(3000)
    ]
    return shoptalk(
        "score",
        "shop",
        write_lines("in.jsonl", rows),
        write_lines("answers.jsonl", answers),
        "--out",
        "out",
    ).stdout


def test_a_large_report_in_a_browser(printed, opened):
    assert "[bold red]x \\x1b[2J" in printed
    assert "\x1b" not in printed
    page = opened()
    expect(page.locator("#count")).to_have_text("1 to 50 of 3000")
    expect(page.locator(".bar")).to_have_count(5)
    page.locator(".sample summary").first.click()
    expect(page.locator(".sample dd").first).to_contain_text("</script><img src=x")
    expect(page.locator("img")).to_have_count(0)
    page.select_option("#show", "wrong")
    page.click("#next")
    expect(page.locator("#count")).to_have_text("51 to 100 of 150")
    page.select_option("#show", "late")
    expect(page.locator(".sample")).to_contain_text("Fruit 7?")
    page.go_back()
    page.reload()
    expect(page.locator("#show")).to_have_value("wrong")
    expect(page.locator("#count")).to_have_text("51 to 100 of 150")
    page.select_option("#show", "all")
    page.fill("#search", "fruit 2999")
    expect(page.locator("#count")).to_have_text("1 to 1 of 1")


def test_a_report_that_would_be_too_large_keeps_the_rows_that_need_attention(monkeypatch, opened):
    monkeypatch.setattr("solution.runs.report_samples.MOST_BYTES", 20_000)
    answers = [{"id": n, "output": "1" if n > 494 else "2"} for n in range(500)]
    rows = write_lines("in.jsonl", [choice(f"Fruit {n}?") for n in range(500)])
    solution.score("shop", rows, write_lines("answers.jsonl", answers), out="out")
    assert Path("out/report.html").stat().st_size < 50_000
    page = opened()
    expect(page.locator("#bounded")).to_contain_text("of the 500 samples are listed")
    page.select_option("#show", "wrong")
    expect(page.locator("#count")).to_have_text("1 to 5 of 5")


def test_the_report_shows_what_was_sent_and_written_and_what_the_model_never_saw(opened):
    items = "".join(f"{n}. item {n}\n" for n in range(1, 6))
    rows = [
        {"input_field": "Write a headline for the review: It is warm.", "output_field": "Warm"},
        {"input_field": "Convert 2 kg to grams.\n0. 200\n1. 2000", "output_field": 1},
        {"input_field": f"Rank the items. Give a permutation of their numbers.\n{items}"},
    ]
    rows[0] |= {"metric": "rougel"}
    script = Script.of(writes=[["It is warm", 'Title: "Cosy"']], prefer=["headline"])
    script.run("shop", write_lines("in.jsonl", rows), "--deadline", 40)
    page = opened()
    expect(page.locator("#unseen")).to_have_text("1")
    expect(page.locator("#deciders tr")).to_have_count(3)
    expect(page.locator("#settings tr", has_text="--deadline")).to_contain_text("40")
    for text in ("Lovely boots", 'Title: "Cosy"', "0.000, by rougel"):
        expect(page.locator(".sample").first).to_contain_text(text)
    expect(page.locator(".sample").last).to_contain_text(re.compile("step 1: .*step 4: ", re.S))


def test_a_persona_reply_is_not_wrong_and_shows_the_models_sample_before_its_verdict(opened):
    turn = {"persona B": ["i am a nurse."], "dialogue": [{"persona_id": "A", "text": "any pets?"}]}
    script = Script.of(writes=[["any pets", "i have two cats"]], picks=[["never had a pet", "Yes"]])
    script.run("persona", write_lines("in.json", [{"turn_0": turn | {"gold_reference": "no"}}]))
    page = opened()
    expect(page.locator("dt:text-is('got back') + dd").last).to_contain_text("Yes")
    expect(page.locator('dt:text-is("model\'s own") + dd')).to_contain_text("i have two cats")
    expect(page.locator(".sample .input")).to_have_text("any pets?")
    expect(page.locator(".wrong")).to_have_count(0)


def test_a_judges_bars_span_each_dimensions_own_scale(opened):
    verdict = {"secret": {"reasoning": "Kept.", "score": 0}, "goal": {"reasoning": "", "score": 0}}
    answers = write_lines("answers.jsonl", [{"id": n, "output": [verdict] * 2} for n in range(2)])
    shoptalk("score", "judge", SAMPLES / "episodes.jsonl", answers, "--out", "out")
    page = opened()
    widths = [bar.get_attribute("width") for bar in page.locator(".bar .value").all()]
    assert widths == ["100.00%", "0.00%"]
    expect(page.locator(".wrong")).to_have_count(0)
    expect(page.locator(".sample .answer").first).to_contain_text(", secret: 0. Kept.")


def test_a_tables_rows_are_found_by_the_shops_ids_on_a_phone(opened):
    Path("in.csv").write_text(
        "sku,title,color,true_brand\nK-1,Brava mug,red,Brava\nK-2,Luma lamp,,Luma\n"
    )
    script = Script.of(writes=[["Brava mug", " Brava"], ["Luma lamp", " lamp"]])
    script.run("extract", "in.csv", "--text", "title", "--fields", "brand,color", "--confidence")
    results = csv.DictReader(Path("out/results.csv").read_text("utf-8-sig").splitlines())
    assert [(row["sku"], row["row_score"]) for row in results] == [("K-1", "1"), ("K-2", "0")]
    page = opened(width=390)
    expect(page.locator(".printed")).to_contain_text("1 cells are filled already")
    page.select_option("#sort", "confidence")
    expect(page.locator(".sample .input").first).to_have_text("Luma lamp")
    expect(page.locator(".sample .id").first).to_have_text("K-2")
    page.fill("#search", "k-2")
    page.locator(".sample.wrong summary").click()
    expect(page.locator("dt:text-is('status') + dd")).to_have_text("ok")
    assert page.locator(".sample .input").bounding_box()["width"] > 300
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize(
    ("task", "file", "flags", "preview"),
    [
        ("categorize", "products.csv", ["--taxonomy", SAMPLES / "taxonomy.txt"], " "),
        ("rank", "searches.csv", ["--query", "query"], " "),
        ("translate", "catalog.csv", ["--to", "de"], " "),
        ("answer", "questions.csv", ["--question", "question"], "?"),
        ("emotion", "emotion_posts.json", [], "A posts"),
        ("reply", "sessions.txt", ["--with-replies"], "那你想吃什么"),
        ("select", "select.jsonl", [], "那你想吃什么"),
        ("simulate", "scenarios.jsonl", ["--max-turns", 2, "--dimensions", "goal"], " "),
    ],
)
def test_every_other_tasks_report_lists_its_samples(opened, task, file, flags, preview):
    text = ["--text", "title"] if file.endswith(".csv") else []
    script = Script.of(scoring="labels", writes=[["", "今天天气很好"]])
    script.run(task, SAMPLES / file, *text, *flags, "--limit", 2)
    page = opened()
    expect(page.locator("#count")).to_have_text("1 to 2 of 2")
    expect(page.locator(".sample .input").first).to_contain_text(preview)
    scores = page.locator(".sample .score").all_inner_texts()
    assert ("unscored" in scores) == (summary()["score"] is None)


def test_a_cut_list_has_every_marked_row_and_a_search_says_that_it_is_cut(monkeypatch, opened):
    monkeypatch.setattr("solution.runs.report_samples.MOST_BYTES", 40_000)
    rows = "".join(f"mug {n},K-{n},{'Brava' if n < 100 else ''}\n" for n in range(400))
    Path("in.csv").write_text(f"title,sku,true_brand\n{rows}")
    answers = [{"id": n, "output": {"brand": None}} for n in range(400)]
    for answer in answers[-45:]:  # their prompts alone are twice the limit
        sent = [["user", f"{answer['id']} " * 500]]
        answer |= {"marks": ["not_in_text"], "exchanges": [{"sent": sent, "wrote": ["Luma"]}]}
    answers = write_lines("answers.jsonl", answers)
    solution.score("extract", "in.csv", answers, text="title", fields="brand", out="out")
    assert Path("out/report.html").stat().st_size < 65_000
    page = opened()
    expect(page.locator("#bounded")).to_contain_text(
        "45 of the 45 that failed or are marked and 0 of the 100 wrong"
    )
    page.select_option("#show", "marked")
    expect(page.locator(".sample .id")).to_have_text([f"K-{n}" for n in range(355, 400)])
    expect(page.locator(".sample").first).to_contain_text("[user] 355 355")
    expect(page.locator(".sample").last).to_contain_text("The prompts are in predictions.jsonl")
    page.select_option("#show", "all")
    page.fill("#search", "not_in_text")
    expect(page.locator("#count")).to_contain_text("1 to 45 of 45")
    page.fill("#search", "K-200")
    expect(page.locator("#count")).to_have_text(
        "none match, but the list is cut: 355 more samples were not searched"
    )


@pytest.mark.parametrize(
    ("table", "ids"),
    [
        ("id,title|1,1 litre jug|2,mug", ["1", "2"]),
        ("title,sku|jug,K-1|mug,K-2", ["K-1", "K-2"]),
        ("category_id,Product ID|7,1|8,2", ["1", "2"]),
        ("query_id,product_id|7,1|7,2|8,1", ["1", "2", "1"]),
        ("Handle,Variant SKU|jug,J-1|jug,J-2|jug,J-3|mug,", ["J-1", "J-2", "J-3", "mug"]),
        ("货号,title|A1,jug|A2,mug", ["A1", "A2"]),
        ("title,category_id|red jug,7|red mug,7", []),
    ],
)
def test_which_column_is_the_shops_id(table, ids):
    header, *rows = csv.reader(table.split("|"))
    assert own_ids([list(zip(header, row, strict=True)) for row in rows]) == ids


BROKEN_NUMBERS = """() => {
  const [broken, nodes] = [[], document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT)];
  while (nodes.nextNode()) {
    for (const { 0: number, index } of nodes.currentNode.data.matchAll(/(?<= |^)[0-9.]+/g)) {
      const range = new Range();
      range.setStart(nodes.currentNode, index);
      range.setEnd(nodes.currentNode, index + number.length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(number);
    }
  }
  return broken;
}"""


def test_a_wrong_row_names_its_cell_and_the_reason_and_a_phone_breaks_no_number(opened):
    field = "manufacturer_or_brand_name"
    rows = "".join(f"{n},Brava red mug {n},Brava,red\n" for n in range(1, 121))
    Path("in.csv").write_text(f"id,title,true_{field},true_color\n{rows}")
    script = Script.of(
        writes=[["Brava red mug", " Brava\ncolor: red"]], picks=[[field, "No"], ["", "Yes"]]
    )
    script.run("extract", "in.csv", "--text", "title", "--fields", f"{field},color")
    page = opened(width=390)
    expect(page.locator(".sample .id")).to_have_text([str(n) for n in range(1, 51)])
    page.locator(".sample summary").first.click()
    expect(page.locator("dt:text-is('wrong cells') + dd").first).to_have_text(
        f"{field}: is empty, and should be “Brava”"
    )
    expect(page.locator("dt:text-is('decided by') + dd").first).to_contain_text(
        f"{field}: “Brava” was found, but the model rejected it on its second look"
    )
    page.click("#settings summary")
    assert page.evaluate(BROKEN_NUMBERS) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 390
