"""The small sentence encoders that assist the model, and that some metrics are defined by."""

import re
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solution.engine.hub import load_pretrained, quieten_libraries
from solution.settings import Settings

Vector = NDArray[np.float64]

_REMEMBERED_TEXTS = 8192
# The encoders read 256 tokens at most, and tokenising a whole long text would waste the deadline.
_MOST_CHARACTERS = 4000
_FOREIGN_WORDS = re.compile(
    r"\b(?:und|für|mit|der|das|aus|ist|nicht|pour|avec|les|des|une|est|du|para|del|los|las|una|"
    r"con|que|della|delle|che|di|il|de|en|y|et|zu|von)\b"
)
_FOREIGN_LETTER = re.compile(r"[àâäçèéêìíîñòóôöùúûüß\u0400-\u06ff\u3040-\u9fff\uac00-\ud7af]")


class Encoder:
    def __init__(self, name: str) -> None:
        from sentence_transformers import SentenceTransformer

        quieten_libraries()
        # The language model takes all of a card's memory, and these are quick on the processor.
        self._model: Any = load_pretrained(SentenceTransformer, name, device="cpu")
        self._remembered: OrderedDict[str, Vector] = OrderedDict()
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Vector:
        """A unit vector for each text."""
        texts = [text[:_MOST_CHARACTERS] for text in texts]
        with self._lock:
            new = [text for text in dict.fromkeys(texts) if text not in self._remembered]
            # A long text among short ones would have them all padded to its length.
            for group in ([t for t in new if len(t) < 160], [t for t in new if len(t) >= 160]):
                if group:
                    vectors = self._model.encode(
                        group, normalize_embeddings=True, show_progress_bar=False
                    )
                    self._remembered.update(zip(group, vectors, strict=True))
            embedded = np.array([self._remembered[text] for text in texts], dtype=np.float64)
            while len(self._remembered) > _REMEMBERED_TEXTS:
                self._remembered.popitem(last=False)
        return embedded

    def cosines(self, queries: Sequence[str], texts: Sequence[str]) -> Vector:
        """A row for each query, and a column for each text."""
        vectors = self.embed([*queries, *texts])
        return vectors[: len(queries)] @ vectors[len(queries) :].T


@cache
def load_encoder(name: str) -> Encoder:
    return Encoder(name)


def assisting_encoder(settings: Settings, *, multilingual: bool = False) -> Encoder | None:
    """The encoder that the settings allow for answering, if any."""
    if settings.plain or settings.encoder == "none":
        return None
    return load_encoder(settings.multilingual_encoder if multilingual else settings.encoder)


def looks_foreign(text: str) -> bool:
    """Whether a text is enough unlike English to need the multilingual encoder."""
    text = text[:_MOST_CHARACTERS]
    signs = len(_FOREIGN_WORDS.findall(text)) + len(_FOREIGN_LETTER.findall(text))
    return signs >= 2 + len(text) // 400


@dataclass(frozen=True)
class EncoderPair:
    english: Encoder
    multilingual: Encoder

    @classmethod
    def load(cls, settings: Settings) -> "EncoderPair | None":
        english = assisting_encoder(settings)
        multilingual = assisting_encoder(settings, multilingual=True)
        return cls(english, multilingual) if english and multilingual else None

    def for_texts(self, texts: Sequence[str]) -> Encoder:
        return self.multilingual if any(map(looks_foreign, texts)) else self.english
