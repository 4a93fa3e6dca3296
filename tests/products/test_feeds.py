import pytest

from solution.errors import InputError
from tests.products.feeds import FEEDS, TODAY, TOMORROW, YESTERDAY, feed_of, offers, prices
from tests.support import DATA, Script, needs_data, refusal, shoptalk


def test_shopify_rows_become_variants_of_published_products():
    feed = feed_of("shopify.csv", link="https://shop.example/products/{Handle}")
    assert offers(feed) == {
        "Fell Rain Jacket": [(89, False), (89, True), (59, True)],
        "Moor Enamel Mug": [(14, True)],
    }
    jacket, largest = feed.products[0], feed.products[0].variants[2]
    assert jacket.facts["Body (HTML)"].endswith("Recycled nylon, machine washable")
    assert (jacket.facts["Vendor"], largest.options) == ("North & Pine", {"Size": ("XL",)})
    assert largest.link == "https://shop.example/products/fell-jacket"
    assert largest.image == "https://shop.example/fell.jpg"
    assert not any(private in repr(feed.products) for private in ("31.40", "Cost per", "Tarn"))


def test_shopifys_newer_names_and_its_rules_of_stock():
    feed = feed_of(
        "Title,URL handle,Status,Option1 name,Option1 value,Price,Cost per item,"
        "Inventory tracker,Inventory quantity,Continue selling when out of stock\n"
        "Cap,cap,active,Size,S,10,4,shopify,0,deny\n"
        ",cap,,,M,11,4,shopify,-2,continue\n"
        ",cap,,,L,12,4,,0,deny\n"
        "Old Cap,old,archived,Size,S,5,4,,,\n"
    )
    assert offers(feed) == {"Cap": [(10, False), (11, True), (12, True)]}
    assert "Cost per item" in feed.columns.withheld


def test_woocommerce_gives_the_price_in_force_and_the_stock():
    assert offers(feed_of("woo.csv")) == {
        "Wool Cap": [(16, True)],
        "Linen Cap": [(12, True)],
        "Canvas Belt": [(25, False)],
    }


def test_woocommerce_variations_drafts_sales_and_hidden_attributes():
    feed = feed_of(
        "ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Sale price,Regular price,"
        "Date sale price starts,Date sale price ends,Parent,Attribute 1 name,"
        "Attribute 1 value(s),Attribute 1 visible\n"
        '1,variable,tee,Tee,1,visible,1,,,,,,Size,"S, M, L",0\n'
        f"2,variation,,Tee - S,1,visible,1,7.77,20,{TOMORROW} 0:00:00,,id:1,Size,S,\n"
        f"3,variation,,Tee - M,1,visible,backorder,15,20,,{TODAY},tee,Size,M,\n"
        "4,variation,,Tee - L,0,visible,1,,20,,,tee,Size,L,\n"
        f"5,simple,,Cap,1.0,visible,1.0,7.77,12,,{YESTERDAY},,Supplier,Quillon,0\n"
        "6,simple,,Draft,'-1,visible,1,,5,,,,,,\n"
        "7,simple,,Hidden,1,hidden,1,,5,,,,,,\n"
    )
    assert offers(feed) == {"Tee": [(20, True), (15, True)], "Cap": [(12, True)]}
    assert not any(secret in repr(feed.products) for secret in ("7.77", "Quillon"))
    assert feed.valid_until.date() == TODAY


def test_merchant_items_are_grouped_and_sales_applied():
    feed = feed_of("merchant.tsv")
    assert offers(feed) == {
        "Ridge Trail Shirt": [(40, False)] * 3,
        "Vale Trail Shirt": [(25, True)],
    }
    assert feed.products[1].variants[0].price.text == "25.00 USD"


def test_an_atom_feed_keeps_its_costs_and_its_future_sale_to_itself():
    feed = feed_of(
        '<feed xmlns="http://www.w3.org/2005/Atom" xmlns:g="http://base.google.com/ns/1.0">\n'
        '<entry><title>Mug</title><link href="https://shop.example/mug"/><summary>Big</summary>'
        "<g:image_link>javascript:alert(1)</g:image_link><g:availability>in stock</g:availability>"
        "<g:price>9.00 EUR</g:price><g:cost_of_goods_sold>7.77 EUR</g:cost_of_goods_sold>"
        "<g:sale_price>7.77 EUR</g:sale_price><g:sale_price_effective_date>"
        f"{TOMORROW}T23:00-0800/2999-01-01T00:00Z</g:sale_price_effective_date>"
        "<g:shipping><g:price>3.00 EUR</g:price></g:shipping></entry></feed>"
    )
    [mug] = feed.products[0].variants
    assert (offers(feed), mug.link, mug.image) == (
        {"Mug": [(9, True)]},
        "https://shop.example/mug",
        None,
    )
    assert "7.77" not in repr(feed.products)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<rss><channel>\n<item><title>Mug</title>", "not well-formed XML"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>\n<a>&b;</a>', "declares XML entities"),
        ("<html>\n<body>Not found</body></html>", "has no <item>"),
        ("title,status\nMug,draft\n", "no published product"),
    ],
)
def test_a_file_that_is_no_feed_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        feed_of(text)


def test_a_plain_table_has_variants_stock_sales_and_drafts():
    feed = feed_of(
        "name,size,list_price,price,sale_price,stock,published\n"
        "Tee,S,30,20,,0,yes\nTee,M,30,20,15,4,yes\nCap,,30,12,,sold out,yes\nNew,,9,9,,1,0.0\n"
    )
    assert offers(feed) == {"Tee": [(20, False), (15, True)], "Cap": [(12, False)]}


def test_the_shop_overrides_what_is_public_and_is_told_what_was_taken():
    flags = ("--price", "cost price", "--hide", "Price", "--show", "Supplier notes")
    done = shoptalk(
        "chat",
        "--catalog",
        FEEDS / "costprice.csv",
        *flags,
        *Script.of().flags,
        input="A kettle?\n",
    )
    assert "“Steel Kettle”, 8.00" in done.stdout
    assert "read as a plain table" in done.stderr
    assert "public: title, Cost price, Supplier notes; withheld: Price" in " ".join(
        done.stderr.split()
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--hide", "Prise"), "did you mean Price"),
        (("--price", "Supplier notes"), "holds no price"),
        (("--show", "Price", "--hide", "Price"), "drop one of them"),
        (("--link", "https://shop.example/{Cost price}"), "is withheld"),
        (("--platform", "shopfy"), "did you mean shopify"),
        (("--currency", "gold"), "give a code such as EUR"),
        (("--policies", "missing.txt"), "no such file"),
    ],
)
def test_a_wrong_flag_is_refused_before_the_model_loads(flags, cause):
    script = Script.of()
    assert cause in refusal("chat", "--catalog", FEEDS / "costprice.csv", *flags, *script.flags)
    assert not script.logged("loaded")


@needs_data
def test_real_exports_are_read_whole():
    shopify, woo = (
        feed_of(DATA / "feeds" / name) for name in ("shopify_apparel.csv", "woocommerce.csv")
    )
    assert (len(shopify.products), len(prices(shopify))) == (20, 22)
    assert (len(woo.products), woo.unpublished, len(prices(woo))) == (14, 1, 21)
    assert all(prices(shopify) + prices(woo))
