import pytest
from hypothesis import given
from hypothesis import strategies as st

from solution.shop.focus import is_negated
from solution.shop.question import Kind
from solution.shop.routing.router import route
from tests.support import DATA, SAMPLES, needs_data, read_lines

FIVE = "1. red mug\n2. blue cup\n3. tea pot\n4. jug\n5. tray"
EIGHT = FIVE + "\n6. fork\n7. bowl\n8. pan"


@pytest.mark.parametrize(
    ("text", "kind", "labels"),
    [
        (
            f"Arrange these from most to least suitable for 'mug'.\n{FIVE}\nOutput: ",
            "ranking",
            [1, 2, 3, 4, 5],
        ),
        (f"Welche Produkte passen zu 'Tasse'?\n{FIVE}\nAntwort:", "ranking", [1, 2, 3, 4, 5]),
        (f"Rank the items for 'mug' and give the top 3.\n{EIGHT}", "retrieval", list(range(1, 9))),
        (f"Pick what goes with 'Rank & File Sort Tray'.\n{FIVE}", "retrieval", [1, 2, 3, 4, 5]),
        (f"The shopper placed an order. What comes next?\n{EIGHT}", "retrieval", list(range(1, 9))),
        (
            "Select matches.\nProducts: 0. a\n1. b\n3. c\n4. d\n7. e\nOutput:",
            "retrieval",
            [0, 1, 3, 4, 7],
        ),
        (
            "Choose three.\nList:\n1.fit\n2.size\n3.4k video\n4.value\nOutput:",
            "retrieval",
            [1, 2, 3, 4],
        ),
        (f"History:\n{EIGHT}\nRank the candidates:\n{FIVE}", "ranking", [1, 2, 3, 4, 5]),
        (
            f"Choose three.\n{EIGHT}\nRules:\n1. Output numbers\n2. Do not explain",
            "retrieval",
            list(range(1, 9)),
        ),
        (f"Summarise the product.\nFeatures:\n{FIVE}\nOutput:", "generation", []),
        (f"Explain how to arrange this set.\nFeatures:\n{FIVE}", "generation", []),
        (f"Translate into German.\nDescription:\n{EIGHT}", "generation", []),
        ("Explain the category 'Vanilla Extract Brand Entity'.", "generation", []),
        (
            "Which words of the search name a brand?\nSearch: sony tv",
            "named_entity_recognition",
            [],
        ),
        ("Find the colour in the title 'Red Mug, Set of 2'.", "named_entity_recognition", []),
        ("Tag every 'flavor' in 'mint chip ice cream tub'.", "named_entity_recognition", []),
        ("Extract the brand.\nText: bosch cordless drill", "named_entity_recognition", []),
    ],
)
def test_kind_and_labels(text, kind, labels):
    question = route(text, False)
    assert (question.kind, question.labels) == (kind, labels)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Specs:\n1. light\n2. small\n3. cheap\nWhich?\n0. a\n1. b\nAnswer:", {0: "a", 1: "b"}),
        (
            "Which?\n0. one\nmore\n1. two\n2.5 inch wide\n2. three\nlast\nAnswer:",
            {0: "one\nmore", 1: "two\n2.5 inch wide", 2: "three\nlast"},
        ),
        ("Which?\n0. a\n1. b:\n1. x\n2. y\n2. c\nAnswer:", {0: "a", 1: "b:\n1. x\n2. y", 2: "c"}),
        ("Which? 0. a 1. b 2. c", {0: "a", 1: "b", 2: "c"}),
        ("Which?\r\n(1) a\r\n(2) b\r\nPlease reply with a digit.", {1: "a", 2: "b"}),
        ("Which?\nA. a\nB. b", {0: "a", 1: "b"}),
        ("Which?\nA.a\nB.b\ne.g. this", {0: "a", 1: "b\ne.g. this"}),
        ("Which?\n0. a\n1 b\n2. c\n3 d\nAnswer:", {0: "a", 1: "b", 2: "c", 3: "d"}),
        ("Is it red? Give 1 for yes and 0 for no.", {0: "no", 1: "yes"}),
        (
            "Rate it from 1 to 3.\nReview: Two things.\n1. It is loud\n2. It leaks\nAnswer:",
            {1: "1", 2: "2", 3: "3"},
        ),
        ("How many stars?\nReview: Took 2 to 3 days.", {n: str(n) for n in range(1, 6)}),
    ],
)
def test_options_of_a_choice(text, options):
    assert {option.label: option.text for option in route(text, True).options} == options


