import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solution.engine.contract import Capabilities, Deadline, Generation, Scores, Scoring
from solution.methods.model import Model
from solution.methods.translation import tidy_translation
from solution.shop.answering import Asked
from solution.shop.answers.outputs import parse_output
from solution.shop.question import Kind, Writing
from solution.shop.routing.router import read_question
from solution.shop.task import SHOP, ShopSettings
from tests.support import (
    ROOT,
    SAMPLES,
    Script,
    choice,
    open_question,
    outputs,
    predictions,
    read_lines,
    summary,
    write_lines,
)

CASES = ROOT / "tests" / "cases"
FIVE = "1. mug\n2. cup\n3. pot\n4. jug\n5. tray"


class Knowing:
    """A model that would write `says`, and that gives `form` when it is asked for one."""

    def __init__(self, says="", form="", scoring=Scoring.REREAD):
        self.says, self.form, self.requests = says, form, []
        self.capabilities = Capabilities(scoring, 4096)

    def generate(self, requests, deadline):
        self.requests += requests
        return [Generation((self.says,)) for _ in requests]

    def score(self, requests, deadline):
        self.requests += requests
        [request] = requests
        wanted = [self.form, *self.says.split(", ")][request.prompt.prefill.count(",") :][:2]
        wanted = wanted if "Label" in request.prompt.prefill else wanted[1:]
        logprobs = tuple(-0.1 if text in wanted else -9.0 for text in request.continuations)
        return [Scores(logprobs, (1,) * len(logprobs))]


@pytest.fixture(scope="module")
def ask():
    answerer = SHOP.answerer(ShopSettings(model="capable", encoder="none"))

    def last_answer(text, engine, is_choice=False, **options):
        model = Model(engine, Deadline(time.monotonic() + 600), **options)
        answer = list(answerer.answers(Asked(text, is_choice), model))[-1]
        return replace(answer, marks=(*answer.marks, *model.marks))

    return last_answer


@pytest.mark.parametrize("row", read_lines(CASES / "overruled.jsonl"), ids=lambda r: r["task_name"])
def test_a_model_that_knows_is_not_overruled(ask, row):
    says = reference = row["output_field"]
    if row["task_type"] == "ranking":
        says = sorted(range(1, 6), key=lambda item: -reference[item - 1])
    said = ", ".join(map(str, says)) if isinstance(says, list) else str(says)
    engine = Knowing(said or "none")
    answer = ask(row["input_field"], engine, row["is_multiple_choice"])
    assert parse_output(Kind(row["task_type"]), answer.output) == says
    assert (answer.details["kind"] == "translation") == ("Translate" in row["input_field"])
    assert not answer.marks


LINES = st.sampled_from(
    [
        *FIVE.split("\n"),
        "0. plate",
        "Rank these from least to most expensive.",
        "Select 2. Do not give explanations. Only the numbers, with commas.",
        "Please give an explanation of the product type 'garlic press'.",
        "Translate 'Red Mug' into German, but keep the brand.",
        "Extract the entity type 'brand'.",
        "Review: Lovely.  Would buy {{ again }}",
        "Aspect: price",
        "You are a helpful assistant.",
        "Output:",
    ]
) | st.text(min_size=1, max_size=30)


@given(st.lists(LINES, min_size=1, max_size=12), st.sampled_from([True, False, None]))
def test_every_line_reaches_the_model(ask, lines, is_choice):
    text, engine = "\n".join(lines), Knowing("1")
    answer = ask(text, engine, is_choice)
    sent = engine.requests[-1].prompt.messages[-1].content
    assert all(line.strip() in sent for line in text.replace("\r", "\n").split("\n"))
    assert isinstance(answer.output, str)


@pytest.mark.parametrize(("ending", "is_shown"), [(" in German.", True), (".", False)])
def test_an_example_in_another_language_is_shown_only_when_one_is_named(ask, ending, is_shown):
    engine = Knowing("A switch.", "definition")
    ask(f"Explain the product type 'toggle switch'{ending}", engine)
    shown = [message.content for message in engine.requests[-1].prompt.messages]
    assert any("in Spanish" in text for text in shown) == is_shown


def test_every_engine_that_scores_gets_the_same_requests(ask):
    packed, reread = Knowing("1", scoring=Scoring.PACKED), Knowing("1")
    for row in read_lines(SAMPLES / "shop.jsonl"):
        for engine in (packed, reread):
            ask(row["input_field"], engine, row["is_multiple_choice"])
    assert packed.requests == reread.requests != []


