"""Words with which a model introduces a title, told by their shape and so in any language."""

import re
import unicodedata

from solution.methods.words import words_of

_COLONS = (":", "：")
_OPENING, _CLOSING = '"“„«「『', '"”“»」』'
# After a colon, where the token cap may have cut off the closing mark; or anywhere, if it is closed.
_QUOTED = re.compile(
    rf"""(?P<colon>[:：])[\s*]*['{_OPENING}](?P<tail>.+(?=['{_CLOSING}][\s*.。]*\Z)|[^'{_CLOSING}]+\Z)"""
    rf"""|(?<![\dA-Za-z])[{_OPENING}](?P<within>.+)[{_CLOSING}]"""
)
_AFTER_COLON = re.compile(r"(?::\s|：|(?<=[^\x00-\x7f]):)[\s*]*(.+?)[\s*]*\Z")
_AFTER_SENTENCE = re.compile(r"(?:[.!]\s|[。！])[\s*]*(.+?)[\s*]*\Z")
_SHORTEST_TRANSLATION = 0.7  # of its source's width


def is_introduction(line: str, source: str) -> bool:
    """Whether the answer is still to come, as after "Here is the title:"."""
    return line.rstrip(" *").endswith(_COLONS) and not source.rstrip().endswith(_COLONS)


def title_alone(written: str) -> str:
    """A title may hold a colon or a quotation, but the two together introduce one."""
    found = _QUOTED.search(written)
    return found["tail"].strip() if found and found["colon"] else written


def translation_alone(written: str, source: str) -> str:
    """The quotation, or what follows a colon or a sentence, if that is a whole translation of `source`."""
    quoted, after_colon = _QUOTED.search(written), _AFTER_COLON.search(written)
    has_new_colon = sum(map(written.count, _COLONS)) > sum(map(source.count, _COLONS))
    is_announced = bool(quoted and quoted["colon"] and has_new_colon)
    # Reported speech takes a colon in many languages.
    has_own_quotation = any(word[0] in f"'‘{_OPENING}" for word in source.split())
    if quoted and (is_announced or not has_own_quotation):
        inner = (quoted["tail"] or quoted["within"]).strip()
    elif after_colon and has_new_colon:
        inner = after_colon[1]
    elif (after_sentence := _AFTER_SENTENCE.search(written)) and not _AFTER_SENTENCE.search(source):
        inner = after_sentence[1]
    else:
        return written
    own = words_of(source)
    # A brand or a model's name opens both. Words from the source are no introduction.
    opens_alike = words_of(inner)[:1] == own[:1]
    lost = {word for word in words_of(written) if len(word) > 3} - set(words_of(inner))
    is_whole = _width(inner) >= _SHORTEST_TRANSLATION * _width(source) and not lost & set(own)
    is_introduced = opens_alike or (is_announced and not has_own_quotation)
    return inner if is_whole and is_introduced else written


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) == "W") for character in text)
