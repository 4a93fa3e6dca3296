import pytest

from solution.methods.written_labels import named_labels
from tests.files.saving import CASES
from tests.scripted import BACKEND
from tests.support import Script, choice, predictions, shoptalk, write_lines


def test_the_pick_is_the_label_that_a_reply_concludes_with():
    flags = ("--backend", BACKEND, "--model", CASES / "written.script.json", "--encoder", "none")
    shoptalk("shop", CASES / "written.jsonl", *flags, "--out", "out")
    assert [(p["output"], p["marks"]) for p in predictions()] == [("2", ["generated"])] * 6


def test_a_reply_that_chooses_nothing_is_marked():
    script = Script.of(scoring="none", writes=[["fruit", "Option 0 is hard and option 2 is"]])
    script.run("shop", write_lines("in.jsonl", [choice()]))
    assert [(p["output"], p["marks"]) for p in predictions()] == [("2", ["ambiguous", "generated"])]


@pytest.mark.parametrize(
    "text",
    [
        "2. vacuum flask, since 0 and 1 leak",
        "The answer is 2, not 0.",
        "The answer is not 0 but 2",
        "Answer: option 2 because option 3 rusts",
        "Schritt 1: Wände vergleichen. Also Nummer 2.",
        "选项0漏热，所以选２",
        "Die mit 0,5 Litern, also 2",
        "1. Compare walls\n3. Check lids\nAnswer: (2)",
        "I choose option 2 over option 3.",
        "0 is wrong, so I pick 2 as it is insulated",
        "I would not pick 0 as it leaks, so 2",
        "It holds at -1 degrees for 12 hours: 2",
    ],
)
def test_one_label(text):
    named, is_clear = named_labels(text, list("0123"), 1)
    assert (named[0], is_clear) == (2, True)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Not 0. The flask (2) is best", 0),
        ("0 leaks, whereas 2 keeps heat", 0),
        ("2 is the answer. Option 0 leaks heat", 2),
    ],
)
def test_a_label_in_a_sentence_is_in_doubt_if_another_follows(text, first):
    named, is_clear = named_labels(text, list("0123"), 1)
    assert (named[0], is_clear) == (first, False)


@pytest.mark.parametrize("text", ["Step 1: compare the", "The 0.5 litre 3rd one", "A flask"])
def test_no_label(text):
    assert named_labels(text, list("0123A"), 1)[0] == []


@pytest.mark.parametrize(
    "text",
    [
        "5,1,2",
        "The top 3: 5, 1 and 2",
        "Item 4 is no tent. So 5 > 1 > 2",
        "5 (best), 1 (good), 2 (fair)",
    ],
)
def test_a_list(text):
    named, is_clear = named_labels(text, list("012345"), 3)
    assert (named[:3], is_clear) == ([5, 1, 2], True)