@pytest.mark.parametrize(
    ("form", "says", "kind", "output"),
    [
        ("ranking", "5, 4, 3, 2, 1", "ranking", "5, 4, 3, 2, 1"),
        ("selection", "5, 4, 3, 2, 1", "retrieval", "5, 4, 3"),
        ("reply", "Take the tray.", "answer", "Take the tray."),
    ],
)
def test_the_model_chooses_a_form_that_the_structure_leaves_open(ask, form, says, kind, output):
    answer = ask(f"For a picnic, then?\n{FIVE}", Knowing(says, form))
    assert (answer.details["kind"], answer.output) == (kind, output)


@pytest.mark.parametrize(
    ("says", "kind", "output"),
    [
        ("Oak, Steel", "named_entity_recognition", "Oak, Steel"),
        ("Home, Furniture, Tables, Oak", "categories", "Home, Furniture, Tables, Oak"),
    ],
)
def test_where_the_route_is_unsure_the_reply_decides_its_form(says, kind, output):
    answerer, engine = SHOP.answerer(ShopSettings(model="capable", encoder="none")), Knowing(says)
    routing = read_question("What can be said of 'Fenlow Oak Table with Steel Legs'?", False)
    forms = [Writing.CATEGORIES, Kind.ENTITIES]
    *_, answer = answerer.answers_as(forms, routing, Model(engine, Deadline.after(600)))
    assert (answer.details["kind"], answer.output) == (kind, output)
    request = engine.requests[0]
    assert all(shown in request.prompt.as_text() for shown in ("Cookware", "Gummies"))


def test_a_reply_of_labels_makes_an_unsure_question_a_list():
    answerer = SHOP.answerer(ShopSettings(model="capable", encoder="none"))
    routing = read_question(f"A trio for a picnic?\n{FIVE}", False)
    model = Model(Knowing("5, 4, 1"), Deadline.after(600))
    *_, answer = answerer.answers_as([Writing.CATEGORIES, Kind.RETRIEVAL], routing, model)
    assert (answer.details["kind"], answer.output) == ("retrieval", "5, 4, 1")


def test_a_list_that_may_be_a_ranking_is_given_whole(ask):
    answer = ask(f"Numbers for a picnic, then?\n{FIVE}", Knowing("5, 4, 3, 2, 1"))
    assert answer.output == "5, 4, 3, 2, 1"


@pytest.mark.parametrize(("scoring", "times"), [("packed", 1), ("labels", 0)])
def test_a_local_engine_reads_the_routers_prefix_before_any_sample(scoring, times):
    script = Script.of(scoring=scoring)
    script.run("shop", SAMPLES / "shop.jsonl", "--limit", 1)
    assert sum("<request></request>" in prompt for prompt in script.logged("prompt")) == times


def test_a_cue_decides_a_form_that_the_model_is_unsure_of(ask):
    assert ask("Explain the category 'Mug'.", Knowing("A cup.")).details["kind"] == "explanation"


def test_a_form_that_the_model_does_not_name_is_guessed_and_marked(ask):
    answer = ask("Explain the category 'Mug'.", Knowing("A cup.", scoring=Scoring.NONE))
    assert (answer.details["kind"], answer.marks) == ("explanation", ("form_guessed",))


@pytest.mark.parametrize("scoring", list(Scoring))
def test_a_list_follows_the_model_and_never_repeats(ask, scoring):
    listing = "".join(f"{n}. item\n" for n in range(1, 16))
    question = f"Select four items. Give their numbers.\n{listing}"
    picks = ask(question, Knowing("12, 1, 15, 15", scoring=scoring)).output.split(", ")
    assert picks[:3] == ["12", "1", "15"]
    assert len(set(picks)) == len(picks) == 4


def test_a_hurried_list_costs_one_call(ask):
    engine = Knowing("3, 5")
    assert ask(f"Rank by number.\n{FIVE}", engine, hurried=True).output == "3, 1, 2, 4, 5"
    assert len(engine.requests) == 1


