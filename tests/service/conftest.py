import json
import os

import pytest

from tests.chatbot.support import PASSED_TRIALS
from tests.service.serving import serving
from tests.service.shop_site import shop_site
from tests.support import ROOT, Script

PRODUCTS = [
    {"sku": "007", "title": "Kettle <img src=x onerror=alert(1)>", "price": "$24.00"},
    {"sku": "008", "title": "Wool sock", "price": "$3.00"},
]
SCRIPT = {
    "prefer": ["pear"],
    "picks": [*PASSED_TRIALS, ["sock", "No"], ["", "Yes"]],
    "writes": [
        ['"\nShopper: Kettles?', "[1] It is good."],
        ['New message: "Kettles?"', "search (English) kettle"],
        ["Text: red mug", " red"],
        ["Translate into French", "Tasse"],
        ["Passage: ", " Yes."],
    ],
    "seconds_a_word": 0.02,
    "log": False,
}


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """A client of one service with a catalogue, for the tests that leave it as it was."""
    folder = tmp_path_factory.mktemp("service")
    (folder / "catalog.json").write_text(json.dumps(PRODUCTS))
    flags = [*Script.of(folder / "script", **SCRIPT).flags, "--catalog", folder / "catalog.json"]
    flags += ["--persona", "We are cheery.", "--show", "sku"]
    own = {"SHOPTALK_CACHE": str(folder), "PYTHONPATH": str(ROOT), "SHOPTALK_SERVE_KEY": ""}
    with serving(*flags, env=os.environ | own) as (_, client):
        yield client


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    with shop_site(tmp_path_factory.mktemp("site")) as running:
        yield running
