from pathlib import Path

import pytest

from solution.errors import InputError
from tests.products.feeds import FEEDS, TOMORROW, YESTERDAY, feed_of, offers, told
from tests.support import ROOT

STORED = ROOT / "tests" / "stored" / "platform-1"
WOO_ROWS = (
    '1,variable,tee,Tee,1,visible,1,Secret,,,,,,Sph,"\'-1.00, +2.00",1\n'
    f"2,variation,,Tee - S,1,visible,1,,7.77,20,{TOMORROW},,tee,Sph,'-1.00,\n"
    "3,simple,,Draft,'-1,visible,1,,,5,,,,,,\n"
    "4,simple,,Hidden,1,hidden,1,,,5,,,,,,\n"
)
WOO_SWEDISH = "ID,Typ,Artikelnummer,Namn,Publicerad,Synlighet i katalog,Ordinarie pris\n"
WOO_SWEDISH += (
    "1,simple,a,Mugg,1,visible,9\n2,simple,b,Utkast,-1,visible,9\n3,simple,c,Dold,1,hidden,9\n"
)
PRESTASHOP_LIST = (
    "Product ID;Image;Name;Reference;Category;Price (tax excl.);Price (tax incl.);Quantity;Status;"
    "Position\n1;;Mug;m;Home;10.000000;12.000000;5;{};1\n2;;Jug;j;Home;10.000000;12.000000;0;{};2\n"
)


@pytest.mark.parametrize(
    ("name", "right", "secrets"),
    [
        (
            "woo_german.csv",
            {
                "Teekanne Blau": [(19.99, True)],
                "Teebuch PDF": [(12, True)],
                "Teekanne Rot": [(24, False)],
            },
            ["DANKE20", "tee2027", "teebuch.pdf", "7,10"],
        ),
        ("woo_french.csv", {"Lampe de bureau Luma": [(31, True)]}, ["Brouillon"]),
        (
            "magento.csv",
            {"Brava Steel Kettle": [(40, True)], "Orla Travel Kettle": [(18, False)]},
            ["cost", "11.5", "25.0", "Wasserkocher"],
        ),
        (
            "bigcommerce.csv",
            {"Glass Kettle": [(39, True)], "Steel Kettle": [(49, False)]},
            ["11.20"],
        ),
        ("prestashop.csv", {"Glass Kettle": [(39, True)]}, ["11.20"]),
    ],
)
def test_an_export_is_read_by_its_platforms_rules(name, right, secrets):
    feed = feed_of(name)
    assert (offers(feed), told(feed, *secrets)) == (right, [])


@pytest.mark.parametrize(
    "header",
    [
        "ID,Tipo,SKU,Nombre,Publicado,Visibilidad en el catálogo,¿En inventario?,Nota de compra,"
        "Precio rebajado,Precio normal,Día en que empieza el precio rebajado,"
        "Día en que termina el precio rebajado,Superior,Nombre del atributo 1,"
        "Valor(es) del atributo 1,Atributo visible 1",
        "ID,Tipo,COD,Nome,Pubblicato,Visibilità nel catalogo,In stock?,Nota di acquisto,"
        "Prezzo in offerta,Prezzo di listino,Data di partenza del prezzo in saldo,"
        "Data in cui termina l’offerta,Genitore,Nome dell'attributo 1,Valore dell'attributo 1,"
        "Attributo 1 visibile",
        "ID,Tipo,REF,Nome,Publicado,Visibilidade no catálogo,Em stock?,Nota da encomenda,"
        "Preço promocional,Preço normal,Data de início do preço promocional,"
        "Data de término do preço promocional,Pai,Atributo 1 nome,Atributo 1 valor(es),Atributo 1 visível",
        # With names for the visibility and the dates that no translation is known to have.
        "ID,Type,Artikelnummer,Naam,Gepubliceerd,Te zien,Op voorraad?,Aankoopnotitie,Actieprijs,"
        "Reguliere prijs,Vanaf,Tot,Hoofd,Naam eigenschap 1,Waarde eigenschap 1,Zichtbare eigenschap 1",
    ],
)
def test_woocommerce_reads_alike_in_each_language(header):
    feed = feed_of(f"{header}\n{WOO_ROWS}")
    assert (offers(feed), told(feed, "Secret", "7.77")) == ({"Tee": [(20, True)]}, [])
    assert feed.products[0].variants[0].options == {"Sph": ("-1.00",)}


