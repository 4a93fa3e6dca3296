"""The specialist that scores how well a reply follows a conversation.

It chose no better among a model's samples for `reply`, `persona` or `emotion`, since it favours
those that say the context back. A larger base, bert-base-chinese, gained nothing measurable.
"""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from solution.methods.encoder import Vector
from solution.methods.specialists.exchange import as_read, lines_before_a_reply
from solution.methods.specialists.stored import Description, read_description, refusing_damage

if TYPE_CHECKING:
    from solution.methods.specialists.reply_network import ReplyNetwork


class Matcher:
    def __init__(self, description: Description, network: "ReplyNetwork") -> None:
        self.description, self._network = description, network
        self._lock = threading.Lock()  # one pass at a time is as fast, and bounds the memory

    @classmethod
    def load(cls, folder: Path) -> Self:
        description = read_description(folder, "matcher")
        from solution.methods.specialists.backbone import Backbone
        from solution.methods.specialists.reply_network import ReplyNetwork

        with refusing_damage(folder):
            return cls(description, ReplyNetwork(Backbone.stored(folder)).restore_head(folder))

    def scores(
        self, said: Sequence[tuple[bool, str]], replies: Sequence[str], persona: Sequence[str] = ()
    ) -> Vector:
        """Logits, whose softmax is each reply's chance of being the true one."""
        import torch

        lines = lines_before_a_reply(said, persona)
        roles = [(at, role) for at, (_, role) in enumerate(lines)]
        with self._lock, torch.no_grad():
            vectors = self._network.embed([*(as_read(t) for t, _ in lines), *map(as_read, replies)])
            [logits] = self._network.logits(vectors[: len(lines)], [roles], vectors[len(lines) :])
        [sharpness] = self.description.signal_weights or [1.0]
        return sharpness * np.asarray(logits.cpu(), dtype=np.float64)
