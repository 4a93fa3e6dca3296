"""A question as candidates, and the signals that can be had about them with and without the model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace

import numpy as np

from solution.engine.contract import Scoring
from solution.methods.encoder import EncoderPair, Vector
from solution.methods.fusion import Signals, spread
from solution.methods.model import Model
from solution.methods.pick import (
    MOST_LABELS,
    best_first,
    label_logprobs,
    likelihoods,
    log_softmax,
    softmax,
)
from solution.methods.sentences import Span, sentences_of, spans_of
from solution.methods.words import FUNCTION_WORDS, share_of, stems_of, words_of
from solution.shop.focus import clean
from solution.shop.fusion.prompts import SignalPrompts, labels_of
from solution.shop.fusion.question_groups import Pass, QuestionGroup, group_of
from solution.shop.fusion.signals import cheap_signals, leaning
from solution.shop.question import Kind, Question, Writing
from solution.shop.similarity import about_content

_SHORTLIST = 6
_OPTION_WORDS = 12
_OPTION_CHARACTERS = 80
_ENTITY_WORDS = 4
_KEYPHRASE_WORDS = 6
_SENTENCES_KEPT = 2
_MOST_SENTENCES = 24
_LABEL_FLOOR = -12.0


@dataclass(frozen=True)
class SignalContext:
    prompts: SignalPrompts
    encoders: EncoderPair | None
    position_priors: dict[tuple[str, ...], Vector] = field(default_factory=dict)


class Candidates(ABC):
    texts: list[str]
    cheap: Signals

    def __init__(self, question: Question, context: SignalContext) -> None:
        self.question, self.group, self._context = question, group_of(question), context

    @abstractmethod
    def passes(self, model: Model) -> list[Pass]:
        """The passes that this engine can make for one reading of their prompt."""

    @abstractmethod
    def ask(self, reading: Pass, model: Model) -> Signals: ...


class OptionCandidates(Candidates):
    def __init__(self, question: Question, context: SignalContext) -> None:
        super().__init__(question, context)
        self.texts = [option.text for option in question.options]
        self.cheap = cheap_signals(
            question, self.group, context.encoders, context.prompts.templates
        )

    def passes(self, model: Model) -> list[Pass]:
        scoring = model.capabilities.scoring
        possible = {
            Pass.LABEL: True,
            Pass.QUIZ: model.capabilities.continues_text and scoring is not Scoring.NONE,
            Pass.TEXT: scoring is Scoring.PACKED
            and self.group not in (QuestionGroup.SCALE, QuestionGroup.RELATION),
        }
        return [reading for reading in Pass if possible[reading]]

    def ask(self, reading: Pass, model: Model) -> Signals:
        if reading is not Pass.TEXT:
            return {
                reading + name: values
                for name, values in self._label_signals(reading, model).items()
            }
        return (
            self._verdict_signals(model)
            if self.group is QuestionGroup.SENTIMENT
            else self._text_signals(model)
        )

    def _label_signals(self, form: Pass, model: Model) -> Signals:
        prompts, priors = self._context.prompts, self._context.position_priors
        kept = self._shortlist(MOST_LABELS)
        question = replace(self.question, options=tuple(self.question.options[at] for at in kept))
        labels = labels_of(question)
        logprobs = np.maximum(
            label_logprobs(model, prompts.label(question, form), labels), _LABEL_FLOOR
        )
        if question.is_rating:
            return {"": logprobs, "_leaning": leaning(softmax(logprobs))}
        places = np.eye(len(kept))
        signals = {"": logprobs, "_first": places[0], "_second": places[1], "_last": places[-1]}
        if model.capabilities.scores_any_text:
            if (form, *labels) not in priors:
                empty = prompts.empty_label(question.labels, form)
                priors[form, *labels] = np.maximum(
                    label_logprobs(model, empty, labels), _LABEL_FLOOR
                )
            signals["_position"] = priors[form, *labels]
        return spread(signals, kept, len(self.texts))

    def _text_signals(self, model: Model) -> Signals:
        kept = self._shortlist(_SHORTLIST)
        texts = [_as_continuation(self.texts[at]) for at in kept]
        (asked, unasked), tokens = likelihoods(
            model, self._context.prompts.cloze(self.question), texts
        )
        gain = asked - unasked
        signals = {
            "text_gain": gain,
            "text_gain_a_token": gain / np.sqrt(tokens),
            "text_a_token": asked / tokens,
        }
        return about_content(spread(signals, kept, len(self.texts)), self.question)

    def _verdict_signals(self, model: Model) -> Signals:
        prompts = self._context.prompts
        verdicts = [f" {word}" for word in prompts.templates.lines("shop/rating_words", 5)]
        logprobs = log_softmax(likelihoods(model, [prompts.verdict(self.question)], verdicts)[0][0])
        return {"text": logprobs, "text_leaning": leaning(softmax(logprobs))}

    def _shortlist(self, most: int) -> list[int]:
        similarity = [
            self.cheap[name]
            for name in ("cosine", "cosine_asked", "cosine_best_piece")
            if name in self.cheap
        ]
        scores = (
            np.sum(similarity, axis=0)
            if similarity
            else self.cheap.get("spelling", np.zeros(len(self.texts)))
        )
        return sorted(best_first(scores)[:most])


class SpanCandidates(Candidates):
    def __init__(self, question: Question, context: SignalContext) -> None:
        super().__init__(question, context)
        self._target = question.target.replace("_", " ").lower()
        self._encoder = context.encoders.for_texts([question.source]) if context.encoders else None
        is_entity = question.kind is Kind.ENTITIES
        sentences = {question.source: 0.0} if is_entity else self._likeliest_sentences()
        self._source = "\n".join(sentences)
        self.spans: list[Span] = spans_of(
            self._source, _ENTITY_WORDS if is_entity else _KEYPHRASE_WORDS, 48
        )
        self.texts = [span.text for span in self.spans]
        self.cheap = self._cheap_signals(sentences) if self.spans else {}

    def passes(self, model: Model) -> list[Pass]:
        return [Pass.TEXT] if self._target and model.capabilities.scoring is Scoring.PACKED else []

    def ask(self, reading: Pass, model: Model) -> Signals:
        prompt = self._context.prompts.span(self.question, self._source.replace("\n", " "))
        [logprobs], tokens = likelihoods(model, [prompt], [f" {text}\n" for text in self.texts])
        return {"text": np.maximum(log_softmax(logprobs), -20.0), "text_a_token": logprobs / tokens}

    def _likeliest_sentences(self) -> dict[str, float]:
        """The sentences nearest to the aspect, in their own order, with how near each is."""
        sentences = list(dict.fromkeys(sentences_of(self.question.source)))
        shared = np.array([share_of(stems_of(self._target), stems_of(text)) for text in sentences])
        considered = sorted(best_first(shared)[:_MOST_SENTENCES])
        sentences, nearness = [sentences[at] for at in considered], 0.2 * shared[considered]
        if self._encoder and sentences:
            nearness += self._encoder.cosines([self._target], sentences)[0]
        return {
            sentences[at]: nearness[at] for at in sorted(best_first(nearness)[:_SENTENCES_KEPT])
        }

    def _cheap_signals(self, sentences: dict[str, float]) -> Signals:
        wanted = stems_of(self._target)
        is_brand = bool(wanted & {"brand", "manufa", "maker"})
        rows = []
        for span in self.spans:
            words = words_of(span.text) or [""]
            rows.append(
                {
                    "one_word": span.words == 1,
                    "two_words": span.words == 2,
                    "words": span.words,
                    "opens_phrase": span.opens_phrase,
                    "closes_phrase": span.closes_phrase,
                    "opens_with_function_word": words[0] in FUNCTION_WORDS,
                    "closes_with_function_word": words[-1] in FUNCTION_WORDS,
                    "names_target": share_of(wanted, stems_of(span.text)),
                    "brand_at_start": is_brand and span.first == 0,
                    "sentence": max(near for text, near in sentences.items() if span.text in text),
                }
            )
        signals = {name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]}
        if self._encoder:
            signals["cosine"] = self._encoder.cosines([self._target], self.texts)[0]
        return signals


def has_candidates(question: Question) -> bool:
    return bool(question.options) or question.form in (Kind.ENTITIES, Writing.EXTRACTION)


def candidates_for(question: Question, context: SignalContext) -> Candidates:
    return (OptionCandidates if question.options else SpanCandidates)(question, context)


def _as_continuation(option: str) -> str:
    """A long option is judged by its opening, which is where a title says what it is."""
    text = clean(option[: 4 * _OPTION_CHARACTERS])
    opening = " ".join(text.split()[:_OPTION_WORDS])[
        : _OPTION_CHARACTERS if text.isascii() else _OPTION_CHARACTERS // 2
    ]
    return f" {opening}\n" if opening == text else f" {opening.rstrip()}"
