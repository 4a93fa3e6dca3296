"""The items of an RSS or Atom feed, as a table."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from solution.errors import InputError
from solution.files.tables import Sheet

_ATOMS_NAMES = {"summary": "description", "content": "description"}
_GOOGLES = "{http://base.google.com/ns/1.0}"
_BEFORE_THE_FIRST_TAG = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"


def is_xml(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(256).lstrip(_BEFORE_THE_FIRST_TAG).startswith(b"<")
    except OSError:
        return False  # the reader of tables says why


def read_items(path: Path) -> Sheet:
    items = []
    try:
        for _, element in iterparse(str(path)):
            if _name(element) in ("item", "entry"):
                items.append(_cells(element))
                element.clear()
    except (ParseError, LookupError) as error:
        raise InputError(f"{path}: not well-formed XML: {error}; export it again") from None
    except DefusedXmlException:
        raise InputError(
            f"{path}: declares XML entities, which are not read; remove them"
        ) from None
    except ValueError as error:
        raise InputError(f"{path}: {error}; save it as UTF-8") from None
    header = list(dict.fromkeys(name for item in items for name in item))
    if not header:
        raise InputError(f"{path}: has no <item> or <entry>; give a Google Merchant feed")
    return Sheet(path, header, [[item.get(name, "") for name in header] for item in items])


def _cells(item: Element) -> dict[str, str]:
    """Repeated elements share a cell. Google's own go before RSS's or Atom's of the same name."""
    own: dict[str, list[str]] = {}
    googles: dict[str, list[str]] = {}
    for child in item:
        if child.get("rel", "alternate") != "alternate":
            continue  # Atom's links to the entry itself, or to its pictures
        if _name(child).startswith("structured_"):
            child[:] = [part for part in child if _name(part) == "content"]
        text = " ".join(filter(None, map(str.strip, child.itertext()))) or child.get("href", "")
        cells = googles if child.tag.startswith(_GOOGLES) else own
        cells.setdefault(_ATOMS_NAMES.get(_name(child), _name(child)), []).append(text)
    return {name: ", ".join(texts) for name, texts in (own | googles).items()}


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
