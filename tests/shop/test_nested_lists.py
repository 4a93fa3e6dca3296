import pytest

from solution.shop.routing.options import find_options
from tests.support import Script, open_question, outputs, write_lines

POINTS = "\n1. cheap\n2. light"


def listing(labels, holders, ending=""):
    reviews = (f"{n}. review {n}{ending + POINTS if n in holders else ''}" for n in labels)
    return "Which review is the most helpful?\n" + "\n".join(reviews)


@pytest.mark.parametrize("labels", ["0123", "1234", "ABCD"])
@pytest.mark.parametrize("holders", [[0], [1], [2], [3], [0, 1, 2, 3]])
@pytest.mark.parametrize("ending", [":", "."])
def test_an_option_may_hold_a_numbered_list(labels, holders, ending):
    text = listing(labels, [labels[at] for at in holders], ending)
    options = find_options(text, is_choice=True).options
    assert [option.shown_label for option in options] == list(labels)
    if ending == ":":  # without it, the numbers may not say which option holds the list
        assert [option.text[:8] for option in options] == [f"review {n}" for n in labels]


@pytest.mark.parametrize("holder", range(4))
@pytest.mark.parametrize(
    "points",
    [
        "Pros: 1. cheap 2. light",
        f"Pros:{POINTS}\nCons:\n1. loud\n2. ugly",
        f"Pros:\n1. cheap\nCons:{POINTS}",
    ],
)
def test_an_option_may_hold_points_in_its_line_or_in_two_lists(points, holder):
    reviews = [points if n == holder else f"review {n}" for n in range(4)]
    text = "Which is best?\n" + "\n".join(f"{n}. {review}" for n, review in enumerate(reviews))
    *others, last = (option.text for option in find_options(text, is_choice=True).options)
    assert others == reviews[:3]
    assert last in (reviews[3], reviews[3].partition("\nCons:")[0])  # a heading ends the options


def test_rules_after_the_options_add_none():
    text = listing("012", []) + "\nRules:\n1. Be brief\n2. Be fair\n3. Be quick"
    assert len(find_options(text, is_choice=True).options) == 3


def test_the_last_option_can_be_chosen():
    row = open_question(listing("0123", "0")) | {"is_multiple_choice": True}
    Script.of(picks=[["helpful", "3"]]).run("shop", write_lines("in.jsonl", [row]))
    assert outputs() == ["3"]
