import pytest

from solution.shop.arithmetic.evaluating import value_of
from solution.shop.arithmetic.rules import solve
from solution.shop.routing.router import route


def solved(stem, options):
    listing = "".join(f"{at}. {option}\n" for at, option in enumerate(options))
    computed = solve(route(f"{stem}\n{listing}Answer: ", True))
    return computed and options[computed.option]


@pytest.mark.parametrize(
    ("stem", "right", "wrong"),
    [
        ("Convert 12.5 Kilometers per hour to Meters per second.", "3.47", ["45", "1.2"]),
        ("Convert 3 Square Feet to Square Inches.", "432", ["36", "9"]),
        ("Convert -40 Fahrenheit to Celsius.", "-40", ["40", "4.4"]),
        ("Convert 2 Terabytes to Gigabytes.", "2048", ["200", "512"]),
        ("Convert 2.2 Atmospheres to Bars.", "2.23", ["22", "1.1"]),
        ("Convert 1 1/2 feet to inches.", "18", ["6", "12"]),
        ("How many ounces are in 2.5 pounds?", "40", ["32", "25"]),
        (
            "What is the total weight of 'Oat Bars 1.4 Ounce, 12 Count (Pack of 3)'?",
            "50.4 ounce",
            ["16.8 ounce", "4.2 ounce"],
        ),
        (
            "What is the total volume of 'Soap 60oz (3X20oz)'?",
            "60 fl oz",
            ["180 fl oz", "20 fl oz"],
        ),
        (
            "What is the total volume in liters of 'Cola 12 Fl. Oz Cans, 24 pk'?",
            "8.5",
            ["288", "24"],
        ),
        (
            "What is the total area of 'Foil 1,000 sq. ft., Case of 2'?",
            "2000 sq ft",
            ["1000 sq ft", "500 sq ft"],
        ),
        (
            "How many wipes in all: 'Wipes, 4 Flip-Top Packs, 42 Wipes Per Pack'?",
            "168 count",
            ["42 count", "46 count"],
        ),
        ("How many are there in 'Tea, 20 bags x 6'?", "120", ["20", "26"]),
        (
            "What is the total count of '50 Pins, 2-Ply, Pack of 3'?",
            "150 count",
            ["300 count", "50 count"],
        ),
        ("'Coffee 500g 2-Pack' costs $18. What is the price per kilogram?", "$18", ["$9", "$36"]),
        ("'Bulbs, 6 Pack' cost $15. What does each cost?", "$2.50", ["$90", "$15"]),
    ],
)
def test_exact_answers(stem, right, wrong):
    assert solved(stem, [*wrong, right]) == right


@pytest.mark.parametrize(
    ("stem", "options"),
    [
        ("Convert 3 meters to kilograms.", ["3", "30"]),
        ("Convert 3 meters to feet.", ["2", "50"]),
        ("Convert 1 meter to feet.", ["3.2", "3.36"]),
        ("Convert 9**9**9 meters to __import__('os').", ["1", "2"]),
        ("What is the total weight of 'Rice'?", ["1 lb", "2 lb"]),
        ("Which is NOT equal to 1 kilogram?", ["1000 grams", "100 grams"]),
        ("What is half the total weight of 'Rice 2 lb, Pack of 3'?", ["6 lb", "3 lb"]),
        ("What is the total weight of 'Rice 2 lb, Twin Pack'?", ["2 lb", "4 lb"]),
        ("How many socks are in 'Socks, 6 Pairs'?", ["6", "12"]),
        ("How many boxes are in 'Tissues, 4 Boxes, 120 Count'?", ["4", "480"]),
        ("Which size suits a 5 inch phone?", ["small", "large"]),
    ],
)
def test_it_abstains_when_unsure(stem, options):
    assert solved(stem, options) is None


def test_equal_counts_both_multiply():
    stem = "What is the total count of 'Cookies, 12 Count (Pack of 12)'?"
    assert solved(stem, ["12 count", "144 count"]) == "144 count"


@pytest.mark.parametrize(
    ("working", "value"),
    [
        ("1.5 oz. x 8 boxes = 11", 12),
        ("($1,000 - 100) / 4", 225),
        ("5", 5),
        ("1 / 0", None),
        ("9**9**9", None),
        ("()", None),
        ("I cannot tell.", None),
    ],
)
def test_the_value_of_a_generated_expression(working, value):
    assert value_of(working) == value
