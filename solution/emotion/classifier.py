"""A six-way classifier over character n-grams and a sentence encoder. Saved without pickle."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from solution.errors import InputError
from solution.files.stored import read_versioned, write_atomically, write_json
from solution.methods.chinese import unspaced
from solution.methods.encoder import Vector, load_encoder
from solution.methods.specialists.exchange import as_read
from solution.methods.specialists.stored import read_description, refusing_damage

if TYPE_CHECKING:
    from solution.methods.specialists.label_network import LabelNetwork

FORMAT = 2  # 1 has no fine-tuned encoder
MANIFEST = "classifier.json"
FINE_TUNED = "fine-tuned-encoder"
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
class FineTunedEncoder:
    network: "LabelNetwork"
    weights: tuple[float, ...]  # of the n-grams' logits and of its own, and then the biases

    @classmethod
    def load(cls, folder: Path) -> Self:
        description = read_description(folder, "emotion")
        from solution.methods.specialists.backbone import Backbone
        from solution.methods.specialists.label_network import LabelNetwork

        with refusing_damage(folder):
            network = LabelNetwork(Backbone.stored(folder), description.labels)
            return cls(network.restore_head(folder), description.signal_weights)

    def logits(self, texts: Sequence[str]) -> Vector:
        return np.asarray(self.network.scores(list(map(as_read, texts)))[0])

    def mixed(self, of_ngrams: Vector, own: Vector) -> Vector:
        return np.asarray(self.weights[0] * of_ngrams + self.weights[1] * own + self.weights[2:])


@dataclass(frozen=True)
class EmotionClassifier:
    """Each matrix has a row for each feature, a last row of biases, and a column for each emotion."""

    ngrams: list[str]
    idf: Vector
    quick: Vector  # n-grams alone, for millions of texts
    full: Vector  # n-grams, then the embedding if there is an encoder
    encoder: str | None
    trained_on: str | None = None  # the file's SHA-256
    fine_tuned: FineTunedEncoder | None = None  # in place of `encoder`

    def probabilities(self, texts: Sequence[str], *, quick: bool = False) -> Vector:
        from scipy.special import softmax

        weights = self.quick if quick else self.full
        logits = self._vectoriser.transform(texts) @ weights[: len(self.ngrams)] + weights[-1]
        if self.encoder and not quick:
            logits += embed(self.encoder, texts) @ weights[len(self.ngrams) : -1]
        if self.fine_tuned and not quick:
            logits = self.fine_tuned.mixed(logits, self.fine_tuned.logits(texts))
        return np.asarray(softmax(logits, axis=1))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        arrays = io.BytesIO()
        np.savez_compressed(arrays, idf=self.idf, quick=self.quick, full=self.full)
        about = {"format": FORMAT, "encoder": self.encoder, "trained_on": self.trained_on}
        about["fine_tuned"] = self.fine_tuned is not None
        write_json(folder / MANIFEST, about | {"ngrams": self.ngrams})
        write_atomically(folder / _WEIGHTS, arrays.getvalue())

    @classmethod
    def load(cls, folder: Path) -> Self:
        manifest = read_versioned(folder / MANIFEST, "an emotion classifier", FORMAT)
        is_fine_tuned = manifest.get("fine_tuned")
        fine_tuned = FineTunedEncoder.load(folder / FINE_TUNED) if is_fine_tuned else None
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
                    fine_tuned,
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
