import pytest

from solution.shop.routing.options import find_options
from tests.support import ROOT, Script, outputs


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Which is cold? (A) toaster (B) cool box (C) dryer\nAnswer: ", "toaster|cool box|dryer"),
        ("Pick the item(s): a) pan b) pot\nAnswer: ", "pan|pot"),
        ("Which helps? A. vitamin C. B. zinc C. iron", "vitamin C.|zinc|iron"),
        ("哪个能保冷？（A）烤箱（B）冰箱", "烤箱|冰箱"),
        ("Which?\nA. pan  B. pot\nC. lid  D. cup\nAnswer: ", "pan|pot|lid|cup"),
        ("Is (A) or (B) better? 0. the first 1. the second", "the first|the second"),
    ],
)
def test_options_that_share_a_line_are_found(text, options):
    found = find_options(text, is_choice=True)
    assert "|".join(option.text for option in found.options) == options


def test_letters_in_a_sentence_are_no_options():
    assert (
        find_options("Has it vitamin A. Is it made in the U.S.A. by J. Doe?", is_choice=True)
        is None
    )


def test_the_answer_is_the_number_of_a_lettered_option():
    script = Script.of(picks=[["cool box", "B"], ["", "1"]])
    script.run("shop", ROOT / "tests" / "cases" / "inline_options.jsonl")
    assert outputs() == ["1", "1"]
