import logging
import re
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest

import solution
from solution.chatbot.catalog import Catalog
from solution.chatbot.search.index import ProductSearch, Query
from solution.chatbot.shop import Shop
from solution.methods.encoder import Encoder
from solution.settings import Settings
from tests.support import ROOT, SAMPLES, Script, wait_until

FEED = Path("feed.csv")
WHOLE = (SAMPLES / "catalog.csv").read_text()


@pytest.fixture
def encoded(monkeypatch):
    """Every text that reaches the real encoder."""
    texts, embed = [], Encoder.embed

    def recorded(self, given, *more):
        texts.extend(given)
        return embed(self, given, *more)

    monkeypatch.setattr(Encoder, "embed", recorded)
    return texts


def shop_of(text, **settings):
    FEED.write_text(text)
    return Shop(Catalog(FEED), None, Settings(**settings))


def best(search, words):
    return next(iter(search.find(Query(words))))


def settle(shop):
    shop.look()
    shop.look()
    return shop.search.catalog


def test_a_change_to_the_feed_or_the_policies_reaches_the_next_shopper():
    FEED.write_text(WHOLE)
    Path("terms.txt").write_text("Delivery takes a week.\n")
    with solution.Assistant(catalog=FEED, policies="terms.txt", **Script.of().settings) as shop:
        listed = shop.chat("A mug?").output
        FEED.write_text(WHOLE.replace("Brava Ceramic Travel Mug", "Orla Mug"))
        Path("terms.txt").write_text("Delivery takes a day.\n")
        wait_until(lambda: "a day" in shop.chat("When do you deliver?").output)
        wait_until(lambda: "Orla Mug" in shop.chat("A mug?").output)
        history = [("user", "A mug?"), ("assistant", listed), ("user", "How big is the first?")]
        gone = shop.chat([{"role": role, "content": text} for role, text in history])
    assert ("no longer for sale" in gone.output, gone.details["products"]) == (True, [])


def test_only_a_changed_text_is_encoded_again_even_after_a_restart(encoded):
    shop = shop_of(WHOLE)
    assert len(encoded) == 20
    FEED.write_text(WHOLE.replace("$24.00", "$19.00").replace("Oak Desk Lamp", "Cello"))
    assert settle(shop).lowest[0] == 19
    assert [text.split(".")[0] for text in encoded[20:]] == ["Luma Cello"]
    restarted = ProductSearch(Catalog(FEED.rename("renamed.csv")), Settings())
    assert len(encoded) == 21
    assert restarted.find(Query("lamp")) == shop.search.find(Query("lamp"))
    assert best(restarted, "violin") == 12


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (WHOLE[: WHOLE.index("9.00,Fits")], "ends in the middle of a line"),
        ("".join(WHOLE.splitlines(keepends=True)[:6]), "it has 5 rows, where it had 20"),
        (WHOLE.replace("price", "amount"), "has lost its column 'price'"),
        (WHOLE[: WHOLE.index("018,")], "lacks the last 3 rows"),
        (WHOLE + '021,"Open quote\n', "not valid CSV"),
        ("", "is empty"),
        (None, "no such file"),
    ],
)
def test_a_broken_feed_leaves_the_last_good_one_in_service(broken, cause, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("shoptalk"), "propagate", True)
    shop = shop_of(WHOLE, encoder="none")
    good = shop.search.catalog
    FEED.unlink() if broken is None else FEED.write_text(broken)
    assert settle(shop) is settle(shop) is good
    [line] = [line for line in caplog.messages if "the last good version stays" in line]
    assert cause in line
    FEED.write_text(WHOLE + "021,Orla Sofa,Sofas,$500.00,Soft.\n")
    assert len(settle(shop)) == 21


@pytest.mark.parametrize("is_broken", [False, True])
def test_a_sale_ends_whatever_has_become_of_the_file(is_broken):
    end = datetime.now() + timedelta(hours=1)
    shop = shop_of(f"title,price,sale_price,sale_end\nMug,9,5,{end}\n", encoder="none")
    if is_broken:
        FEED.write_text('title,price\n"Mug')
    assert settle(shop).lowest[0] == 5

    class Later(datetime):
        @classmethod
        def now(cls):
            return end + timedelta(seconds=1)

    with pytest.MonkeyPatch.context() as patch:
        for module in ("products.dates", "chatbot.shop"):
            patch.setattr(f"solution.{module}.datetime", Later)
        assert settle(shop).lowest[0] == 9


def test_the_last_products_go_once_a_second_version_lacks_them_too():
    shop = shop_of(WHOLE, encoder="none")
    FEED.write_text(re.sub("005,.*\n", "", WHOLE))
    assert len(settle(shop)) == 19
    FEED.write_text(shorter := re.sub("(005|020),.*\n", "", WHOLE))
    assert len(settle(shop)) == 19
    FEED.write_text(shorter.replace("$24.00", "$9.00"))
    assert len(settle(shop)) == 18


def test_a_column_renamed_during_service_publishes_nothing():
    rows = "Mug,9,Quillon,active\nJug,5,Quillon,draft\n"
    shop = shop_of(f"title,price,supplier,status\n{rows}", encoder="none")
    FEED.write_text(f"title,price,brand,status\n{rows.replace('9', '12')}")
    renamed = settle(shop)
    assert (renamed.lowest[0], "Quillon" in repr(renamed.products)) == (12, False)
    FEED.write_text(f"title,price,brand,phase\n{rows.replace('draft', 'soon')}")
    assert settle(shop) is renamed


def test_a_feed_replaced_during_start_up_is_never_searched_by_the_old_rows():
    FEED.write_text("title\nKettle\nTent\n")
    read_first = Catalog(FEED)
    FEED.write_text("title\nSofa\nTent\nKettle\n")
    shop = Shop(read_first, None, Settings())
    settle(shop)
    for search in (shop.search, ProductSearch(Catalog(FEED), Settings())):
        assert (best(search, "couch"), best(search, "kettle")) == (0, 2)


def test_a_stored_index_is_used_without_encoding_its_products(encoded):
    shutil.copytree(ROOT / "tests" / "stored" / "catalog-2", ".", dirs_exist_ok=True)
    search = ProductSearch(Catalog(Path("catalog.csv")), Settings())
    assert (best(search, "abroad on holiday"), encoded) == (2, ["abroad on holiday"])


def test_a_damaged_store_is_built_again(encoded):
    shop_of("title\nKettle\nTent\n")
    [stored] = Path("cache").rglob("*.npy")
    stored.write_bytes(stored.read_bytes()[:200])
    assert best(ProductSearch(Catalog(FEED), Settings()), "camping") == 1
    assert encoded.count("Tent") == 2
