"""The conversations that a matcher is trained on."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson

from solution.files.conversations.conversation import Conversation
from solution.methods.specialists.exchange import as_read
from solution.notices import say_once
from solution.persona.files import read_dialogues
from solution.settings import Settings

_MOST_CONVERSATIONS = 200_000
# A longer conversation is trained on in parts, which bounds a batch's memory.
_MOST_LINES = 24


def drawn_conversations(source: Path, settings: Settings) -> tuple[list[Conversation], str]:
    """In a random order, with a digest of the whole corpus. Only those drawn are held in memory."""
    digest, count = hashlib.sha256(), 0
    for part in _parts(source, settings.encoding):
        digest.update(orjson.dumps(part))
        count += 1
    most = settings.limit or _MOST_CONVERSATIONS
    if count > most:
        say_once(f"training on a random {most:,} of {count:,} conversations; --limit changes that")
    order = np.random.default_rng(settings.seed % 2**32).permutation(count)[:most].tolist()
    wanted = set(order)
    kept = {at: part for at, part in enumerate(_parts(source, settings.encoding)) if at in wanted}
    return [kept[at] for at in order], f"{digest.hexdigest()} {len(order)}"


def _parts(source: Path, encoding: str | None) -> Iterator[Conversation]:
    """Without those of one line, which hold no reply."""
    for whole in read_dialogues(source, encoding):
        persona, partner = (list(map(as_read, lines)) for lines in (whole.persona, whole.partner))
        for start in range(0, len(whole.texts) - 1, _MOST_LINES - 1):
            end = start + _MOST_LINES
            if end > whole.history:
                yield replace(
                    whole,
                    texts=list(map(as_read, whole.texts[start:end])),
                    speakers=whole.speakers[start:end],
                    persona=persona,
                    partner=partner,
                    history=max(0, whole.history - start),
                )
