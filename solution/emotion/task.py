"""The `emotion` task."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

import orjson
from pydantic import BaseModel, Field, field_validator

from solution.emotion.answerer import EmotionAnswerer, Resources, Wanted, reply_prompt
from solution.emotion.classifier import EmotionClassifier
from solution.emotion.files import corpus_pairs, read_posts
from solution.emotion.labeller import relabelled
from solution.emotion.labels import NAMES, emotion_number
from solution.emotion.relevance import relevance
from solution.errors import InputError
from solution.files.stored import sha256_of
from solution.methods.chinese import unspaced
from solution.methods.corpus import Corpus, Pair, within_size_limit
from solution.methods.encoder import Encoder, assisting_encoder, load_encoder
from solution.methods.generate import variety
from solution.methods.words import words_of
from solution.notices import say_once
from solution.runs.family import Answerer, Family, Prediction
from solution.runs.scorecard import SampleScore, Scorecard, mean, metrics_table
from solution.runs.training_rows import TrainingExample, TrainingRow
from solution.settings import Cost, MayChange, Settings
from solution.templates import Templates


class EmotionSettings(Settings):
    cost = Cost(prefill=1200, decode=28, samples=6)

    emotion: list[str] = Field(
        default_factory=lambda: list(NAMES[1:]),
        description="A name or number. Repeatable. Default: all but Other.",
    )
    corpus: list[Path] = Field(
        [], description="Pairs or chat sessions, for when the model gives no Chinese. Repeatable."
    )
    classifier: Path | None = Field(
        None, description="From `train emotion`: relabels the corpus, checks candidates."
    )
    second_classifier: Annotated[Path | None, MayChange] = Field(
        None, description="Another classifier, used only to measure emotion accuracy."
    )

    @field_validator("emotion", mode="before")
    @classmethod
    def _as_names(cls, given: Any) -> list[str]:
        asked = given if isinstance(given, list | tuple) else [given]
        return list(dict.fromkeys(NAMES[emotion_number(name)] for name in asked or NAMES[1:]))

    @field_validator("corpus")
    @classmethod
    def _not_too_large(cls, paths: list[Path]) -> list[Path]:
        for path in paths:
            within_size_limit(path)
        return paths


class EmotionSample(BaseModel):
    post: str
    post_label: int | None
    emotion: int


Answered = Sequence[tuple[EmotionSample, Prediction]]


class EmotionTask(Family[EmotionSample, Wanted, EmotionSettings]):
    """Write a Chinese reply to each post in each asked emotion."""

    name = "emotion"
    settings_type = EmotionSettings
    methods: ClassVar = {
        "model": "The model wrote candidates, and the one that shows the emotion best was chosen",
        "corpus": "A reply from the corpus",
        "stock": "A stock reply",
    }

    def read(self, path: Path, settings: EmotionSettings) -> list[EmotionSample]:
        return [
            EmotionSample(post=post.post, post_label=post.label, emotion=emotion_number(name))
            for post in read_posts(path, settings.encoding)
            for name in settings.emotion
        ]

    def question(self, sample: EmotionSample) -> Wanted:
        return Wanted(sample.post, sample.emotion)

    def check(self, settings: EmotionSettings) -> None:
        picker = _picker(settings)
        _second_classifier(settings, picker)
        _corpus(settings, picker)

    def answerer(self, settings: EmotionSettings) -> Answerer[Wanted]:
        encoder = assisting_encoder(settings, multilingual=True)
        picker = _picker(settings)
        corpus = _corpus(settings, picker)
        resources = Resources(Templates(settings.templates), corpus, picker, encoder)
        return EmotionAnswerer(resources, plain=settings.plain)

    def training_rows(self, path: Path, settings: EmotionSettings) -> Iterator[TrainingRow]:
        templates = Templates(settings.templates)
        for pair in corpus_pairs(path, settings.encoding):
            if pair.label is not None:
                prompt = reply_prompt(Wanted(pair.prompt, pair.label), templates)
                example = TrainingExample(prompt, pair.reply)
                yield TrainingRow.of([example], [pair.prompt], NAMES[pair.label])

    def score(self, answered: Answered, settings: EmotionSettings) -> Scorecard:
        picker = _picker(settings)
        hits = _hits(answered, _second_classifier(settings, picker))
        metrics = {
            "emotion_accuracy": mean(hits),
            "agreement_with_picking_classifier_not_independent": mean(_hits(answered, picker)),
            "model_judged_score_0_to_2": mean(
                [p.details.get("model_judged_score") for _, p in answered]
            ),
            **variety([words_of(unspaced(p.output)) for _, p in answered]),
            **relevance(
                [s.post for s, _ in answered],
                [p.output for _, p in answered],
                _measuring_encoder(settings),
            ),
            "sources": Counter(p.details.get("source", "unknown") for _, p in answered),
            "drew_on": [str(path) for path in settings.corpus],
        }
        scores = [
            SampleScore(
                p.id,
                f"A posts: {s.post}\nB is to reply with: {NAMES[s.emotion]}",
                None,
                hit,
                NAMES[s.emotion],
            )
            for (s, p), hit in zip(answered, hits, strict=True)
        ]
        return Scorecard(
            "emotion accuracy by --second-classifier",
            mean(hits),
            metrics,
            scores,
            [metrics_table(metrics)],
        )

    def exports(
        self, scored: Sequence[tuple[EmotionSample, Prediction, float | None]]
    ) -> dict[str, bytes]:
        """Two runs in the shape of the task's training file: the best candidates, and the second best."""
        answered = [(sample, prediction) for sample, prediction, _ in scored]
        replies = [
            [p.output for _, p in answered],
            [p.details.get("second_reply") for _, p in answered],
        ]
        return {
            f"nlpcc_run_{number}.json": orjson.dumps(
                [
                    [[s.post, s.post_label or 0], [text, s.emotion]]
                    for (s, _), text in zip(answered, texts, strict=True)
                ]
            )
            for number, texts in enumerate(replies, 1)
            if None not in texts
        }


