"""`train emotion`: linear models of n-grams, and an encoder beside them."""

import random
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from solution.emotion.classifier import (
    FINE_TUNED,
    MANIFEST,
    EmotionClassifier,
    FineTunedEncoder,
    embed,
    ngram_vectoriser,
)
from solution.emotion.files import read_texts
from solution.emotion.labels import NAMES
from solution.errors import InputError
from solution.files.stored import refuse_other_files, sha256_of
from solution.methods.reservoir import reservoir
from solution.notices import say_once
from solution.runs.scorecard import Table
from solution.settings import Settings
from solution.training.emotion.fine_tuning import Feeling
from solution.training.emotion.linear import baseline, embedding_head, ngram_heads, stacked
from solution.training.specialists.settings import SpecialistTraining
from solution.training.specialists.trainer import ProgressBar, fit_specialist

_MOST_TEXTS = 200_000
_FEWEST_TO_STACK = 40
_FEWEST_TO_FINE_TUNE = 5000
_RARE_NGRAMS_DROPPED_FROM = 2000
_UNFINISHED = "encoder-in-training"


class EmotionTraining(SpecialistTraining):
    validation: float = Field(
        0.15,
        gt=0,
        le=0.5,
        description="The share of texts, 1,500 at most, held out to weigh the fine-tuned encoder.",
    )
    fine_tune: bool | None = Field(
        None,
        description="Fine-tune the encoder, which is slower and better. "
        f"Default: from {_FEWEST_TO_FINE_TUNE:,} texts.",
    )


def train_emotion(
    source: Path, out: Path, settings: EmotionTraining, progress: ProgressBar
) -> list[Table]:
    """With `plain`, this is the usual baseline: character n-grams and logistic regression."""
    texts, labels = _sampled(source, settings)
    counts = Counter(labels.tolist())
    if len(counts) < 2:
        raise InputError(
            f"{source}: has fewer than two emotions; give lines of text TAB label, or a pairs file"
        )
    refuse_other_files(out, _UNFINISHED if (out / _UNFINISHED).is_dir() else MANIFEST)
    stacks = not settings.plain and min(counts[n] for n in range(len(NAMES))) >= _FEWEST_TO_STACK
    encoder = settings.multilingual_encoder if stacks and settings.encoder != "none" else None
    if settings.fine_tune and not encoder:
        raise InputError(
            f"--fine-tune needs {_FEWEST_TO_STACK} texts of each emotion, "
            "and neither --plain nor --encoder none"
        )
    has_enough = len(texts) >= _FEWEST_TO_FINE_TUNE
    fine_tunes = has_enough if settings.fine_tune is None else settings.fine_tune
    vectoriser = ngram_vectoriser(
        min_df=2 if len(texts) >= _RARE_NGRAMS_DROPPED_FROM else 1, max_features=300_000
    )
    ngrams = vectoriser.fit_transform(texts)
    names = vectoriser.get_feature_names_out().tolist()
    tables = [
        Table("Trained on", ("emotion", "texts"), [(e, counts[n]) for n, e in enumerate(NAMES)])
    ]
    fine_tuned = None
    if not stacks:
        quick = full = baseline(ngrams, labels)
    else:
        of_ngrams = stacked(heads := ngram_heads(ngrams, labels), labels)
        quick = full = of_ngrams.matrix
        if encoder and fine_tunes:
            objective = Feeling(texts, labels, of_ngrams.unseen, settings.base or encoder)
            figures = fit_specialist(objective, out / _UNFINISHED, settings, progress)
            tables.append(replace(figures, title="The fine-tuned encoder"))
            encoder, fine_tuned = None, FineTunedEncoder.load(out / _UNFINISHED)
        elif encoder:
            full = stacked([*heads, embedding_head(embed(encoder, texts), labels)], labels).matrix
    weights = quick.astype("f4"), full.astype("f4")
    classifier = EmotionClassifier(
        names, vectoriser.idf_, *weights, encoder, sha256_of(source), fine_tuned
    )
    shutil.rmtree(out / FINE_TUNED, ignore_errors=True)  # of a classifier that this one replaces
    if fine_tuned:
        (out / _UNFINISHED).rename(out / FINE_TUNED)
    classifier.save(out)
    return tables


def _sampled(source: Path, settings: Settings) -> tuple[list[str], Any]:
    most = settings.limit or _MOST_TEXTS
    labelled = (
        (p.post, p.label) for p in read_texts(source, settings.encoding) if p.label is not None
    )
    kept, count = reservoir(labelled, most, random.Random(settings.seed))
    if count > most:
        say_once(f"training on a random {most:,} of {count:,} texts; --limit changes that")
    return [text for text, _ in kept], np.array([label for _, label in kept])
