"""A Chinese reply in an asked emotion: the candidate that shows it best and keeps to the post.

The candidates are the model's. The corpus is the fallback where the model gives none. Preferring
likelier candidates made no more replies acceptable, and fewer showed the emotion.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from solution.emotion.classifier import EmotionClassifier
from solution.emotion.labeller import model_probabilities
from solution.emotion.labels import NAMES
from solution.engine.contract import EngineError, Prompt
from solution.engine.prompting.shortening import cut_middle
from solution.methods.chinese import (
    chinese_samples,
    greedy_reply,
    least_quoting,
    require_chinese,
    unspaced,
)
from solution.methods.corpus import Corpus, Pair, search_terms
from solution.methods.encoder import Encoder, Vector
from solution.methods.generate import Candidate, distinct_candidates, says_again
from solution.methods.model import SHORTENED, Model
from solution.methods.pick import best_first
from solution.methods.rate import rate
from solution.methods.words import share_of
from solution.runs.family import UNUSABLE, Answer, Answerer
from solution.templates import Templates

_POST_CHARACTERS = 2000
_RETRIEVED = 12
_RESERVE = 150
_LONGEST_REPLY = 40
_CLEARLY_SHOWN = 0.55
_EMOTION_WEIGHT = 1.5
_SHARED_WORDS_WEIGHT = 0.6
_NEAR_ENOUGH = 0.4
_TIE_WEIGHT = 0.2
_STOCK_PENALTY = 1.0


@dataclass(frozen=True, slots=True)
class Wanted:
    post: str
    emotion: int


@dataclass(frozen=True)
class Resources:
    templates: Templates
    corpus: Corpus | None
    classifier: EmotionClassifier | None
    encoder: Encoder | None


def reply_prompt(wanted: Wanted, templates: Templates, *, plain: bool = False) -> Prompt:
    post = cut_middle(wanted.post, _POST_CHARACTERS)
    return templates.prompt("emotion/reply", post=post, emotion=wanted.emotion, plain=plain)


class EmotionAnswerer(Answerer[Wanted]):
    def __init__(self, resources: Resources, *, plain: bool) -> None:
        self._resources, self._plain = resources, plain
        self._model_writes = False
        self._stock = [
            line.split(" | ")
            for line in resources.templates.lines("emotion/stock_replies", len(NAMES))
        ]
        self._any_posts = [text for texts in self._stock for text in texts]
        # For posts that share no words with the corpus. Embedded now, so that they are remembered.
        self._reserve: dict[int | None, list[Pair]] = defaultdict(list)
        for pair in resources.corpus.sample() if resources.corpus else ():
            if len(self._reserve[pair.label]) < _RESERVE and 3 < len(pair.reply) <= _LONGEST_REPLY:
                self._reserve[pair.label].append(pair)
        if resources.encoder:
            resources.encoder.embed(
                [pair.reply for pairs in self._reserve.values() for pair in pairs]
            )

    def prepare(self, model: Model) -> None:
        self._model_writes = require_chinese(
            model, self._resources.templates, has_corpus=bool(self._resources.corpus)
        )

    def fallback(self, question: Wanted) -> Answer:
        details = {"post": question.post, "emotion": question.emotion, "source": "stock"}
        first, *others = self._stock[question.emotion]
        return Answer(first, {**details, "second_reply": next(iter(others), first)})

    def answers(self, question: Wanted, model: Model) -> Iterator[Answer]:
        post = unspaced(question.post)
        if len(post) > _POST_CHARACTERS:
            model.marks.add(SHORTENED)
        wanted = replace(question, post=cut_middle(post, _POST_CHARACTERS))
        for answer in self._answers(wanted, model):
            yield replace(
                answer,
                details={"post": question.post, "emotion": question.emotion, **answer.details},
            )

    def _answers(self, wanted: Wanted, model: Model) -> Iterator[Answer]:
        templates, classifier = self._resources.templates, self._resources.classifier
        retrieved = self._retrieve(wanted)
        candidates = [Candidate(pair.reply, "corpus") for pair in retrieved]
        candidates = distinct_candidates(
            [*candidates, *(Candidate(text, "stock") for text in self._stock[wanted.emotion])]
        )
        labelled = {pair.reply for pair in retrieved if pair.label == wanted.emotion}
        ranked = self._ranked(wanted, candidates, self._shown(wanted, candidates, labelled))
        cheap = _answer(ranked)
        yield cheap
        if not self._model_writes:
            return
        prompt = reply_prompt(wanted, templates, plain=self._plain)
        if self._plain:
            text = greedy_reply(model, prompt)
            yield Answer(text, {"source": "model"}) if text else replace(cheap, marks=UNUSABLE)
            return
        texts = [t for t in chinese_samples(model, prompt) if not says_again(t, [wanted.post])]
        written = [Candidate(text, "model") for text in least_quoting(texts, [wanted.post])]
        if not written:
            yield replace(cheap, marks=UNUSABLE)
            return
        answer = _answer(self._ranked(wanted, written, self._shown(wanted, written, set())), ranked)
        yield answer
        if classifier is None and not model.hurried:
            shown = model_probabilities(model, templates, [candidate.text for candidate in written])
            answer = _answer(self._ranked(wanted, written, shown[:, wanted.emotion]), ranked)
            yield answer
        judged = self._judged(wanted, answer.output, model)
        yield replace(answer, details={**answer.details, **judged})

    def _retrieve(self, wanted: Wanted) -> list[Pair]:
        corpus, encoder = self._resources.corpus, self._resources.encoder
        if corpus is None:
            return []
        labels = [wanted.emotion] if self._resources.classifier else [wanted.emotion, None]
        pairs = []
        for label in labels:
            for field in ("prompt", "reply"):
                pairs += corpus.search(wanted.post, _RETRIEVED, field=field, label=label)
            reserve = self._reserve[label]
            near = (
                encoder.cosines([wanted.post], [p.reply for p in reserve])[0]
                if encoder and reserve
                else None
            )
            pairs += (
                reserve[:_RETRIEVED]
                if near is None
                else [reserve[at] for at in best_first(near)[:_RETRIEVED]]
            )
        return [
            pair
            for pair in pairs
            if len(pair.reply) <= _LONGEST_REPLY and pair.reply != wanted.post
        ]

    def _shown(self, wanted: Wanted, candidates: Sequence[Candidate], labelled: set[str]) -> Vector:
        """How surely each candidate shows the emotion, without asking the model."""
        texts, classifier, encoder = (
            [candidate.text for candidate in candidates],
            self._resources.classifier,
            self._resources.encoder,
        )
        if classifier:
            both = [
                classifier.probabilities(texts, quick=quick)[:, wanted.emotion]
                for quick in (True, False)
            ]
            return np.asarray(np.minimum(*both))
        shown = np.array(
            [
                0.5 * (candidate.source != "corpus" or candidate.text in labelled)
                for candidate in candidates
            ]
        )
        return (
            shown + 0.5 * encoder.cosines(self._stock[wanted.emotion], texts).mean(axis=0)
            if encoder
            else shown
        )

    def _ranked(
        self, wanted: Wanted, candidates: Sequence[Candidate], shown: Vector
    ) -> list[tuple[Candidate, float]]:
        terms = set(search_terms(wanted.post))
        texts = [candidate.text for candidate in candidates]
        near = _SHARED_WORDS_WEIGHT * np.sqrt(
            [share_of(terms, set(search_terms(text))) for text in texts]
        )
        if self._resources.encoder:
            # A bland reply is near to every post, so only what is above its usual nearness counts.
            cosines = self._resources.encoder.cosines([wanted.post, *self._any_posts], texts)
            near += cosines[0] - cosines[1:].mean(axis=0)
        # The model's candidates were written for this post, and the nearest one only says it again.
        is_written = np.array([candidate.source == "model" for candidate in candidates])
        worth = (
            _EMOTION_WEIGHT * np.minimum(shown, _CLEARLY_SHOWN)
            + np.where(is_written, np.minimum(near, _NEAR_ENOUGH) + _TIE_WEIGHT * shown, near)
            - _STOCK_PENALTY * np.array([candidate.source == "stock" for candidate in candidates])
        )
        return [(candidates[at], round(float(shown[at]), 3)) for at in best_first(worth)]

    def _judged(self, wanted: Wanted, reply: str, model: Model) -> dict[str, int]:
        """The task's 0, 1 or 2, by the model. It is only a measurement, so failing costs the reply nothing."""
        values = {"post": wanted.post, "reply": reply, "emotion": NAMES[wanted.emotion]}
        if not model.hurried:
            with suppress(EngineError):
                rating = rate(
                    model,
                    lambda *_: self._resources.templates.prompt("emotion/judge", **values),
                    0,
                    2,
                )
                return {"model_judged_score": rating.score}
        return {}


def _answer(
    ranked: Sequence[tuple[Candidate, float]], spare: Sequence[tuple[Candidate, float]] = ()
) -> Answer:
    (best, shown), (second, _), *_ = [*ranked, *spare, *ranked]
    details = {"source": best.source, "emotion_confidence": shown, "second_reply": second.text}
    return Answer(best.text, details, UNUSABLE if best.source == "stock" else ())