def _picker(settings: EmotionSettings) -> EmotionClassifier | None:
    return EmotionClassifier.load(settings.classifier) if settings.classifier else None


def _corpus(settings: EmotionSettings, picker: EmotionClassifier | None) -> Corpus | None:
    def pairs() -> Iterator[Pair]:
        read = (pair for path in settings.corpus for pair in corpus_pairs(path, settings.encoding))
        return relabelled(read, picker) if picker else read

    reading = (
        f"emotion {settings.encoding} {settings.classifier and sha256_of(settings.classifier)}"
    )
    return Corpus.open(settings.corpus, reading, pairs) if settings.corpus else None


def _second_classifier(
    settings: EmotionSettings, picker: EmotionClassifier | None
) -> EmotionClassifier | None:
    if settings.second_classifier is None:
        return None
    if settings.classifier and sha256_of(settings.classifier) == sha256_of(
        settings.second_classifier
    ):
        raise InputError(
            "--second-classifier is the one that picks the replies, and so proves nothing; "
            "train another on other rows, with `shoptalk train emotion`"
        )
    second = EmotionClassifier.load(settings.second_classifier)
    if picker and picker.trained_on and picker.trained_on == second.trained_on:
        say_once("the two classifiers learnt from one file, so the emotion accuracy is flattering")
    return second


def _hits(answered: Answered, classifier: EmotionClassifier | None) -> list[float | None]:
    if classifier is None:
        return [None] * len(answered)
    found = classifier.probabilities([prediction.output for _, prediction in answered]).argmax(
        axis=1
    )
    return [
        float(label == sample.emotion) for label, (sample, _) in zip(found, answered, strict=True)
    ]


def _measuring_encoder(settings: EmotionSettings) -> Encoder | None:
    """With --plain too, so that the two ways of answering are measured alike."""
    return None if settings.encoder == "none" else load_encoder(settings.multilingual_encoder)


EMOTION = EmotionTask()
