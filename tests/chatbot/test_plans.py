"""What code does with a plan, whatever the model wrote."""

from pathlib import Path

import pytest

import solution
from solution.chatbot.cues import refused_words
from tests.chatbot.support import (
    CATALOG,
    FEEDS,
    POLICIES,
    SHOPPERS,
    capable,
    names,
    planned_replies,
    replies,
    skus,
)

KETTLES = {"Kettles?": "search (English) kettle"}
SNACKS = SHOPPERS / "search.csv"


@pytest.mark.parametrize(
    "script",
    [
        {"plans": {"A kettle under 24": "search (English) kettle"}},
        {"plans": {"A kettle under 24": "search (English) kettle; price over 24"}},
        {"plans": {"A kettle under 24": "Of course!"}},
        {"plans": {}, "fails": ["New message"]},
        {"plans": {"A kettle under 24": "search (English) kettle"}, "fails": ["Wanted: kettle"]},
    ],
)
def test_a_stated_limit_holds_whatever_the_model_does(script):
    [reply] = replies("A kettle under 24", script=capable(picks=[["price over", "No"]], **script))
    assert skus(reply) == ["003"]
    assert ("fallback" in reply.marks) == ("fails" in script or "Of course" in repr(script))


@pytest.mark.parametrize(
    ("asked", "plan"),
    [
        ("A kettle, please", "kettle; price under 20"),
        ("A kettle, please", "kettle; without glass; colour red; size M"),
        ("My last kettle cost $15 and broke", "kettle"),
        ("A kettle for my mom, who is 20", "kettle; price up to 20"),
        ("A kettle for green tea", "kettle; colour green"),
    ],
)
def test_a_limit_that_the_shopper_did_not_set_is_not_applied(asked, plan):
    doubted = [[f"Filter: {limit}", "No"] for limit in ("price up to", "colour green")]
    [reply] = planned_replies({asked: f"search (English) {plan}"}, picks=doubted)
    assert sorted(skus(reply)) == ["001", "002", "003"]
    assert reply.output.startswith("Here is what I found (kettle):")


def test_a_limit_lasts_as_long_as_its_subject_though_the_model_forgets_it():
    said = planned_replies(
        {
            "A kettle under $30": "search (English) kettle; price under $30",
            "When do you open?": "policy (English) opening hours",
            "What about glass?": "search (English) glass kettle",
            "Forget the price": "search (English) glass kettle; any price",
            "A tent under $50": "search (English) tent; price under $50",
            "A skillet?": "search (English) skillet",
        },
        picks=[["glass kettle\nProduct: Brava", "No"]],
    )
    assert [sorted(skus(reply)) for reply in said] == [["001", "003"], [], [], ["002"], [], ["006"]]
    assert (
        said[2].output == "Sorry, I can't find one within those limits (glass kettle; under $30)."
    )


def test_a_budget_that_comes_before_the_product_holds_for_it():
    plans = {"My budget is $20": "help (English)", **KETTLES, "A lamp?": "search (English) lamp"}
    asking, found, lamp = planned_replies(plans)
    assert "What kind of thing" in asking.output
    assert (skus(found), skus(lamp)) == (["003"], ["012"])


@pytest.mark.parametrize(
    ("asked", "plan"),
    [
        ("Which would you pick under $20?", "recommend (English) about 1, 2, 3"),
        ("Under $24", "search (English) kettle; price up to $24"),
        ("Under $20, the price is fine", "search (English) kettle; any price"),
        ("Under $20, call me", "search (English) kettle only 5 dollars 555-010-0123"),
    ],
)
def test_a_plan_cannot_loosen_a_limit_or_slip_in_a_price(asked, plan):
    reply = planned_replies(KETTLES | {asked: plan})[1]
    assert (skus(reply), "555" in reply.output, "dollars" in reply.output) == (
        ["003"],
        False,
        False,
    )


def test_a_reply_that_the_model_fails_in_goes_on_from_what_was_streamed():
    plans = {"A kettle, and also a tent": "search (English) kettle + search tent"}
    [reply] = replies(*plans, script=capable(plans, fails=["Wanted: tent"]))
    assert reply.output.startswith("Here is what I found (kettle):")
    assert ("closest that I can find (tent):\n4. " in reply.output, reply.status) == (True, "error")


