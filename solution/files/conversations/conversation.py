"""A conversation, whatever shape it was read from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_SILENCE = ("", "__SILENCE__", "__ SILENCE __")  # ParlAI's mark of a turn in which nothing is said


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

    @classmethod
    def spoken(
        cls, turns: Iterable[tuple[str, str]], persona: Sequence[str], partner: Sequence[str] = ()
    ) -> "Conversation":
        """From (speaker, text), without silences. A's messages on both sides of one are one text."""
        texts: list[str] = []
        speakers: list[str] = []
        for speaker, text in turns:
            if text.strip().upper() in _SILENCE:
                continue
            if speakers[-1:] == [speaker] == ["A"]:
                texts[-1] += f" {text.strip()}"
            else:
                texts.append(text.strip())
                speakers.append(speaker)
        return cls(texts, "".join(speakers), persona, partner)
