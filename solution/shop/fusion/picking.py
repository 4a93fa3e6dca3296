"""Answers by fused picking, among a question's options or among the spans of its text."""

from collections.abc import Iterator

import numpy as np

from solution.methods.encoder import Vector
from solution.methods.fusion import Signals, Weights, fuse
from solution.methods.model import Model
from solution.methods.pick import best_first, softmax
from solution.runs.family import Answer
from solution.shop.answers.outputs import marks_of_picks, write_entities, write_picks, write_text
from solution.shop.fusion.calibration import Calibration, Recipe, Stage
from solution.shop.fusion.candidates import (
    Candidates,
    SignalContext,
    SpanCandidates,
    candidates_for,
    has_candidates,
)
from solution.shop.fusion.question_groups import group_of
from solution.shop.question import Kind, Question

_SURE_WHEN_HURRIED = 0.5
_SUM_WEIGHT = 6.0  # where the calibration has none: small models cannot multiply
_SPANS_WEIGHED = 20
_SPANS_RECORDED = 5
_SECOND_ENTITY_SHARE = 0.8


def confidence(kind: Kind, scores: Vector) -> float:
    """The probability of what is answered: the best candidate, or for retrieval the best three."""
    return float(np.sort(softmax(scores))[-(3 if kind is Kind.RETRIEVAL else 1) :].sum())


class Fusion:
    """Answers the questions that a calibration has a recipe for."""

    def __init__(self, calibration: Calibration, context: SignalContext) -> None:
        self._recipes, self._context = calibration.recipes, context

    def answers(self, question: Question, model: Model) -> Iterator[Answer] | None:
        """None where it has no recipe that this engine can follow."""
        recipe = self._recipes.get(group_of(question)) if has_candidates(question) else None
        if recipe is None:
            return None
        candidates = candidates_for(question, self._context)
        possible = set(candidates.passes(model))
        for stage in recipe.stages if candidates.texts else ():
            # An engine that cannot score spans fits them a stage with no pass, but can copy them.
            if possible.issuperset(stage.passes) and (stage.passes or question.options):
                return _pick(candidates, recipe, stage, model)
        return None


def _pick(candidates: Candidates, recipe: Recipe, stage: Stage, model: Model) -> Iterator[Answer]:
    """The cheap answer, then the model's unless the cheap one is sure enough."""
    cheap = _answer(candidates, candidates.cheap, recipe.cheap, "similarity")
    yield cheap
    sure_at = _SURE_WHEN_HURRIED if model.hurried else recipe.sure_at
    if not stage.passes or (sure_at and cheap.details["confidence"] >= sure_at):
        return
    signals = dict(candidates.cheap)
    for reading in stage.passes:
        signals |= candidates.ask(reading, model)
    yield _answer(candidates, signals, stage.weights, "+".join(stage.passes))


def _answer(candidates: Candidates, signals: Signals, weights: Weights, method: str) -> Answer:
    question, weights = candidates.question, {"sum": _SUM_WEIGHT, **weights}
    scores = fuse(signals, weights, len(candidates.texts))
    order = best_first(scores)
    details = {"method": method, "confidence": round(confidence(question.kind, scores), 3)}
    if isinstance(candidates, SpanCandidates):
        output, recorded = _span_output(candidates, scores), order[:_SPANS_RECORDED]
        details["spans"] = [candidates.texts[at] for at in recorded]
    else:
        output, recorded = write_picks(question, order), sorted(order)
    used = {name: signals[name] for name in weights if name in signals} | {"fused": scores}
    details["signals"] = {name: values[recorded].round(3).tolist() for name, values in used.items()}
    return Answer(output, details, marks_of_picks(question, order) if question.options else ())


def _span_output(candidates: SpanCandidates, scores: Vector) -> str:
    probabilities = softmax(scores)
    likely = [
        (candidates.spans[at], probabilities[at]) for at in best_first(scores)[:_SPANS_WEIGHED]
    ]
    if candidates.question.kind is Kind.ENTITIES:
        entities = [likely[0][0]]
        for span, probability in likely[1:3]:
            if probability >= _SECOND_ENTITY_SHARE * likely[0][1] > 0.25 and not any(
                map(span.shared_words, entities)
            ):
                entities.append(span)
        return write_entities([span.text for span in entities])
    # A keyphrase earns for overlap, so the best one is the span that the likely ones overlap most.
    overlaps = [
        sum(p * span.shared_words(other) / (span.words + other.words) for other, p in likely)
        for span, _ in likely
    ]
    return write_text(likely[int(np.argmax(overlaps))][0].text)
