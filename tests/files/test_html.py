import pytest

from solution.files.html import html_to_text


@pytest.mark.parametrize(
    "text",
    [
        "size < 5",
        "R&D; AT&T; Black&notable;",
        "a<b and c>d",
        "Size <S> or <XL>",
        "  two\n\nlines ",
        "https://shop.example/?a=1&copy=2",
        "",
    ],
)
def test_plain_text_is_unchanged(text):
    assert html_to_text(text) == text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ('<p style="margin:0">Holds <b>3</b>50 ml.</p>\n<p>R&D < 5</p>', "Holds 350 ml.\nR&D < 5"),
        ("<ul>\n<li>Dishwasher\nsafe</li><li>Blue</li></ul>", "Dishwasher safe\nBlue"),
        ("<style>p{color:red}</style><script>go()</script><!-- note -->Mug", "Mug"),
        ("<table><tr><td>Weight</td><td>5 kg</td></tr><tr><td>Red</td></tr>", "Weight 5 kg\nRed"),
        ("<strong>Wool</strong> cap\nOne size", "Wool cap\nOne size"),
        ("玻璃<b>水壶</b><BR/>白色", "玻璃水壶\n白色"),
        ("Recycled&nbsp;nylon &amp; wool", "Recycled nylon & wool"),
        ("Recycled&amp;nbsp;nylon", "Recycled nylon"),
        ("<p>Recycled&amp;nbsp;nylon, 15.6&#34;</p>", 'Recycled nylon, 15.6"'),
        ("&lt;p&gt;Caf&eacute;&lt;/p&gt;", "Café"),
        ('<img src="mug.png">', ""),
        ("<p>half \ud83d</p>", "half ?"),
    ],
)
def test_html_becomes_the_words_that_a_browser_shows(html, text):
    assert html_to_text(html) == text