def test_a_language_that_is_not_known_is_refused_until_a_file_describes_it():
    with pytest.raises(InputError, match=r"WooCommerce export, but no column .* are published"):
        feed_of(WOO_SWEDISH, title="Namn", price="Ordinarie pris")
    Path("sv.toml").write_text(
        'format = 1\nextends = "woocommerce"\n'
        'columns = { title = "Namn", price = "Ordinarie pris" }\n'
        'live = [{ column = "Publicerad", is = 1 }]\n'
    )
    assert offers(feed_of(WOO_SWEDISH, platform="sv.toml")) == {"Mugg": [(9, None)]}


def test_woocommerce_is_read_safely_or_refused_where_one_name_is_not_known():
    header = "Type,SKU,Name,Published,Regular price,Mother,Attribute 1 name,Attribute 1 value(s),On"
    feed = feed_of(table := f"{header}\nsimple,t,Tee,1,9,,Supplier,Quillon,0\n")
    assert told(feed, "Supplier", "Quillon") == []
    with pytest.raises(InputError, match="no column is known to name a variation's product"):
        feed_of(f"{table}variation,,Tee - S,1,9,t,Size,S,\n")


def test_shopifys_standard_metafields_are_known_under_any_label_and_custom_ones_withheld():
    colour = "色 (product.metafields.shopify.color-pattern)"
    feed = feed_of(
        f"Handle,Title,Variant Price,Price / International,{colour},"
        "Material (product.metafields.custom.material)\nmug,Mug,9,7.77,navy; red,Quillon clay\n"
    )
    assert feed.products[0].facts == {"Title": "Mug", colour: "navy; red"}
    assert told(feed, "7.77", "Quillon") == []


