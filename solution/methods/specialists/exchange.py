"""What a matcher reads of a conversation: its latest lines, each by its role towards the reply."""

from collections.abc import Sequence
from enum import IntEnum

from solution.files.text import whole_characters
from solution.methods.chinese import has_chinese, unspaced

_LATEST_LINES = 6
_MOST_STATEMENTS = 12
_MOST_CHARACTERS = 300


class Role(IntEnum):
    HEARD = 0  # the partner's last line
    HEARD_EARLIER = 1
    OWN_LAST = 2
    OWN_EARLIER = 3
    PERSONA = 4


def lines_before_a_reply(
    said: Sequence[tuple[bool, str]], persona: Sequence[str] = ()
) -> list[tuple[str, Role]]:
    """`said` has (is the replier's own, text), oldest first."""
    lines, spoken = [], set()
    for is_own, text in reversed(said[-_LATEST_LINES:]):
        last, earlier = (
            (Role.OWN_LAST, Role.OWN_EARLIER) if is_own else (Role.HEARD, Role.HEARD_EARLIER)
        )
        lines.append((text, earlier if is_own in spoken else last))
        spoken.add(is_own)
    return lines + [(statement, Role.PERSONA) for statement in persona[:_MOST_STATEMENTS]]


def by_turns(context: Sequence[str]) -> list[tuple[bool, str]]:
    """Of two who take turns, where the last line is the partner's."""
    return [((len(context) - at) % 2 == 0, text) for at, text in enumerate(context)]


def as_read(text: str) -> str:
    """Corpora differ in their case and their spaces, and a model's replies differ from both."""
    text = whole_characters(text[:_MOST_CHARACTERS])
    return (unspaced(text) if has_chinese(text) else " ".join(text.split())).lower()
