import pytest

from solution.shop.answers.introductions import title_alone, translation_alone
from tests.support import Script, open_question, predictions, write_lines

SOURCE = "Brava Steel Kettle, 1.7 L, Silver"
JAPANESE = "Brava ステンレス製ケトル 1.7L シルバー"
GERMAN = "Brava Wasserkocher aus Stahl, 1,7 l, Silber"


@pytest.mark.parametrize(
    ("written", "output", "marks"),
    [
        (f'日本の通販サイトでの製品タイトル: "{JAPANESE}"', JAPANESE, []),
        (f"こちらがタイトルです：\n\n{JAPANESE}\n\n以上です。", JAPANESE, []),
        ("こちらがタイトルです：", SOURCE, ["fallback", "unusable"]),
    ],
)
def test_the_answer_is_the_title_alone(written, output, marks):
    script = Script.of(writes=[[SOURCE, written]], picks=[[SOURCE, "translation"]])
    asked = open_question(f"Translate the product title '{SOURCE}' into Japanese.")
    script.run("shop", write_lines("in.jsonl", [asked]))
    assert [(p["output"], p["marks"]) for p in predictions()] == [(output, marks)]


@pytest.mark.parametrize(
    ("written", "title"),
    [
        (f"Der Titel lautet: „{GERMAN}“.", GERMAN),
        (f"Titel für den Shop: **{GERMAN}**", GERMAN),
        (f"以下が日本語のタイトルです。{JAPANESE}", JAPANESE),
        (f"タイトル:{JAPANESE}", JAPANESE),
        (f"Gern! {GERMAN}", GERMAN),
        (f"タイトルは「{JAPANESE}」です。", JAPANESE),
        ("Voici le titre : « Bouilloire d'acier Brava, 1,7 l »", "Bouilloire d'acier Brava, 1,7 l"),
        ('Título: "Hervidor de acero Brava, 1,7 l, plat', "Hervidor de acero Brava, 1,7 l, plat"),
    ],
)
def test_an_introduction_is_dropped_in_any_language(written, title):
    assert translation_alone(written, SOURCE) == title


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ("Headphones - wireless, black", "Kopfhörer: kabellos und schwarz"),
        ("Best Gran Ever Mug", "Kaffeebecher mit Aufdruck „Beste Oma der Welt“"),
        ('Poster: "Sea at Night"', 'Plakat: "Meer bei Nacht"'),
        ("Brava - Pro Kettle", 'Brava: "Pro Wasserkocher"'),
        ('She said, "It boils in two minutes."', "Ella dijo: «Hierve el agua en dos minutos»."),
        ('12" x 18" Frame', 'Rahmen 12" x 18"'),
    ],
)
def test_a_titles_own_colon_or_quotation_stays(source, written):
    assert translation_alone(written, source) == written


def test_a_reviews_title():
    assert title_alone('Hier ist ein Titel: "Schön, aber eng"') == "Schön, aber eng"
    for own in ("Warning: runs small", 'Verdict: "waterproof" it is not'):
        assert title_alone(own) == own