def test_a_stored_description_of_a_platform_is_read():
    feed = feed_of(STORED / "erp.csv", platform=str(STORED / "erp.toml"))
    assert offers(feed) == {"Wollmütze": [(19.9, False), (15, True)]}
    assert feed.columns.public == ["ArtText", "Gr", "VK1", "VK2"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"Kz"', '"KZZ"', "has no column 'KZZ'"),
        ("format = 1", "format = 2", "from a newer Shoptalk"),
        ("format = 1", "", "'format' is missing"),
        ("quantity =", "amount =", "columns.amount"),
        ("[[live]]", "[[alive]]", "'alive' is not known"),
        ("variants", "option_pattern = '('\nvariants", "option_pattern"),
    ],
)
def test_a_wrong_description_is_refused(old, new, cause):
    Path("p.toml").write_text((STORED / "erp.toml").read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        feed_of(STORED / "erp.csv", platform="p.toml")


def test_magentos_children_are_the_variants_of_their_parent():
    hidden = "1,Not Visible Individually"
    feed = feed_of(
        "sku,store_view_code,product_type,name,product_online,visibility,price,special_price,"
        "special_price_from_date,special_price_to_date,is_in_stock,additional_attributes,"
        "configurable_variations\n"
        f'T-S,,simple,Tee S,{hidden},20.000000,15,1/5/20,,1,"cost=7.77,size=S",\n'
        f"T-M,,simple,Tee M,{hidden},22.000000,,,,0,size=M,\n"
        "T-L,,simple,Tee L,2,Not Visible Individually,22.000000,,,,1,size=L,\n"
        'T,,configurable,Tee,1,"Catalog, Search",,,,,1,"material=Cotton|Wool,activity=Gym",'
        '"sku=T-S,size=S|sku=T-M,size=M|sku=T-L,size=L"\n',
        show=["activity"],
    )
    [tee] = feed.products
    assert (offers(feed), told(feed, "7.77")) == ({"Tee": [(15, True), (22, False)]}, [])
    assert tee.facts == {"name": "Tee", "material": "Cotton|Wool", "activity": "Gym"}
    assert (tee.variants[1].options, tee.variants[1].price.text) == ({"size": ("M",)}, "22.00")


def test_magentos_default_store_view_goes_before_the_products_row_and_no_other_does():
    feed = feed_of(
        "sku,store_view_code,name,product_online,price\n"
        "a,,Mug,1,10\na,default,,2,\nb,,Jug,1,10\nb,default,,,12\nb,de,Krug,2,14\nc,default,Pot,1,9\n"
    )
    assert offers(feed) == {"Jug": [(12, None)], "Pot": [(9, None)]}


def test_magentos_bundles_sold_out_parents_and_translated_visibility():
    feed = feed_of(
        "sku,product_type,name,product_online,visibility,price,is_in_stock,additional_attributes,"
        "configurable_variations\n"
        'T-S,simple,Tee S,1,Einzeln nicht sichtbar,20,1,"size=S, cost=7.77",\n'
        'T,configurable,Tee,1,"Katalog, Suche",,0,,"sku=T-S,size=S"\n'
        'K,bundle,Kit,1,"Katalog, Suche",0.000000,1,color=Red;cost=7.77,\n'
    )
    assert offers(feed) == {"Tee": [(20, False)], "Kit": [(None, True)]}
    assert told(feed, "7.77") == []


def test_bigcommerces_skus_follow_their_product_and_its_rules():
    feed = feed_of(
        "Item Type,Product Name,Product Code/SKU,Price,Sale Price,Product Visible?,"
        "Allow Purchases?,Track Inventory,Current Stock Level\n"
        "Product,Tee,T,20.00,18.00,Y,Y,by option,0\n"
        + "".join(
            f'  SKU,"[CS]Color=Black:#000000,[RT]Size={size}",T-{size},,,,,,{count}\n'
            for size, count in (("S", 3), ("M", 0), ("L", 3), ("XL", 3), ("XXL", 3))
        )
        + "  Rule,,T-L,[FIXED]25,,Y,Y,,\n  Rule,[RT]Size=XL,,[ADD]4,,Y,Y,,\n  Rule,,T-XXL,,,N,Y,,\n"
        "Product,Card,C,5.00,0.00,Y,Y,none,0\n"
    )
    assert offers(feed) == {
        "Tee": [(18, True), (18, False), (25, True), (None, True)],
        "Card": [(5, True)],
    }
    assert feed.products[0].variants[0].options == {"Color": ("Black",), "Size": ("S",)}


def test_bigcommerces_newer_export():
    feed = feed_of(
        "Item,Name,Options,Inventory Tracking,Current Stock,Price,Cost Price,Sale Price,Categories,"
        "Product URL,Is Visible,Internal Image URL (Export)\n"
        "Product,Tee,,product,4,20.00,7.77,0.00,23;18,/tee/,TRUE,\n"
        "Variant,,Type=Rectangle|Name=Size|Value=XSType=Swatch|Name=Color|Value=Red[#c00],,0,,,,,,,\n"
        "Variant,,Type=Rectangle|Name=Size|Value=XL,,0,24.00,,,,,,\n"
        "Image,,,,,,,,,,,https://shop.example/tee.jpg\n"
        "Product,Prototype,,none,0,9.00,,,,,FALSE,\n",
        link="https://shop.example/{Product URL}/",
    )
    first = feed.products[0].variants[0]
    assert (offers(feed), told(feed, "7.77")) == ({"Tee": [(20, True), (24, True)]}, [])
    assert first.options == {"Size": ("XS",), "Color": ("Red",)}
    assert (first.link, first.image) == (
        "https://shop.example/tee/",
        "https://shop.example/tee.jpg",
    )


def test_prestashops_discounts_visibility_and_stock():
    feed = feed_of(
        "Active (0/1);Name *;Price tax excluded;Tax rules ID;Discount amount;Discount percent;"
        "Discount from (yyyy-mm-dd);Discount to (yyyy-mm-dd);Quantity;Visibility;"
        "Show price (0 = No, 1 = Yes);Out of stock action\n"
        f"1;Mug;10;1;;25;{YESTERDAY};0000-00-00 00:00:00;0;both;1;1\n"
        f"1;Jug;10;0;3;;;{YESTERDAY};0;;1;0\n1;Cup;10;0;3;;;;2;;1;0\n"
        "1;Urn;77.70;0;;;;;2;;0;0\n1;Pot;10;0;;;;;2;none;1;0\n"
    )
    assert offers(feed) == {
        "Mug": [(7.5, True)],
        "Jug": [(10, False)],
        "Cup": [(7, True)],
        "Urn": [(None, True)],
    }
    assert feed.products[0].variants[0].price.text == "7.50 excl. tax"
    assert told(feed, "77.70") == []


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ("Price tax included", "10.00"),
        ("Price tax excluded", "12 excl. tax"),
        ("Price tax excluded or Price tax included", "12 (tax may be added)"),
    ],
)
def test_prestashops_amount_off_includes_tax(column, text):
    feed = feed_of(
        f"Active (0/1);Name *;Categories (x,y,z...);{column};Tax rule ID;Discount amount;Quantity;"
        "Out of stock\n1;Mug;Home;12;1;2;0;1\n"
    )
    [mug] = feed.products[0].variants
    assert (mug.price.text, mug.in_stock) == (text, True)