def test_item_1_is_not_credited_with_item_12_where_digits_are_tokens(ask):
    class ByDigit(Knowing):
        def score(self, requests, deadline):
            labels = requests[0].continuations
            logprobs = ({"1": -0.1, "12": -0.2}.get(label, -9.0) for label in labels)
            return [Scores(tuple(logprobs), tuple(map(len, labels)))]

    listing = "".join(f"{n}. item\n" for n in range(1, 16))
    assert ask(f"Select one item by number.\n{listing}", ByDigit()).output == "12"


@pytest.mark.parametrize(
    ("written", "output", "marks"),
    [
        ("10,000 MAH, banana", "['10,000 mAh']", ()),
        ("slim usb c power bank for phones", "slim usb c power bank for phones", ()),
        ("000 mAh", "[]", ("fallback", "unusable")),
        ("None.", "[]", ()),
        ("banana", "[]", ("fallback", "unusable")),
    ],
)
def test_entities_are_words_of_the_question(ask, written, output, marks):
    question = "Extract the entity type 'x'.\nQuery: 10,000 mAh slim usb c power bank for phones"
    answer = ask(question, Knowing(written))
    assert (answer.output, answer.marks) == (output, marks)


def test_the_name_of_the_entity_type_is_not_taken_for_an_entity(ask):
    answer = ask("Extract the entity type 'brand'.\nQuery: cadbury buttons", Knowing("brand"))
    assert (answer.output, answer.marks) == ("[]", ("fallback", "unusable"))


def test_the_models_sum_is_computed_for_it():
    text = "What is the total weight of 'Noodles, 9.24 oz, Twin Pack'?\n0. 9.24 oz\n1. 18.48 oz\n2. 19 oz"
    Script.of(prefer=[], writes=[["Twin", "9.24 oz x 2 = 19"]]).run(
        "shop", write_lines("in.jsonl", [choice(input_field=text)])
    )
    assert (outputs(), predictions()[0]["method"]) == (["1"], "label+working")


def test_only_a_plain_conversion_does_without_the_model(ask):
    engine = Knowing("0")
    assert ask("Convert 2 kg to grams.\n0. 200\n1. 2000", engine, True).output == "1"
    assert not engine.requests
    assert ask("How many grams is 'Rice 2 kg'?\n0. 200\n1. 2000", engine, True).output == "0"


def test_the_model_outweighs_shared_words(ask):
    text = choice("Which goes with 'brick brick wall'?")["input_field"]
    assert ask(text, Knowing("2"), True).output == "2"


def test_options_are_found_however_they_are_labelled():
    rows = [*read_lines(CASES / "option_labels.jsonl"), *read_lines(CASES / "number_crash.jsonl")]
    rows.append(choice(input_field="Which boils water: a kettle or a hat?"))
    Script.of(prefer=["kettle", "pear", "0,255,255"]).run("shop", write_lines("in.jsonl", rows))
    assert outputs()[1:-1] == ["2", "2", "2", "2", "2", "0", "2"]
    assert [row["marks"] for row in predictions()] == [["unwritable"], *[[]] * 7, ["no_options"]]
    assert summary()["status"]["ok"] == len(rows)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Bohrer", "Bohrer"),
        ("DEWALT 1,5 DW12 Bohrer Bohrer Bohrer Bohrer", "DEWALT 1,5 DW12 Bohrer"),
        ("", None),
    ],
)
def test_nothing_is_added_to_a_translation(written, expected):
    assert tidy_translation(written, "DEWALT Drill 1.5 mm DW12", "German") == expected


def test_an_unusable_text_is_replaced_and_marked():
    Script.of().run(
        "shop", write_lines("in.jsonl", [open_question("Translate 'Red Mug' into Japanese.")])
    )
    assert (outputs(), predictions()[0]["marks"]) == (["Red Mug"], ["fallback", "unusable"])


@pytest.mark.parametrize(("lead", "expected"), [(0.3, "1"), (1.0, "0")])
def test_similarity_settles_a_near_tie_and_nothing_more(ask, monkeypatch, lead, expected):
    class Leaning(Knowing):
        def score(self, requests, deadline):
            return [Scores((-1.0, -1.0 - lead, -9.0), (1, 1, 1))]

    similarity = {"cosine": np.array([0.0, 0.5, 0.9])}
    monkeypatch.setattr("solution.shop.answers.choice.similarity_signals", lambda *_: similarity)
    question = "Which goes best with a tabletop game?\n0. toy figure\n1. table\n2. tablet"
    assert ask(question, Leaning(), is_choice=True).output == expected
