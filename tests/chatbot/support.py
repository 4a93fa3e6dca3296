"""Scripted models for the assistant, and conversations with it."""

from pathlib import Path

import solution
from solution.templates import Templates
from tests.support import ROOT, SAMPLES, Script

CATALOG, POLICIES = SAMPLES / "catalog.csv", SAMPLES / "policies.md"
FEEDS, SHOPPERS = ROOT / "tests" / "cases" / "feeds", ROOT / "tests" / "cases" / "shoppers"
GLASS, STEEL = "“Luma Glass Kettle 1 L”", "“Brava Stainless Steel Kettle 1.7 L”"
_TRIALS = [line.split(" | ") for line in Templates().lines("chatbot/is_wanted_trials")]
PASSED_TRIALS = [[f"{words}\nProduct: {product}", verdict] for verdict, words, product in _TRIALS]


def capable(plans, *, writes=(), picks=(), **script):
    """It passes its trials, has a plan for each message, and says Yes to what `picks` leave open."""
    planned = [[f'New message: "{asked}"', plan] for asked, plan in plans.items()]
    return Script.of(
        writes=[*planned, *writes], picks=[*PASSED_TRIALS, *picks, ["", "Yes"]], **script
    )


def converse(assistant, *lines):
    messages = []
    for line in lines:
        messages.append({"role": "user", "content": line})
        prediction = assistant.chat(messages)
        messages.append({"role": "assistant", "content": prediction.output})
        yield prediction


def replies(*lines, script=None, catalog=CATALOG, **settings):
    """With no script, the model fails its trials."""
    script = script or Script.of(prefer=["Yes"])
    show = ["sku"] * Path(catalog).read_text().startswith("sku,")
    with solution.Assistant(catalog=catalog, show=show, **script.settings | settings) as shop:
        return list(converse(shop, *lines))


def planned_replies(plans, *, writes=(), picks=(), **settings):
    return replies(*plans, script=capable(plans, writes=writes, picks=picks), **settings)


def skus(prediction):
    return [row["sku"] for row in prediction.details["products"]]


def names(prediction):
    return [card["name"] for card in prediction.details["cards"]]
