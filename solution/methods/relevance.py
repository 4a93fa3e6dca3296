"""How well texts match a query, by shared words and by the sentence encoder."""

from collections.abc import Sequence

import numpy as np

from solution.methods.encoder import EncoderPair
from solution.methods.fusion import Signals
from solution.methods.pick import best_first
from solution.methods.words import share_of, stems_of

_MOST_ENCODED = 60


def relevance_signals(query: str, texts: Sequence[str], encoders: EncoderPair | None) -> Signals:
    """`words`, and with encoders `cosine`. Of many texts, those that share most words are encoded."""
    asked = stems_of(query)
    words = np.array([share_of(asked, stems_of(text)) for text in texts])
    if encoders is None:
        return {"words": words}
    encoded, cosines = best_first(words)[:_MOST_ENCODED], np.zeros(len(texts))
    # By the query alone, so that all of its texts meet the same encoder.
    encoder = encoders.for_texts([query])
    cosines[encoded] = encoder.cosines([query], [texts[at] for at in encoded])[0]
    return {"words": words, "cosine": cosines}
