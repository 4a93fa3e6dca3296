"""A conversation, whatever shape it was read from."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Conversation:
    texts: Sequence[str]
    speakers: str  # a letter for each text: A is the partner, and B the one who replies
    persona: Sequence[str] = ()  # B's
    partner: Sequence[str] = ()  # A's
    history: int = 0  # how many of the texts only lead up to the reply that is asked for

    @classmethod
    def alternating(
        cls, texts: Sequence[str], persona: Sequence[str] = (), *, last_only: bool = False
    ) -> "Conversation":
        """A opens, unless only the last text is asked for, which is then B's."""
        speakers = "AB" * len(texts)
        if last_only:
            return cls(texts, speakers[len(texts) :], persona, history=len(texts) - 1)
        return cls(texts, speakers[: len(texts)], persona)
