from pathlib import Path

import pytest

from solution.chatbot.amounts import in_base_units, measures_in
from solution.chatbot.catalog import Catalog
from solution.chatbot.conditions import read_condition, written
from solution.chatbot.cues import cued_limits
from solution.chatbot.history import read_history
from solution.chatbot.search.index import ProductSearch
from solution.engine.contract import Message
from solution.settings import Settings
from tests.support import SAMPLES

CATALOG = Catalog(SAMPLES / "catalog.csv")
SEARCH = ProductSearch(CATALOG, Settings(encoder="none"))


@pytest.mark.parametrize(
    ("message", "bounds"),
    [
        ("a kettle under 24", "< 24"),
        ("cheaper than €1.299,50 please", "< 1299.5"),
        ("less than twenty-five bucks", "< 25"),
        ("under a hundred pounds", "< 100"),
        ("under 50 headphones", "< 50"),
        ("nothing under 20?", "< 20"),
        ("$60 is too much", "< 60"),
        ("no more than $1,200", "<= 1200"),
        ("I don't want to pay over 2k", "<= 2000"),
        ("not red, and over 20", "> 20"),
        ("my budget is about 40", "<= 40"),
        ("I've only got $35", "<= 35"),
        ("30 tops", "<= 30"),
        ("max. 30", "<= 30"),
        ("around $50", "<= 60"),
        ("no less than 20", ">= 20"),
        ("$20 and up", ">= 20"),
        ("between 20 and 40 euros", ">= 20; <= 40"),
        ("in the $20-$40 range", ">= 20; <= 40"),
        ("in the $20-40 range", ">= 20; <= 40"),
        ("over $20 and under $40", "> 20; < 40"),
        ("ein Wasserkocher unter 30 €", "< 30"),
        ("a 2-person tent under 3 kg for less than 90", "< 3 kilogram; < 90"),
        ("weighing under 0.250 kg", "< 0.25 kilogram"),
        ("a hose under 1 1/2 inch", "< 1.5 inch"),
        ("an H20 with Bluetooth 5.3", ""),
        ("a tent for more than 2 people", ""),
        ("at least 4 ports", ""),
        ("is the $24 one steel?", ""),
        ("the difference between 1 and 3", ""),
    ],
)
def test_a_bound_is_cued_by_the_shoppers_own_words(message, bounds):
    read = cued_limits(message, SEARCH).bounds
    shown = (f"{b.comparison} {b.amount.value:g} {b.amount.unit}".strip() for b in read)
    assert "; ".join(shown) == bounds


@pytest.mark.parametrize(
    ("message", "refused"),
    [
        ("a kettle, not glass", ["glass"]),
        ("no leather, cotton or merino please", ["leather", "cotton", "merino"]),
        ("I don't want aluminium", ["aluminium"]),
        ("a leather-free bag", ["leather"]),
        ("Leather free, please", ["leather"]),
        ("one that does not contain glass", ["glass"]),
        ("no glass, oak, and steel", ["glass", "oak", "steel"]),
        ("anything but Luma", ["luma"]),
        ("No, a glass one", []),
        ("I'm not a sport person", []),
    ],
)
def test_an_exclusion_is_cued_by_the_word_before_it(message, refused):
    assert [facet.values[0] for facet in cued_limits(message, SEARCH).facets] == refused


@pytest.mark.parametrize(
    ("condition", "right"),
    [
        ("size medium", ["Tee M"]),
        ("size XL", ["Tee X-Large"]),
        ("size S", []),
        ("colour blue", ["Tee M", "Navy Coat"]),
        ("colour red or gray", ["Tee X-Large", "Boot"]),
        ("without blue", ["Tee X-Large", "Navy Coat", "Boot"]),
        ("without suede", ["Tee M", "Tee X-Large", "Navy Coat"]),
        ("without wool", ["Tee M", "Tee X-Large", "Boot"]),
        ("under 1 lb", ["Tee M", "Tee X-Large"]),
        ("rating over 4", ["Boot"]),
    ],
)
@pytest.mark.parametrize("is_english", [True, False])
def test_a_condition_filters_variants_and_is_read_back_from_a_reply(condition, right, is_english):
    Path("c.csv").write_text(
        "title,category,size,colour,stock,weight (g),rating,about\n"
        "Tee,Tops,S,Blue,0,200,4,\nTee,Tops,M,Blue,3,200,4,\nTee,Tops,X-Large,Red,3,200,4,\n"
        f"Navy Coat,Tops,,,3,900,3,{'Warm. ' * 200}Cannot be guaranteed wool-free\n"
        "Boot,Shoes,,,3,1200,4.5,In grey suede. Free from wool\n"
    )
    catalog = Catalog(Path("c.csv"))
    search = ProductSearch(catalog, Settings(encoder="none"))
    heading = (
        f"Found ({written('tee', read_condition(condition, catalog), is_english=is_english)}):"
    )
    history = read_history([Message("assistant", heading), Message("user", "And?")], search)
    offers = filter(None, (history.limits.offer(catalog, at) for at in range(len(catalog))))
    rows = [variant.columns for offer in offers for variant in offer.variants]
    assert [f"{row['title']} {row['size']}".strip() for row in rows] == right


def test_the_second_is_of_the_latest_list_even_if_that_is_part_of_an_earlier_one():
    def listed(*products):
        return "\n".join(f"{n}. “{CATALOG.names[at]}”" for n, at in enumerate(products, 1))

    said = [listed(0, 1, 2), listed(2, 0), f"“{CATALOG.names[2]}” is small."]
    history = read_history([*(Message("assistant", s) for s in said), Message("user", "2")], SEARCH)
    assert (history.at(2), history.last_named) == (0, [2])


def test_products_and_a_budget_are_known_where_a_person_has_replied():
    said = "I'd go for the Luma glass one, or Brava's travel kettle. We have tents too."
    messages = [("user", "My budget is $40"), ("assistant", said), ("user", "The first")]
    history = read_history([Message(*message) for message in messages], SEARCH)
    assert (history.listed[0], written("", history.limits)) == (1, "budget up to $40")
    assert read_condition("budget $40", CATALOG) == history.limits


def test_a_fraction_of_an_inch_is_one_amount():
    assert measures_in("Hose XT200W, 1/2 inch") == [in_base_units(0.5, "inch")]
