"""Narrowing a list of any size to the few options that a prompt can hold."""

import hashlib
import io
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import orjson

from solution.engine.contract import Deadline
from solution.files.stored import write_atomically
from solution.methods.encoder import Encoder, EncoderChoice, Vector, looks_foreign
from solution.methods.few_shot import SpellingIndex
from solution.methods.pick import best_first
from solution.notices import log
from solution.resources import cache_folder

_SHORTLISTED, _MOST_FAVOURED = 12, 8
_SPELLING_WEIGHT = 0.25
_CACHED_FROM = 1000
_SAMPLED_FOR_LANGUAGE = 60


class OptionIndex:
    """An option may be a path, whose last step then counts as much as the whole."""

    def __init__(
        self, options: Sequence[str], encoders: EncoderChoice, deadline: Deadline | None = None
    ) -> None:
        self._options, self._places = options, {option: at for at, option in enumerate(options)}
        leaves = [option.rpartition(">")[2].strip() for option in options]
        self._spelling = SpellingIndex(
            [f"{option} {leaf} {leaf}" for option, leaf in zip(options, leaves, strict=True)]
        )
        sample = " ".join(leaves[:: max(1, len(leaves) // _SAMPLED_FOR_LANGUAGE)])
        self._encoder = encoders(looks_foreign(sample))
        if self._encoder:
            whole, last = np.split(_embedded(self._encoder, [*options, *leaves], deadline), 2)
            self._vectors = (whole + last) / 2

    def shortlist(
        self, text: str, favoured: Iterable[str] = (), deadline: Deadline | None = None
    ) -> dict[str, float]:
        """Options and their similarities to the text: the `favoured`, then the most similar."""
        similarities = self.similarities(text, deadline)
        known = dict.fromkeys(self._places[o] for o in favoured if o in self._places)
        places = dict.fromkeys([*known][:_MOST_FAVOURED] + best_first(similarities)[:_SHORTLISTED])
        return {self._options[at]: float(similarities[at]) for at in [*places][:_SHORTLISTED]}

    def similarities(self, text: str, deadline: Deadline | None = None) -> Vector:
        spelling = self._spelling.similarities(text)
        if self._encoder is None:
            return spelling
        [vector] = self._encoder.embed([text], deadline)
        return np.asarray(self._vectors @ vector + _SPELLING_WEIGHT * spelling)


def _embedded(encoder: Encoder, texts: list[str], deadline: Deadline | None) -> Vector:
    """A published taxonomy takes a minute to embed, so its vectors are kept on disk."""
    if deadline or len(texts) < 2 * _CACHED_FROM:
        return encoder.embed(texts, deadline)
    key = hashlib.sha256(orjson.dumps([encoder.name, texts])).hexdigest()[:24]
    path = cache_folder() / "options-1" / f"{key}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path), dtype=np.float64)
    log.info("embedding %d options, once", len(texts) // 2)
    vectors = encoder.embed(texts)
    np.save(stored := io.BytesIO(), vectors.astype(np.float32))
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, stored.getvalue())
    return vectors