def test_a_very_long_word_is_no_fault():
    [reply] = replies(f"A kettle {'x1' * 300} without {'y' * 300}")
    assert (reply.status, len(skus(reply))) == ("ok", 2)


def test_two_requests_each_get_a_list_under_their_own_limit():
    asked = "goggles under 100 and a beanie under 25"
    plan = "search (English) goggles; price under 100 + search beanie; price under 25"
    plans = {asked: plan, "How much is the second?": "price (English) about 2"}
    both, second = planned_replies(plans, catalog=SHOPPERS / "ski.csv")
    assert [(card["number"], card["name"]) for card in both.details["cards"]] == [
        (1, "Ski Goggles"),
        (2, "Wool Beanie"),
    ]
    assert second.output == "“Wool Beanie” costs 20.00."


@pytest.mark.parametrize(
    ("plans", "right"),
    [
        ({"A snack bar with no peanuts": "search (English) snack bar"}, ["N2", "N3"]),
        ({"Bars, any except Harvo": "search (English) snack bar"}, ["N3", "N4"]),
        ({"Bars, but nuts make me ill": "search (English) bar; without nuts"}, ["N2", "N3"]),
        ({"Barritas sin maní": "search (Spanish) bar; without maní or peanuts"}, ["N2", "N3"]),
        ({"No peanuts in a bar": "search (English) bar; without peanuts and gravel"}, ["N2", "N3"]),
        ({"Bars, any except Harvo": "search (English) bar; without Harvo brand"}, ["N3", "N4"]),
        ({"不要花生的零食": "search (Chinese) bar; without peanuts"}, ["N2", "N3"]),
        (
            {
                "A bar, I can't have peanuts": "search (English) bar",
                "So a peanut free bar?": "search (English) peanut free bar",
            },
            ["N2", "N3"],
        ),
        (
            {
                "I am allergic to peanuts": "okay (English)",
                "A knife?": "search (English) knife",
                "Snack bars?": "search (English) snack bar",
            },
            ["N2", "N3"],
        ),
        (
            {
                "Bars, but not Harvo": "search (English) bar; without Harvo",
                "Show me Harvo after all": "search (English) Harvo bar",
            },
            ["N1", "N2"],
        ),
    ],
)
def test_what_was_refused_is_never_offered_until_it_is_asked_for(plans, right):
    picks = [["Harvo bar\nProduct: Fernly", "No"], ["after all\nFilter", "No"]]
    assert sorted(skus(planned_replies(plans, catalog=SNACKS, picks=picks)[-1])) == right


def test_cheaper_is_below_what_was_shown_and_others_are_not_shown_again():
    plans = {
        "A glass kettle": "search (English) glass kettle",
        "Too much": "cheap (English) kettle",
        "They look ugly": "more (English) kettle",
    }
    _, cheaper, others = planned_replies(plans, picks=[["glass kettle\nProduct: Brava", "No"]])
    assert (sorted(skus(cheaper)), "under $31.50" in cheaper.output) == (["001", "003"], True)
    assert (others.output, skus(others)) == ("Sorry, I can't find any others.", [])


def test_the_shop_has_none_only_once_the_candidates_are_judged():
    plans = {"Light bulbs": "search (English) bulb"}
    [judged] = planned_replies(plans, picks=[["Wanted: bulb", "No"]])
    assert skus(judged) == []
    assert judged.output.endswith("nearest thing that the shop has is “Luma Oak Desk Lamp”, Lamps.")
    [unjudged] = replies(*plans, script=capable(plans, fails=["Wanted: bulb"]))
    assert (unjudged.output[:21], "fallback" in unjudged.marks) == ("These are the closest", True)


def test_a_column_of_amounts_bounds_and_sorts():
    Path("c.csv").write_text("sku,title,weight,price\n1,Steel Pan,0.9,20\n2,Tin Pan,0.2,40\n")
    plans = {
        "Your dearest pan": "search (English) pan; highest price",
        "A pan of 0.25 or so": "search (English) pan; weight under 0.25",
    }
    assert list(map(skus, planned_replies(plans, catalog="c.csv"))) == [["2", "1"], ["2"]]


def test_a_catalogue_without_prices_cannot_be_asked_for_the_cheapest():
    Path("c.csv").write_text("title\nKettle\nPan\n")
    [reply] = planned_replies(
        {"Cheapest?": "search (English) kettle; lowest price"}, catalog="c.csv"
    )
    assert (reply.output[:28], names(reply)) == ("The catalogue gives no price", ["Kettle"])


