import json
import subprocess
import sys
from pathlib import Path

import pytest

from solution.errors import InputError
from tests.files.tables.test_reader import CASES, workbook
from tests.products.feeds import FEEDS, feed_of, offers, told
from tests.support import Script


@pytest.mark.parametrize(
    ("path", "public", "products"),
    [
        (FEEDS / "plain_private.csv", ["title", "price"], 2),
        (CASES / "two_row_header.xlsx", ["Title", "Price"], 2),
        (CASES / "side_note.xlsx", ["title", "price"], 4),
        (CASES / "hidden.xlsx", ["title", "price", "weight_kg"], 1),
    ],
)
def test_only_what_is_known_to_be_for_shoppers_is_public(path, public, products):
    feed = feed_of(path)
    assert (feed.columns.public, len(feed.products)) == (public, products)
    assert {name for p in feed.products for name in p.facts | p.variants[0].columns} == {*public}


def test_a_known_name_may_have_a_unit_but_no_other_word():
    public = "Product Name|Retail Price (EUR)|productDescription|Colour|Weight (kg)|Marke|Image URL"
    private = "Supplier name|Price paid|Trade price|List price|Carton weight|Supplier URL|Notes|id"
    header = f"{private}|{public}".split("|")
    feed = feed_of(f"{','.join(header)}\n{','.join('9' * len(header))}\n")
    assert feed.columns.public == public.split("|")


def test_a_workbooks_hidden_column_is_private_whatever_its_name():
    from openpyxl import load_workbook

    book = load_workbook(workbook(P=[["title", "price", "brand"], ["Mug", 9, "Quillon"]]))
    book.active.column_dimensions["C"].hidden = True
    book.save(path := Path("t.xlsx").resolve())
    assert told(feed_of(path), "Quillon") == []
    assert told(feed_of(path, show=["brand"]), "Quillon") == ["Quillon"]


def test_a_name_under_an_unknown_group_is_withheld():
    rows = [["Product", None, "Supplier"], ["Name", "Price", "Rating", "Link"], ["Mug", 3, 4, "b"]]
    feed = feed_of(workbook(["A1:B1", "C1:D1"], P=rows).resolve())
    assert feed.columns.public == ["Name", "Price"]


def test_an_empty_price_does_not_give_way_to_another_column():
    assert told(feed_of("title,price,unit price\nMug,,7.77\n"), "7.77") == []


def test_the_shops_own_price_goes_before_a_recommended_one():
    feed = feed_of("Item,MSRP,Our Price,Lager\nMug,20,15,Halle 3\n")
    assert (offers(feed), told(feed, "20", "Halle")) == ({"Mug": [(15, None)]}, [])


def test_a_nested_object_is_withheld():
    row = {"title": "Mug", "sizes": [{"size": "M", "cost": 7.77}], "price": 9}
    assert feed_of(json.dumps(row) + "\n").columns.withheld == ["sizes"]


def test_names_are_never_guessed_at():
    with pytest.raises(InputError, match="give --title"):
        feed_of("supplier,thing,price\nQuillon,Mug,9\n")


@pytest.mark.parametrize(
    ("name", "live", "other"),
    [
        ("status", "Active", "embargo"),
        ("status", "Sold out", "Entwurf"),
        ("Aktiv", "WAHR", "FALSCH"),
        ("is_published", "x", ""),
        ("published", "1992", "2999-01-01"),
        ("published", "1.0", "−1"),
        ("published", "1", "(1)"),
        ("hidden", "", "yes"),
        ("deleted_at", "NULL", "2020-01-01 10:00:00"),
        ("Discontinued", "", "2020-01-01"),
        ("Launch date", "2020-01-01", "2999-01-01"),
        ("Show in shop", "Y", "N"),
        ("Visible on storefront", "TRUE", "FALSE"),
        ("Im Shop", "ja", "nein"),
        ("Visibility", '"Catalog, Search"', "Not Visible Individually"),
        ("lifecycle", "mature", "Draft"),
    ],
)
def test_a_product_is_offered_only_if_its_status_is_known_to_be_live(name, live, other):
    assert list(offers(feed_of(f"title,{name}\nMug,{live}\nJug,{other}\n"))) == ["Mug"]


def test_a_row_of_totals_is_no_product():
    assert list(offers(feed_of("title,price\nMug,9\nTotal,9\n"))) == ["Mug"]


def test_statuses_that_are_not_understood_are_named(notes):
    feed_of("title,status\nMug,active\nJug,P2\n")
    assert "whose 'status' is 'P2' are left out" in notes[0]
    with pytest.raises(InputError, match=r"'A' or 'I' are left out.*--platform"):
        feed_of("title,status\nMug,A\nJug,I\n")


def test_a_python_program_is_told_what_is_public():
    program = (
        f"import solution; shop = solution.Assistant(catalog={str(FEEDS / 'costprice.csv')!r}, "
        f"**{Script.of().settings!r}); print(shop.columns); shop.close()"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "public: title, Price; withheld: Cost price, Supplier notes" in done.stderr
    assert "'public': ['title', 'Price']" in done.stdout
