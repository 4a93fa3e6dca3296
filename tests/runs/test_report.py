import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from solution.resources import SAMPLES
from tests.support import Script, choice, shoptalk, write_lines

BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
HOSTILE = "</script><img src=x onerror='document.title=1'><!-- [bold red]x \x1b[2J"


@pytest.fixture
def printed():
    rows = [choice(f"Fruit {n}?", task_name=f"task {n % 2}", track="a") for n in range(20_000)]
    rows[0] = choice(HOSTILE, task_name=HOSTILE)
    answers = [
        {"id": n, "output": "2" if n % 100 else HOSTILE, "seconds": 20 if n == 7 else 1}
        for n in range(20_000)
    ]
    return shoptalk(
        "score",
        "shop",
        write_lines("in.jsonl", rows),
        write_lines("answers.jsonl", answers),
        "--out",
        "out",
    ).stdout


def test_users_text_stays_text_in_the_terminal(printed):
    assert "[bold red]x \\x1b[2J" in printed
    assert "\x1b" not in printed


@pytest.mark.skipif(BROWSER is None, reason="install Chromium to test the report")
def test_a_large_report_in_a_browser(printed):
    with sync_playwright() as playwright:
        page = (
            playwright.chromium.launch(executable_path=BROWSER).new_context(offline=True).new_page()
        )
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(Path("out/report.html").resolve().as_uri())
        expect(page.locator("#count")).to_have_text("1 to 50 of 20000")
        expect(page.locator(".bar")).to_have_count(5)
        page.locator(".sample summary").first.click()
        expect(page.locator(".sample dd").first).to_contain_text("</script><img src=x")
        expect(page.locator("img")).to_have_count(0)
        page.select_option("#show", "wrong")
        page.click("#next")
        expect(page.locator("#count")).to_have_text("51 to 100 of 200")
        page.select_option("#show", "late")
        expect(page.locator(".sample")).to_contain_text("Fruit 7?")
        page.select_option("#show", "all")
        page.fill("#search", "fruit 19999")
        expect(page.locator("#count")).to_have_text("1 to 1 of 1")
        assert (len(requests), errors) == (1, [])


@pytest.mark.skipif(BROWSER is None, reason="install Chromium to test the report")
def test_the_report_shows_what_was_sent_and_written_and_what_the_model_never_saw():
    rows = [
        {"input_field": "Write a headline for the review: It is warm.", "output_field": "Warm"},
        {"input_field": "Convert 2 kg to grams.\n0. 200\n1. 2000", "output_field": 1},
    ]
    script = Script.of(writes=[["It is warm", 'Title: "Cosy"']], prefer=["headline"])
    script.run("shop", write_lines("in.jsonl", rows))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        page.goto(Path("out/report.html").resolve().as_uri())
        expect(page.locator("#unseen")).to_have_text("1")
        expect(page.locator("#deciders tr")).to_have_count(2)
        page.locator(".sample summary").first.click()
        for text in ("Lovely boots", 'Title: "Cosy"'):
            expect(page.locator(".sample").first).to_contain_text(text)


@pytest.mark.skipif(BROWSER is None, reason="install Chromium to test the report")
def test_the_models_own_text_is_its_draft_and_not_its_later_verdict_on_it():
    turn = {"persona B": ["i am a nurse."], "dialogue": [{"persona_id": "A", "text": "any pets?"}]}
    script = Script.of(writes=[["any pets", "i have two cats"]])
    script.run("persona", write_lines("in.json", [{"turn_0": turn}]))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        page.goto(Path("out/report.html").resolve().as_uri())
        expect(page.locator("dt:text-is('got back') + dd").last).to_contain_text("Yes")
        expect(page.locator('dt:text-is("model\'s own") + dd')).to_contain_text("i have two cats")


def test_verdicts_and_chosen_replies_are_shown_in_words():
    judge = Script.of(prefer=["3"], writes=[["Reasoning", " They made up."]])
    judge.run("judge", SAMPLES / "episodes.jsonl", "--dimensions", "relationship", out="judged")
    assert ", relationship: 3. They made up." in Path("judged/report.html").read_text()
    row = {"context": ["Tea?"], "candidates": ["Yes, please."]}
    Script.of().run("select", write_lines("in.jsonl", [row]), "--encoder", "none")
    assert '"output":"0. Yes, please."' in Path("out/report.html").read_text()
