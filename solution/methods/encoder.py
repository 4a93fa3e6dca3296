"""The small sentence encoders that assist the model, and that some metrics are defined by."""

import re
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solution.engine.contract import Deadline, EngineTimeoutError
from solution.engine.hub import load_pretrained, quieten_libraries
from solution.settings import Settings

Vector = NDArray[np.float64]

_REMEMBERED_TEXTS = 8192
# The encoders read 256 tokens at most, and tokenising a whole long text would waste the deadline.
_MOST_CHARACTERS = 4000
_PASS_CHARACTERS = 1500
# A pass of the model costs about as much as this many characters, however few it is given.
_PADDING_WORTH_A_PASS = 200
_FOREIGN_WORDS = re.compile(
    r"\b(?:und|für|mit|der|das|aus|ist|nicht|pour|avec|les|des|une|est|du|para|del|los|las|una|"
    r"con|que|della|delle|che|di|il|de|en|y|et|zu|von)\b"
)
_FOREIGN_LETTER = re.compile(r"[àâäçèéêìíîñòóôöùúûüß\u0400-\u06ff\u3040-\u9fff\uac00-\ud7af]")


def load_model(name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    quieten_libraries()
    # The language model takes all of a GPU's memory, and these are quick on the CPU.
    return load_pretrained(SentenceTransformer, name, device="cpu")


class Encoder:
    """One thread runs the model for all callers, and what they ask for meanwhile shares a pass."""

    def __init__(self, name: str) -> None:
        self.name, self._model = name, load_model(name)
        self._remembered: OrderedDict[str, Vector] = OrderedDict()
        self._queue: deque[tuple[list[str], Future[dict[str, Vector]]]] = deque()
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1)

    def embed(self, texts: Sequence[str], deadline: Deadline | None = None) -> Vector:
        """A unit vector for each text. Raises EngineTimeoutError if a `deadline` comes first."""
        texts = [text[:_MOST_CHARACTERS] for text in texts]
        vectors, coming = self._request(texts)
        try:
            for future in coming:
                vectors |= future.result(deadline.left if deadline else None)
        except TimeoutError:
            raise EngineTimeoutError("the encoder did not finish by the deadline") from None
        finally:
            for future in coming:
                future.cancel()
        return np.array([vectors[text] for text in texts], dtype=np.float64)

    def cosines(
        self, queries: Sequence[str], texts: Sequence[str], deadline: Deadline | None = None
    ) -> Vector:
        """A row for each query, and a column for each text."""
        vectors = self.embed([*queries, *texts], deadline)
        return vectors[: len(queries)] @ vectors[len(queries) :].T

    def _request(
        self, texts: Sequence[str]
    ) -> tuple[dict[str, Vector], list[Future[dict[str, Vector]]]]:
        known, new = self._recall(texts)
        parts = [(part, Future[dict[str, Vector]]()) for part in _alike_in_length(new)]
        with self._lock:
            self._queue += parts
        for _ in parts:
            self._thread.submit(self._encode_queued)
        return known, [future for _, future in parts]

    def _recall(self, texts: Iterable[str]) -> tuple[dict[str, Vector], list[str]]:
        distinct = dict.fromkeys(texts)
        with self._lock:
            known = {text: self._remembered[text] for text in distinct if text in self._remembered}
            for text in known:
                self._remembered.move_to_end(text)
        return known, [text for text in distinct if text not in known]

    def _encode_queued(self) -> None:
        taken, characters = [], 0
        with self._lock:
            while self._queue and characters < _PASS_CHARACTERS:
                part, future = self._queue.popleft()
                if future.set_running_or_notify_cancel():
                    taken.append((part, future))
                    characters += sum(map(len, part))
        # An error is met again by the caller whose texts caused it, and by no other.
        with suppress(Exception):
            self._encode([text for part, _ in taken for text in part])
        for part, future in taken:
            try:
                future.set_result(self._encode(part))
            except Exception as error:
                future.set_exception(error)

    def _encode(self, texts: Sequence[str]) -> dict[str, Vector]:
        vectors, new = self._recall(texts)
        for part in _alike_in_length(new):
            encoded = self._model.encode(
                part, batch_size=len(part), normalize_embeddings=True, show_progress_bar=False
            )
            vectors.update(zip(part, encoded, strict=True))
        with self._lock:
            self._remembered.update(vectors)
            while len(self._remembered) > _REMEMBERED_TEXTS:
                self._remembered.popitem(last=False)
        return vectors


def _alike_in_length(texts: Iterable[str]) -> Iterator[list[str]]:
    """Batches that are short enough to wait for, and waste little on padding to their longest text."""
    batch: list[str] = []
    characters = 0
    for text in sorted(texts, key=len):
        padded = len(batch) * len(text)
        if padded > _PASS_CHARACTERS or padded - characters > _PADDING_WORTH_A_PASS:
            yield batch
            batch, characters = [], 0
        batch.append(text)
        characters += len(text)
    if batch:
        yield batch


EncoderChoice = Callable[[bool], Encoder | None]  # is told whether it must be multilingual


@cache
def load_encoder(name: str) -> Encoder:
    return Encoder(name)


def assisting_encoder(settings: Settings, *, multilingual: bool = False) -> Encoder | None:
    """The encoder that the settings allow for answering, if any."""
    if settings.plain or settings.encoder == "none":
        return None
    return load_encoder(settings.multilingual_encoder if multilingual else settings.encoder)


def encoders_on_demand(settings: Settings) -> EncoderChoice:
    """For work that needs one of the two encoders, or neither."""
    return lambda multilingual: assisting_encoder(settings, multilingual=multilingual)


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