def test_a_variant_is_offered_at_its_own_price_and_nothing_private_leaves():
    plans = {
        "jacket under 60": "search (English) jacket; price under 60",
        "Can I wash it?": "question (English) about it: washing",
        "Any in size S?": "search (English) jacket; size S",
    }
    script = capable(plans)
    said = found, _, small = replies(*plans, script=script, catalog=FEEDS / "shopify.csv")
    assert found.output.endswith("(jacket; under 60):\n1. “Fell Rain Jacket”, 59.00 (XL)")
    assert found.details["products"][0]["Variant SKU"] == "FJ-XL"
    assert found.details["cards"] == [
        {
            "number": 1,
            "name": "Fell Rain Jacket",
            "price": "59.00 (XL)",
            "in_stock": True,
            "link": None,
            "image": "https://shop.example/fell.jpg",
        }
    ]
    assert small.details["products"] == []
    everything = repr([said, script.logged("prompt")])
    assert "machine washable" in everything
    assert not any(private in everything for private in ("31.40", "Cost per item", "Tarn"))


def test_what_is_sold_out_is_said_to_be_and_never_offered():
    plans = {"A belt": "search (English) belt", "One in stock": "search (English) belt; in stock"}
    belt, in_stock = planned_replies(plans, catalog=FEEDS / "woo.csv")
    assert belt.output == "Sorry, that is out of stock: “Canvas Belt”."
    assert (belt.details["cards"][0]["in_stock"], in_stock.details["cards"]) == (False, [])


def test_policies_and_the_contact_are_quoted_and_never_made_up():
    plans = {
        "How much is shipping?": "policy (English) delivery costs",
        "Do you take cheques?": "policy (English) cheques",
        "A person, please": "human (English)",
    }
    delivery, cheques, person = planned_replies(plans, policies=POLICIES)
    assert 'says: "Orders arrive in 2 to 4 working days. Delivery costs $4.90' in delivery.output
    assert "ask the shop" in cheques.output
    assert all("help@shop.example" in reply.output for reply in (cheques, person))
    assert not any("@" in reply.output for reply in planned_replies(plans))


def test_fixed_words_are_translated_once_and_limits_survive_it():
    plans = {
        "Un hervidor por menos de $30": "search (Spanish) kettle; price under $30",
        "¿De acero?": "search (Spanish) steel kettle",
    }
    script = capable(plans, writes=[["Into Spanish: Here is what I found", "Esto encontré."]])
    first, second = replies(*plans, script=script)
    assert first.output.startswith("Esto encontré (kettle; < $30):\n1. ")
    assert second.output.startswith("Esto encontré (steel kettle; < $30):\n1. ")
    assert sum("Into Spanish" in prompt for prompt in script.logged("prompt")) == 1
    [english] = replies(*list(plans)[:1], script=capable(plans, fails=["Into Spanish"]))
    assert (english.output[:20], english.marks) == ("Here is what I found", ("untranslated",))


def test_a_shops_template_from_the_first_release_still_renders():
    Path("mine/catalog").mkdir(parents=True)
    Path("mine/catalog/stock_replies.jinja").write_text(
        '{{ {"sorry": "Oh", "closest": "Near", "search": "Voilà", "about": "Voici"}[kind] }}\n'
        "{% for name, price in named %}\n- “{{ name }}” {{ price }}\n{% endfor %}"
    )
    plans = {"A tent": "search (English) tent", "And the second?": "price (English) about 2"}
    found, second = planned_replies(plans, templates="mine")
    assert found.output.startswith("Voilà\n- “")
    assert skus(second) == skus(found)[1:]


def test_a_wish_narrows_a_list_but_never_empties_it():
    plans = {
        "A small kettle": "search (English) kettle; small",
        "A gold one": "search (English) kettle; gold",
    }
    picks = [["small\nProduct: Brava Travel", "Yes"], ["Wanted: kettle, ", "No"]]
    assert [len(skus(reply)) for reply in planned_replies(plans, picks=picks)] == [1, 3]


def test_a_limit_lasts_when_the_search_names_a_make_in_place_of_the_kind():
    plans = {"A kettle under $30": "search (English) kettle", "Luma?": "search (English) Luma 1 L"}
    assert "(Luma 1 L; under $30)" in planned_replies(plans)[1].output


