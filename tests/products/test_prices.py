from pathlib import Path

import pytest
from openpyxl import Workbook

import solution
from solution.errors import InputError
from solution.products.stock import read_stock
from tests.products.feeds import FEEDS, TODAY, feed_of, offers, prices, told
from tests.support import Script, shoptalk

NEXT_YEAR = TODAY.year + 1


def column_of(*cells, **choices):
    return feed_of("title\tprice\n" + "".join(f"Mug\t{cell}\n" for cell in cells), **choices)


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("costprice.csv", [24]),
        ("currency.csv", [24]),
        ("mixed.csv", [24, 31.5, 16.9, 99, 9, 5]),
        ("onecomma.csv", [24.99, 31.5, 16.9]),
        ("price_decimal_comma.csv", [1299, 849.5, 2150]),
        ("price_dot_thousands.csv", [1299, 449, 2150]),
        ("price_leading_comma.csv", [0.89, 1.2, 2.5]),
        ("price_range.csv", [59, 45, 120, 70]),
        ("price_space.csv", [1770, 849.5, 2150]),
        ("merchant.xml", [60]),
        ("prices.csv", [None] * 10),
        ("three_dec.json", [24, 12.375]),
        ("sale_dates.csv", [50, 40]),
        ("sale_usd.csv", [50]),
    ],
)
def test_prices_are_read_as_the_shop_writes_them(name, right):
    assert prices(feed_of(name)) == right


@pytest.mark.parametrize(
    ("column", "right"),
    [
        (["1.299", "24.99"], 1.299),
        (["1.299", "24,99"], 1299),
        (["$1,299", "$24.99"], 1299),
        (["1,299", "449"], 1299),
        (["12.500 KWD"], 12.5),
        (["0.250"], 0.25),
        (["CHF 1'299.50"], 1299.5),
        (["Rs.500"], 500),
        (["US $12.50"], 12.5),
        (["$12.50 USD"], 12.5),
        (["$5 per 100 g"], 5),
        (["4,50 €/kg"], 4.5),
        (["12,- €"], 12),
        (["£10 + VAT"], 10),
        (["19,99 € inkl. MwSt."], 19.99),
        (["20 to 30 euros"], 20),
        (["８９．５０"], 89.5),
        (["4500円"], 4500),
        *[([cell], None) for cell in ("Call us", "#DIV/0!", "$5 off", "20%", "$10/$12", "12/15")],
        *[
            ([cell], None)
            for cell in ("2030-01-31", "50p", "$30 - $20", "'-1.00", "$5 each, 3 for $12")
        ],
    ],
)
def test_a_cell_is_a_price_only_if_all_of_it_is_understood(column, right):
    assert prices(column_of(*column))[0] == right


def test_a_price_that_may_be_a_thousand_times_another_is_refused_until_the_shop_says():
    with pytest.raises(InputError, match=r"'39.990' may be 39.99 or 39990; give --decimal-mark"):
        feed_of("three_places.csv")
    assert prices(feed_of("three_places.csv", decimal_mark=".")) == [39.99, 12.5]
    assert prices(feed_of("three_places.csv", decimal_mark=",")) == [39990, 12500]
    shopify = feed_of("Handle,Title,Variant Price\nmug,Mug,39.990\n")
    assert shopify.products[0].variants[0].price.text == "39.99"


def test_a_workbooks_number_is_never_in_doubt():
    book = Workbook()
    for row in (["title", "price"], ["Mug", 12.375]):
        book.active.append(row)
    book.save("t.xlsx")
    assert prices(feed_of(Path("t.xlsx").resolve())) == [12.375]


@pytest.mark.parametrize(
    ("names", "cells", "right"),
    [
        ("sale_start,sale_end", f"1/5/20,1/20/{NEXT_YEAR}", 5),
        ("sale_start,sale_end", f"5.1.2020,20.01.{NEXT_YEAR} 9:30", 5),
        ("sale_start,sale_end", f",5 Jan {NEXT_YEAR}", 5),
        ("sale_start,sale_end", "11/27/99,", 9),
        ("sale_start,sale_end", "Black Friday,", 9),
        ("sale_start,sale_end", "45000,", 9),
        ("Gültig ab,note", "27.11.2099,", 9),
        ("promo period,note", "Black Friday,", 9),
        ("sale_start,until", "2020-01-01,2020-01-05", 9),
        ("on sale,note", "No,", 9),
        ("created_at,discount", "2020-01-01,44%", 5),
    ],
)
def test_a_sale_counts_only_if_its_dates_are_understood(names, cells, right):
    feed = feed_of(f"title,price,sale price,{names}\nMug,9,5.00,{cells}\n")
    assert (prices(feed), bool(told(feed, "5.00"))) == ([right], right == 5)


def test_an_order_of_day_and_month_is_taken_from_the_column_and_never_guessed(monkeypatch):
    from solution.products import dates

    class June(dates.datetime):
        @classmethod
        def now(cls):
            return cls(2030, 6, 15)

    monkeypatch.setattr(dates, "datetime", June)
    table = "title,price,sale_price,sale_start,sale_end\nMug,9,5,,1/12/30\n"
    assert prices(feed_of(table)) == [9]
    assert prices(feed_of(f"{table}Jug,9,5,,31/12/30\n")) == [5, 5]
    assert prices(feed_of(f"{table}Jug,9,5,,12/31/30\n")) == [9, 5]
    created = table.replace("end", "end,created_at").replace("30\n", '30,"24/10/19, 1:02 PM"\n')
    assert prices(feed_of(created)) == [5]


def test_the_shops_money_is_named_and_no_other_is_compared_with_it():
    assert column_of("500", currency="eur").products[0].variants[0].price.text == "500 EUR"
    assert prices(column_of("$5", "US$6", "¥700")) == [5, 6, None]
    with pytest.raises(InputError, match="are in ¥, and are not converted"):
        feed_of("yen.csv", currency="USD")
    with solution.Assistant(catalog=FEEDS / "yen.csv", **Script.of().settings) as shop:
        dollars, yen = (shop.chat(f"A kettle under 100 {money}") for money in ("dollars", "yen"))
    assert "a limit in the shop's currency: ¥" in dollars.output
    assert "under 100" not in dollars.output
    assert [card["name"] for card in yen.details["cards"]] == ["Steel Kettle"]


@pytest.mark.parametrize(
    ("cells", "right"),
    [
        ("In stock|yes|12|10+|Only 3 left|https://schema.org/InStock|Auf Lager|PreOrder", True),
        ("0|'-2|0.00|Temporarily out of stock|Not in stock|No stock|nicht lieferbar|FALSCH", False),
        ("Available soon|Back in stock 5 May|Ask us|2-3 weeks|Not sold out|3 on order|<5", None),
    ],
)
def test_stock_that_is_unclear_is_unknown(cells, right):
    assert {cell: read_stock(cell) for cell in cells.split("|")} == dict.fromkeys(
        cells.split("|"), right
    )


def test_stock_in_words():
    states = [variants[0][1] for variants in offers(feed_of("stock_words.csv")).values()]
    assert states == [False, False, False, False, True]


def test_the_command_line_takes_the_shops_money_and_decimal_mark():
    flags = ("--currency", "EUR", "--decimal-mark", ".", "--all-published", *Script.of().flags)
    done = shoptalk("chat", "--catalog", FEEDS / "three_places.csv", *flags, input="A kettle?\n")
    assert "“Glass Kettle”, 39.99 EUR" in done.stdout