def test_prestashops_list_is_refused_where_its_status_only_mirrors_the_stock():
    with pytest.raises(InputError, match="filter the list by active products"):
        feed_of(PRESTASHOP_LIST.format(0, 1))
    vouched_for = feed_of(PRESTASHOP_LIST.format(0, 1), all_published=True)
    assert offers(vouched_for) == {"Mug": [(12, True)], "Jug": [(12, False)]}
    assert offers(feed_of(PRESTASHOP_LIST.format(1, 0))) == {"Mug": [(12, True)]}
    italian = "Product ID;Immagine;Nome;Riferimento;Categoria;Netto;Lordo;Quantità;Stato;Posizione"
    with pytest.raises(InputError, match="filter the list by active products"):
        feed_of(italian + "\n" + PRESTASHOP_LIST.format(0, 1).partition("\n")[2])


def test_an_export_that_cannot_be_read_safely_is_refused():
    with pytest.raises(InputError, match="Magento 1 export"):
        feed_of("sku,_attribute_set,_root_category,name,price,status\na,Default,Root,Mug,9,2\n")
    with pytest.raises(InputError, match="export it with product_online"):
        feed_of((FEEDS / "magento.csv").read_text().replace("product_online", "x"))


def test_googles_structured_titles_and_atoms_own_links():
    feed = feed_of(
        '<feed xmlns="http://www.w3.org/2005/Atom" xmlns:g="http://base.google.com/ns/1.0">\n'
        '<entry><link rel="self" href="https://admin.example/1"/><link href="https://shop.example/1"/>'
        "<g:structured_title><g:digital_source_type>default</g:digital_source_type>"
        "<g:content>Mug: Blue</g:content></g:structured_title></entry></feed>"
    )
    assert [(p.title, p.variants[0].link) for p in feed.products] == [
        ("Mug: Blue", "https://shop.example/1")
    ]
    tabs = 'id\ttitle\tstructured_title\tlink\n1\tJug\t\t\n2\t\ttrained_algorithmic_media:"Mug"\t\n'
    assert list(offers(feed_of(tabs))) == ["Jug", "Mug"]