@pytest.mark.parametrize(
    ("text", "writing", "language"),
    [
        ("Translate from German to French: 'Tasse'", "translation", "French"),
        ("Translate into Italian from Spanish: 'taza'", "translation", "Italian"),
        (
            "How would the title 'French Press' read on our Japanese site?",
            "translation",
            "Japanese",
        ),
        ("Quote the words about price.\nReview: Cheap. Translate that!", "extraction", None),
        ("Give this a headline.\nReview: I had to extract the lid.", "title", None),
        ("What is meant by 'Bread Box'?", "explanation", None),
        (
            "Help the shopper with 'Kettle'.\nQuestion: Can you translate the manual?",
            "answer",
            None,
        ),
    ],
)
def test_kind_of_writing(text, writing, language):
    question = route(text, False)
    assert (question.writing, question.language) == (writing, language)


@pytest.mark.parametrize(
    ("stem", "negated"),
    [
        ("Which is NOT a fruit?", True),
        ("All are fruit except which?", True),
        ("Which goes with 'Do Not Disturb Sign'?", False),
        ("Which is a fruit? Do not explain.", False),
        ("Which holds at least a litre?", False),
    ],
)
def test_negation(stem, negated):
    assert is_negated(route(f"{stem}\n0. a\n1. b", True)) is negated


@pytest.mark.parametrize(
    ("instruction", "count"),
    [
        ("Select 2 products from the list.", 2),
        ("Of these 8 products, pick the top four.", 4),
        ("Which one suits a 4 year old? Give its number.", 1),
        ("Pick those for a 2-person tent under $5. Give numbers from 1 to 8.", 3),
        ("Wähle zwei Produkte und nenne ihre Nummern.", 2),
        ("Rank them all by price.", 8),
        ("Pick the 12 month olds' favourites: select 20 or rather the top 2 by number.", 2),
    ],
)
def test_the_asked_count(instruction, count):
    assert route(f"{instruction}\n{EIGHT}", False).count == count


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_other_line_endings_change_nothing(ending):
    text = f"Select 2 products from the list.\n{EIGHT}"
    assert route(text.replace("\n", ending), False) == route(text, False)


def test_150_chinese_options_are_all_found():
    options = "".join(f"{n}. 商品{n}号\n" for n in range(1, 151))
    question = route(f"Select 3 products. Give their numbers.\n{options}", False)
    assert (question.labels, question.count) == (list(range(1, 151)), 3)


def test_a_huge_question_is_routed_by_its_start_and_end():
    lines = "".join(f"1. “line {n}\n" for n in range(320_000))
    assert route(f"Notes:\n{lines}Which?\n0. a\n1. b\nAnswer:", True).labels == [0, 1]


TITLES = st.lists(
    st.sampled_from(
        ["rank", "Extract", "men's", '5"', "2.5", "(1)x", "{{a}}", "木", "translate", "top 3"]
    ),
    min_size=1,
    max_size=6,
).map(" ".join)


@given(
    st.lists(TITLES, min_size=6, max_size=20),
    st.sampled_from([0, 1]),
    st.sampled_from([". ", ") "]),
    TITLES,
)
def test_any_titles_come_back_as_the_options(titles, first, mark, quoted):
    listing = "\n".join(f"{number}{mark}{title}" for number, title in enumerate(titles, first))
    question = route(f"Select what suits “{quoted}”.\nProducts:\n{listing}\nOutput: ", False)
    assert question.kind == "retrieval"
    assert [(option.label, option.text) for option in question.options] == list(
        enumerate(titles, first)
    )


@given(
    st.text("01259.):'\"§「 \nabRank", max_size=80) | st.text(),
    st.sampled_from([True, False, None]),
)
def test_any_text_is_routed(text, is_choice):
    question = route(text, is_choice)
    assert (len(question.options) > 1) == (
        question.kind in ("multiple-choice", "ranking", "retrieval")
    )
    assert is_choice is None or is_choice == (question.kind == "multiple-choice")


def share_routed_right(path):
    rows = read_lines(path)
    return sum(
        route(row["input_field"], row["is_multiple_choice"]).kind == row["task_type"]
        for row in rows
    ) / len(rows)


def test_the_sample_is_routed_right():
    assert share_routed_right(SAMPLES / "shop.jsonl") == 1


@needs_data
@pytest.mark.parametrize(
    ("name", "least"),
    [("development.json", 1), ("mixed_train.jsonl", 0.995), ("mixed_test.jsonl", 0.995)],
)
def test_real_questions_are_routed_right(name, least):
    assert share_routed_right(DATA / "shop" / name) >= least


def test_only_a_choice_with_neither_options_nor_a_scale_lacks_options():
    assert route("Which is a fruit?", True).lacks_options
    assert not route("Rate this review from 1 to 5: fine", True).lacks_options


@pytest.mark.parametrize(("count", "kind"), [("one", Kind.CHOICE), ("2", Kind.RETRIEVAL)])
def test_with_the_form_unknown_a_count_of_several_is_no_choice(count, kind):
    text = f"Select {count} of these for a picnic. Give numbers.\n1. bag\n2. ink\n3. rug\n4. pen"
    assert route(text).kind is kind
