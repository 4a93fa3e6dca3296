"""A six-way linear classifier over character n-grams and a sentence encoder. Saved without pickle."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from solution.errors import InputError
from solution.files.stored import read_versioned, write_atomically, write_json
from solution.methods.chinese import unspaced
from solution.methods.encoder import Vector, load_encoder

FORMAT = 1
MANIFEST = "classifier.json"
_WEIGHTS = "weights.npz"
_EMBEDDED_AT_ONCE = 2048


def ngram_vectoriser(**options: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(
        analyzer="char",
        ngram_range=(1, 3),
        sublinear_tf=True,
        preprocessor=lambda t: unspaced(t).lower(),
        **options,
    )


def embed(encoder: str, texts: Sequence[str]) -> Vector:
    starts = range(0, len(texts), _EMBEDDED_AT_ONCE)
    batches = (list(map(unspaced, texts[start : start + _EMBEDDED_AT_ONCE])) for start in starts)
    return np.vstack([load_encoder(encoder).embed(batch) for batch in batches])


@dataclass(frozen=True)
class EmotionClassifier:
    """Each matrix has a row for each feature, a last row of biases, and a column for each emotion."""

    ngrams: list[str]
    idf: Vector
    quick: Vector  # n-grams alone, for millions of texts
    full: Vector  # n-grams, then the embedding if there is an encoder
    encoder: str | None
    trained_on: str | None = None  # the file's SHA-256

    def probabilities(self, texts: Sequence[str], *, quick: bool = False) -> Vector:
        from scipy.special import softmax

        weights = self.quick if quick else self.full
        logits = self._vectoriser.transform(texts) @ weights[: len(self.ngrams)] + weights[-1]
        if self.encoder and not quick:
            logits += embed(self.encoder, texts) @ weights[len(self.ngrams) : -1]
        return np.asarray(softmax(logits, axis=1))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        arrays = io.BytesIO()
        np.savez_compressed(arrays, idf=self.idf, quick=self.quick, full=self.full)
        about = {"format": FORMAT, "encoder": self.encoder, "trained_on": self.trained_on}
        write_json(folder / MANIFEST, about | {"ngrams": self.ngrams})
        write_atomically(folder / _WEIGHTS, arrays.getvalue())

    @classmethod
    def load(cls, folder: Path) -> Self:
        manifest = read_versioned(folder / MANIFEST, "an emotion classifier", FORMAT)
        try:
            with np.load(folder / _WEIGHTS, allow_pickle=False) as arrays:
                if len(arrays["idf"]) != len(manifest["ngrams"]):
                    raise ValueError("its two files do not match")
                return cls(
                    manifest["ngrams"],
                    arrays["idf"],
                    arrays["quick"],
                    arrays["full"],
                    manifest["encoder"],
                    manifest.get("trained_on"),
                )
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{folder}: damaged ({error}); run `shoptalk train emotion` again"
            ) from None

    @cached_property
    def _vectoriser(self) -> Any:
        vectoriser = ngram_vectoriser(vocabulary=self.ngrams)
        vectoriser.idf_ = self.idf
        return vectoriser
