import pytest

from tests.support import ROOT, Script, predictions, write_lines
from tests.tables.test_tables import results

FLAGS = ("--query", "query", "--text", "title")


def test_queries_that_differ_in_case_or_spaces_are_ranked_together():
    rows = [("STEEL PAN", "<p>Sock</p>"), ("steel  pan ", "<p>Skillet</p>"), ("sock", "Sock")]
    table = write_lines("t.jsonl", [{"query": query, "title": title} for query, title in rows])
    script = Script.of(picks=[["Skillet", "Yes"], ["", "No"]])
    script.run("rank", table, *FLAGS)
    assert [(row["query"], row["rank"]) for row in results()] == [
        ("STEEL PAN", "2"),
        ("steel  pan ", "1"),
        ("sock", "1"),
    ]
    assert "<p>" not in str(script.logged("prompt"))


def test_a_merged_query_counts_for_each_of_its_rows():
    script = Script.of(picks=[["Dome", "Yes"], ["lamp\nProduct: Desk", "Yes"], ["", "No"]])
    script.run("rank", ROOT / "tests" / "cases" / "sheets" / "merged.xlsx", *FLAGS)
    assert [row["rank"] for row in results()] == list("31221")


@pytest.mark.parametrize(("is_weak", "ranks"), [(False, "321"), (True, "132")])
def test_similarity_only_breaks_ties_unless_the_model_fails_the_start_up_check(is_weak, ranks):
    titles = ["Steel pan lid", "Skillet", "Steel skillet"]
    table = write_lines("t.jsonl", [{"query": "steel pan", "title": title} for title in titles])
    Script.of(picks=[["killet", "Yes"], ["", "No"]], fails_trials=is_weak).run(
        "rank", table, *FLAGS
    )
    assert [row["rank"] for row in results()] == list(ranks)
    assert [p["marks"] for p in predictions()] == [["fallback"] * is_weak] * 3


def test_a_row_that_the_model_fails_on_comes_between_its_yes_and_its_no():
    titles = ["Steel pan lid", "Steel pan, large", "Skillet"]
    table = write_lines("t.jsonl", [{"query": "steel pan", "title": title} for title in titles])
    Script.of(picks=[["killet", "Yes"], ["", "No"]], fails=["large"]).run("rank", table, *FLAGS)
    assert [(row["rank"], row["status"]) for row in results()] == [
        ("3", "ok"),
        ("2", "error"),
        ("1", "ok"),
    ]


def test_rows_scored_by_an_earlier_formula_compare_with_new_ones():
    rows = [{"query": "pan", "title": title} for title in ("Skillet 1", "Skillet 2")]
    script = Script.of(picks=[["", "Yes"]])
    script.run("rank", write_lines("t.jsonl", rows[:1]), *FLAGS)
    write_lines("out/predictions.jsonl", [predictions()[0] | {"output": 0.5}])
    script.run("rank", write_lines("t.jsonl", rows), *FLAGS, "--update")
    old, new = predictions()
    assert old["reused"]
    assert old["output"] == new["output"]
