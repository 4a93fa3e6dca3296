"""Files for a reader to read."""

import json
from pathlib import Path

from hypothesis import strategies as st

from tests.support import ROOT

CASES = ROOT / "tests" / "cases"
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030"])
NEWLINES = st.sampled_from(["\n", "\r\n", "\r"])


def saved(content, name="saved.txt"):
    """Bytes and text as they are, and anything else as JSON."""
    text = content if isinstance(content, str | bytes) else json.dumps(content, ensure_ascii=False)
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path
