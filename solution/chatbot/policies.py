"""The shop's terms of delivery, returns and the like. They are quoted, and never put in other words."""

import re
from pathlib import Path

from solution.chatbot.catalog import one_line
from solution.chatbot.passages import ADDRESS, PHONE, similarities
from solution.errors import InputError
from solution.files.html import html_to_text
from solution.files.text import read_text
from solution.methods.encoder import Encoder
from solution.methods.pick import best_first
from solution.methods.sentences import sentences_of
from solution.products.export import stamp_of

_HEADING = re.compile(r"#+\s*(.+)|([^.!?\d]{1,40}?):?")
_LONGEST_PASSAGE = 400
_MOST_BYTES = 200_000
_ANSWERS_ABOVE = 0.42
_CONTACT = "contact customer service by email or phone"
_USUAL_COSINE = 0.3  # for when there is no encoder


class Policies:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self.stamp = path, stamp_of(path)
        if path.is_file() and path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path}: is over {_MOST_BYTES // 1000} kB; keep the policies alone")
        text = read_text(path, encoding)
        if text.startswith(("%PDF", "PK\x03")):
            raise InputError(f"{path}: is a PDF or a Word file; save it as text")
        self._passages = _passages(text)
        if not self._passages:
            raise InputError(f"{path}: holds no sentence; write the shop's policies in it")
        self._headed = [f"{heading} {passage}".strip() for heading, passage in self._passages]

    def encode(self, encoder: Encoder | None) -> None:
        """Call it before asking, and not on a shopper's clock."""
        self._encoder = encoder
        similarities("", self._headed, encoder)

    def answer(self, question: str) -> str | None:
        """The passage nearest to the question, if it is near enough, or its whole short section."""
        worths = similarities(question, self._headed, self._encoder)
        if worths.max() + (0 if self._encoder else _USUAL_COSINE) <= _ANSWERS_ABOVE:
            return None
        heading, passage = self._passages[int(worths.argmax())]
        section = " ".join(text for under, text in self._passages if under == heading)
        return section if heading and len(section) <= _LONGEST_PASSAGE else passage

    def contact(self) -> str | None:
        """Of the passages with an address or a telephone number, the one most about contact."""
        worths = similarities(_CONTACT, self._headed, self._encoder)
        passages = (self._passages[at][1] for at in best_first(worths))
        return next((text for text in passages if ADDRESS.search(text) or PHONE.search(text)), None)


def _passages(text: str) -> list[tuple[str, str]]:
    """Paragraphs, and the sentences of long ones, each with the heading that it is under."""
    # A line that goes on in lower case, or after no full stop, was only wrapped.
    unwrapped = re.sub(
        r"\n(?=[a-z\d$€£(](?![.)] ))|(?<=[^\n]{60}[^.!?\n])\n(?=\w)", " ", html_to_text(text)
    )
    passages, heading = [], ""
    for line in unwrapped.splitlines():
        is_item, line = line.lstrip().startswith(("- ", "* ")), one_line(line).strip("-*= ")
        if not is_item and (found := _HEADING.fullmatch(line)):
            heading = found[1] or found[2]
        elif line:
            parts = sentences_of(line) if len(line) > _LONGEST_PASSAGE else [line]
            passages += [(heading, part) for part in parts]
    return passages