def test_a_price_limit_outlasts_a_persons_reply():
    said = ["A kettle under $24", "One moment, please.", "A quiet kettle"]
    messages = [{"role": ("user", "assistant")[at % 2], "content": x} for at, x in enumerate(said)]
    script = capable({said[2]: "search (English) quiet kettle"})
    with solution.Assistant(catalog=CATALOG, show=["sku"], **script.settings) as shop:
        assert skus(shop.chat(messages)) == ["003"]


def test_what_code_enforces_is_not_searched_for():
    [reply] = planned_replies({"A kettle over 1.5 l": "search (English) kettle over 1.5 l"})
    assert reply.output.startswith("Here is what I found (kettle; over 1.5 l):")


def test_the_subject_is_judged_before_words_that_miss_it_are_denied():
    plans = KETTLES | {"It is for my niece": "search (English) present for a niece"}
    picks = [[f"niece\nProduct: {name}", "Yes"] for name in ("Luma Glass", "Brava Stainless")]
    reply = planned_replies(plans, picks=[*picks, ["Wanted: present", "No"]])[1]
    assert reply.output.startswith("These are the closest")
    assert sorted(skus(reply)) == ["001", "002"]


@pytest.mark.parametrize(("name", "meant"), [("the second option", 1), ("the item", 0)])
def test_a_definite_reference_is_to_what_was_shown(name, meant):
    found, priced = planned_replies(KETTLES | {"How much?": f"price (English) about {name}"})
    assert skus(priced)[0] == skus(found)[meant]
    assert "costs" in priced.output


def test_a_reference_to_nothing_is_asked_about():
    plans = {"Hi": "hello (English)", "How much?": "price (English) about the item"}
    assert planned_replies(plans)[1].output.startswith("Which product do you mean?")


def test_a_question_or_a_hedge_refuses_nothing():
    plans = KETTLES | {"So there is no glass?": "question (English) about 1: material"}
    assert "without" not in planned_replies(plans)[1].output
    assert refused_words("Kettles, not sure which, but not glass") == ["glass"]
    assert refused_words("Like https://a.example/no-pub, and not interested in red") == ["red"]


def test_a_cheaper_one_after_a_question_is_of_the_same_kind():
    plans = {
        "How much is the Luma Glass Kettle?": "price (English) about Luma Glass Kettle",
        "Anything cheaper?": "cheap (English) about 1",
    }
    cheaper = planned_replies(plans, picks=[["Frying", "No"]])[1]
    assert "about" not in cheaper.output
    assert "001" in skus(cheaper)


def test_a_refused_product_is_not_described_in_place_of_its_alternatives():
    plans = {
        "A kettle from Luma?": "search (English) kettle",
        "Any except Luma?": "compare (English) about Luma Glass Kettle",
    }
    picks = [[f"Product: {name}", "No"] for name in ("Brava", "Pico")]
    assert "002" not in skus(planned_replies(plans, picks=picks)[1])


@pytest.mark.parametrize(
    ("asked", "plan"),
    [
        ("How much is a snack bar with no peanuts?", "price (English) about snack bar"),
        ("Is there a snack bar, no peanuts?", "question (English) about snack bar: stock"),
        ("I am allergic to peanuts.what snack bars do you have", "search (English) snack bar"),
    ],
)
def test_an_exclusion_holds_in_a_question_and_with_careless_typing(asked, plan):
    [reply] = planned_replies({asked: plan}, catalog=SNACKS)
    assert "without peanuts" in reply.output
    assert not any("Peanut" in name for name in names(reply))


@pytest.mark.parametrize(
    ("asked", "name"),
    [
        ("I'll take the toaster", "the toaster"),
        ("Ich kaufe den Staubsauger", "vacuum cleaner"),
        ("I'll take the hoover", "the vacuum cleaner"),
    ],
)
def test_what_the_shop_lacks_is_not_taken_for_the_last_product(asked, name):
    plans = {"Luma?": "search (English) Luma Glass Kettle", asked: f"buy (English) about {name}"}
    picks = [["Product: Brava", "No"], ["Wanted: the", "No"], ["Wanted: vacuum", "No"]]
    assert "Good choice" not in planned_replies(plans, picks=picks)[1].output


def test_a_word_that_a_limit_shares_stays_in_the_search():
    [reply] = planned_replies({"A pop up tent, up to $100": "search (English) pop up tent"})
    assert "(pop up tent; up to $100)" in reply.output
