"""With a model that fails its start-up check, search and similarity answer."""

import pytest

import solution
from solution.settings import ENGLISH_ENCODER
from tests.chatbot.support import CATALOG, POLICIES, SHOPPERS, converse, replies, skus
from tests.support import Script, refusal


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shops")
    settings = Script.of(folder / "script", log=False).settings | {"encoder": ENGLISH_ENCODER}
    settings |= {"show": ["sku"], "policies": POLICIES}
    with (
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("SHOPTALK_CACHE", str(folder / "cache"))
        with (
            solution.Assistant(catalog=CATALOG, **settings) as home,
            solution.Assistant(catalog=SHOPPERS / "search.csv", **settings) as mixed,
        ):
            yield {"home": home, "mixed": mixed}


@pytest.mark.parametrize(
    ("asked", "first"),
    [
        ("do you sell mice?", "A1"),
        ("muesli", "C2"),
        ("kxt4820dw", "P1"),
        ("T4820", "P1"),
        ("crepe pann", "C1"),
    ],
)
def test_search_forgives(shops, asked, first):
    reply = shops["mixed"].chat(asked)
    assert (skus(reply)[:1], reply.marks) == ([first], ("unplanned",))
    assert reply.output.startswith("These are the closest")


@pytest.mark.parametrize(
    ("shop", "asked", "right"),
    [
        ("home", ["kettel under 25"], ["001", "003"]),
        ("home", ["a kettle for green tea"], ["001", "002"]),
        ("home", ["headphones under30"], ["008"]),
        ("home", ["a tent, ive only got 100"], ["014"]),
        ("home", ["a kettle under $30", "a tent?"], ["014", "015"]),
        ("home", ["a glass kettle", "any cheaper option?"], ["001"]),
        ("home", ["a kettle over $20", "what's the difference between 1 and 2"], ["001", "002"]),
        ("home", ["a kettle under $20", "does the first one ship assembled?"], ["003"]),
        ("mixed", ["a snack bar with no peanuts"], ["N2", "N3"]),
        ("mixed", ["I am allergic to peanuts", "snack bars"], ["N2", "N3"]),
        ("mixed", ["snack bars", "any except Harvo"], ["N3", "N4"]),
    ],
)
def test_limits_exclusions_and_places_hold(shops, shop, asked, right):
    assert sorted(skus(list(converse(shops[shop], *asked))[-1])) == right


@pytest.mark.parametrize(
    ("asked", "part"),
    [
        ("Can I send it back?", "within 30 days"),
        ("I want to talk to a human", "help@shop.example"),
        ("Good evening to you", "Hello!"),
        ("Many thanks, bye", "You're welcome"),
    ],
)
def test_what_is_no_search_shows_no_product(shops, asked, part):
    reply = shops["home"].chat(asked)
    assert (part in reply.output, skus(reply)) == (True, [])


def test_with_no_encoder_words_still_find_and_the_model_is_not_asked():
    script = Script.of(prefer=["Yes"])
    found, nothing = (
        replies("kettel under 25", "A piano?", script=script)[0],
        replies("A piano?")[0],
    )
    assert (sorted(skus(found)), skus(nothing)) == (["001", "003"], [])
    assert found.details["model_calls"] == 0


def test_a_wrong_title_column_gets_its_near_match():
    assert "title" in refusal("chat", "--catalog", CATALOG, "--title", "titel", *Script.of().flags)
