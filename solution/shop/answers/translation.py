"""Checking a translation for the ways in which small models fail."""

import re

_JAPANESE = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]")
_REPEATED = re.compile(r"(.{3,40}?)\1{2,}.*", re.S)


def tidy_translation(written: str, source: str, language: str) -> str | None:
    """None if the text cannot be a translation into `language`."""
    text = written.strip()
    if not _REPEATED.search(source[:2000]):
        text = _REPEATED.sub(r"\1", text).strip(" ,")
    if text[:1] in "\"'“「" and text[-1:] in "\"'”」" and source[:1] != text[:1]:
        text = text[1:-1]
    has_script = bool(_JAPANESE.search(text))
    wants_script = language in ("Japanese", "Chinese")
    if (
        "\ufffd" in text.rstrip("\ufffd")
        or (wants_script and not has_script)
        or len(text) * 6 < len(source[:600])
    ):
        return None
    return text.rstrip("\ufffd")
