import csv
import shutil
from pathlib import Path

from tests.chatbot.support import CATALOG, capable, planned_replies
from tests.support import ROOT, read_lines, refusal, shoptalk

PLANS = {
    "Bulbs? I'm jo@mail.example": "search (English) light bulbs jo@mail.example 555-010-0123",
    "A bulb for my lamp": "search (English) LED bulb",
    "Kettles?": "search (English) kettle",
    "A tent under $20": "search (English) tent; price under $20",
    "Thanks": "thanks (English)",
    "A formula": "search (English) =SUM(A1)",
}
ABSENT = [["Wanted: light", "No"], ["Wanted: LED", "No"], ["Wanted: =", "No"]]


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_searches_are_logged_without_the_visitor_and_like_misses_are_grouped():
    flags = ["--catalog", CATALOG, "--log", "log.jsonl", *capable(PLANS, picks=ABSENT).flags]
    shoptalk("chat", *flags, input="\n/reset\n".join(PLANS))
    lines = read_lines("log.jsonl")
    assert [line["outcome"] for line in lines[:4]] == [
        "no_match",
        "no_match",
        "found",
        "none_within_limits",
    ]
    assert set(lines[0]) == {"format", "day", "search", "limits", "outcome"}
    assert lines[0]["search"] == "light bulbs"
    assert "4 of 5 searches" in shoptalk("unmet", "log.jsonl", "--out", "unmet.csv").stdout
    bulbs, tent, formula = table("unmet.csv")
    assert (bulbs["asked for"], bulbs["times"], bulbs["also as"]) == (
        "light bulbs",
        "2",
        "led bulb",
    )
    assert (tent["why not"], tent["limits"]) == ("outside the limits", "under $20")
    assert formula["asked for"].startswith("'=")
    assert "is there already" in refusal("unmet", "log.jsonl", "--out", "log.jsonl")


def test_nothing_is_written_without_the_flag():
    planned_replies(PLANS, picks=ABSENT)
    assert {path.name for path in Path().iterdir()} <= {"script.json", "script.log", "cache"}


def test_another_file_is_neither_added_to_nor_read_as_a_log():
    shutil.copy(CATALOG, "c.csv")
    flags = ["--catalog", "c.csv", "--log", "c.csv", *capable({}).flags]
    assert "other than a log" in refusal("chat", *flags)
    assert Path("c.csv").read_bytes() == CATALOG.read_bytes()
    assert "not a log" in refusal("unmet", "c.csv")


def test_a_stored_log_is_read_though_its_last_line_is_torn():
    log = ROOT / "tests" / "stored" / "search-log-1" / "log.jsonl"
    done = shoptalk("unmet", log, "--encoder", "none", "--out", "unmet.csv")
    assert [(row["asked for"], row["times"]) for row in table("unmet.csv")] == [("bulbs", "2")]
    assert "1 damaged" in done.stderr
