"""The one rule for copied values: as a check, as a grammar, and through both commands."""

import csv
from pathlib import Path

import llguidance
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solution.engine.contract import GenerateRequest, Prompt
from solution.engine.grammar import grammar_of
from solution.methods.copying import SourceText
from tests.support import Script, open_question, outputs, predictions, write_lines

CASES = [
    ("Lip balm .5 oz", ".5 oz", ".5 oz"),
    ("Lip balm .5 oz", "5 oz", None),
    ('Laptop Sleeve 15.6" Grey', '15.6"', '15.6"'),
    ("Steel Bottle 1500 ml; SSD 512GB", "500 ml", None),
    ("Steel Bottle 1500 ml; SSD 512GB", "12GB", None),
    ("Bottle 1,500 ml, 1/2 size", "500 ml", None),
    ("Sleeping bag -5°C", "5°C", None),
    ("Größe M", "Gr", None),
    ("boots for women", "men", None),
    ("Men's boots", "s boots", None),
    ("Men's boots", "Men", "Men"),
    ("सूती कुर्ता", "सू", None),
    ("玻璃水壶1升白色", "玻璃", "玻璃"),
    ("玻璃水壶1升白色", "1升", "1升"),
    ("Recycled&amp;nbsp;nylon", "Recycled nylon", "Recycled nylon"),
    ("BRAVA kettle, 100% steel", "Brava", "BRAVA"),
    ("BRAVA kettle, 100% steel", "100% steel.", "100% steel"),
    ("red\nmug", "red mug", None),
]


def grammar_allows(source, text):
    request = GenerateRequest(Prompt(()), 1, grammar=source.grammar("value"))
    bytewise = llguidance.LLTokenizer("byte")
    matcher = llguidance.LLMatcher(bytewise, llguidance.grammar_from("gbnf", grammar_of(request)))
    assert not matcher.is_error()
    tokens = list(text.encode())
    return matcher.try_consume_tokens(tokens) == len(tokens) and matcher.is_accepting()


@pytest.mark.parametrize(("text", "generated", "right"), CASES)
def test_the_check_and_the_grammar_keep_whole_tokens(text, generated, right):
    source = SourceText(text)
    assert source.spans_in(generated, several=False) == (right and [right])
    assert grammar_allows(source, generated) is bool(right)


@given(st.text("ab1 .,-'\"\\%(é白\x07", max_size=10), st.data())
def test_whatever_the_grammar_allows_passes_the_check(text, data):
    source = SourceText(f"{text} x")
    first = data.draw(st.integers(0, len(text)))
    piece = text[first : data.draw(st.integers(first, len(text)))]
    assert not grammar_allows(source, piece) or source.spans_in(piece, several=False)


def test_an_engine_without_grammars_is_checked_by_that_rule_in_extract():
    with Path("t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["title"], ["玻璃水壶1升白色"], ["Bottle 1500 ml .5 oz"]])
    writes = [["Text: 玻璃", "玻璃\n颜色：白色"], ["Text: Bottle", " 500 ml\n颜色: .5 oz"]]
    Script.of(writes=writes).run("extract", "t.csv", "--text", "title", "--fields", "材质,颜色")
    assert outputs() == [{"材质": "玻璃", "颜色": "白色"}, {"材质": None, "颜色": ".5 oz"}]
    assert [row["marks"] for row in predictions()] == [[], ["not_in_text"]]


def test_and_in_shop():
    asked = "Extract phrases of the entity type 'size' from the query.\nQuery: "
    rows = [open_question(asked + query) for query in ("balm .5 oz", "bottle 1500 ml")]
    script = Script.of(writes=[["balm", ".5 oz"], ["bottle 1500", "500 ml"]])
    script.run("shop", write_lines("in.jsonl", rows))
    assert ".5 oz" in outputs()[0]
    assert ("500" in outputs()[1], "fallback" in predictions()[1]["marks"]) == (False, True)
