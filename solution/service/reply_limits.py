"""A client's `stop` and `max_tokens`, applied to the whole reply.

The engine applies them only to what it generates, and much of the assistant's reply is not
generated: product names, lists and fixed sentences.
"""

from dataclasses import dataclass
from typing import Literal

from solution.engine.prompting.tokenising import cut_at_stop


@dataclass(frozen=True, slots=True)
class ReplyLimits:
    stops: tuple[str, ...]
    max_tokens: int | None

    def cut(self, text: str) -> tuple[str, Literal["stop", "length"] | None]:
        """The text within the limits, and the limit that cut it, if one did."""
        stopped = cut_at_stop(text, self.stops)
        # The tokenizer is in the engine's process or on another machine. A word is at least one
        # token, so counting words never cuts a reply that fits.
        if self.max_tokens and len(stopped.split()) > self.max_tokens:
            excess = stopped.split(maxsplit=self.max_tokens)[-1]
            return stopped.removesuffix(excess).rstrip(), "length"
        return stopped, "stop" if stopped != text else None

    def settled(self, text: str) -> str:
        """The part of a growing text that `cut` will keep, however it goes on."""
        held_back = max(map(len, self.stops), default=1) - 1
        kept = self.cut(text)[0][: max(0, len(text) - held_back)]
        return kept.rstrip() if self.max_tokens else kept
