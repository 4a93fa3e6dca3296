"""The words of a cell that may hold HTML, as product descriptions often do."""

import html
import re
from html.entities import html5

# "Size <S>" and "a<b and c>d" are not markup, so an opening tag alone counts only in these forms.
_MARKUP = re.compile(
    r"</[a-z][\w:-]*+\s*+>|<!--|<(?:br|hr|p|li|div|ul|ol|h[1-6])\s*+/?>"
    r"|<[a-z][\w:-]*+\s++[\w:-]++\s*+=[^<>]*+>",
    re.I,
)
_LAYOUT = re.compile(r"</?(?:br|p|li|div|tr|h[1-6])\b", re.I)
# With its semicolon: `html.unescape` alone would change the "&copy=1" of a link.
_ENTITY = re.compile(r"&(?:amp;)*+(#\d{1,7}|#x[\da-f]{1,6}|[a-z][a-z\d]{1,31});|&(?:amp;)++", re.I)
INLINE_TAGS = "a abbr b big code em font i mark small span strong sub sup u".split()


def has_markup(text: str) -> bool:
    return bool(_MARKUP.search(text))


def html_to_text(text: str) -> str:
    """A line for each paragraph, item or table row. Plain text comes back unchanged."""
    if not has_markup(text):
        text = unescape(text)
        if not has_markup(text):  # feeds often escape their tags
            return text
    import html_text
    from lxml import etree

    if not _LAYOUT.search(text):
        text = text.replace("\n", "<br>")
    tree = html_text.parse_html(text.encode(errors="replace").decode())
    # The library puts a space at every tag, which would split "<b>W</b>ool".
    etree.strip_tags(tree, *INLINE_TAGS)
    return unescape(html_text.extract_text(tree)).replace("\n\n", "\n")


def unescape(text: str) -> str:
    """Entities as characters. Exports often escape one twice, as in `&amp;nbsp;`."""
    return _ENTITY.sub(_character, text)


def _character(entity: re.Match[str]) -> str:
    name = entity[1] or "amp"
    if not name.startswith("#") and f"{name};" not in html5:
        return f"&{name};"
    return html.unescape(f"&{name};").replace("\xa0", " ")
