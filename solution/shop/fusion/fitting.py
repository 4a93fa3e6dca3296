"""Fitting a recipe for each group from labelled questions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from solution.methods.encoder import Vector
from solution.methods.fusion import Observation, Weights, fit_weights, fuse
from solution.methods.model import Model
from solution.methods.pick import best_first, log_softmax
from solution.shop.evaluation.metrics import sample_score
from solution.shop.examples import Example
from solution.shop.fusion.calibration import Recipe, Stage
from solution.shop.fusion.candidates import Candidates, SignalContext, candidates_for
from solution.shop.fusion.picking import confidence
from solution.shop.fusion.question_groups import CONTENT_GROUPS, Pass, QuestionGroup
from solution.shop.question import Kind

FEWEST_ROWS = 10
_FOLDS = 5
_PULL = 4.0
_PULL_TO_POOL = 10.0
# A pass costs about as much as all else together, so it has to cut the log loss by this much.
_WORTH_A_PASS = 0.02
_AFFORDABLE_LOSS = 0.005
_CONFIDENCES = (0.8, 0.85, 0.9, 0.95, 0.98)
_COMBINATIONS = (
    (),
    (Pass.LABEL,),
    (Pass.QUIZ,),
    (Pass.TEXT,),
    (Pass.LABEL, Pass.TEXT),
    (Pass.QUIZ, Pass.TEXT),
)


@dataclass(frozen=True, slots=True)
class FittingRow:
    group: QuestionGroup
    kind: Kind
    seen: Observation


@dataclass(frozen=True, slots=True)
class Trial:
    """A combination of passes, fitted on all rows and scored on held-out ones."""

    stage: Stage
    held_out: list[Vector]
    loss: float
    earned: Vector


def observe(
    example: Example, context: SignalContext, model: Model, passes: Sequence[Pass]
) -> FittingRow | None:
    """All the signals for one question, or None if there is nothing to learn from it."""
    candidates = candidates_for(example.question, context)
    gains = _gains(example, candidates)
    # Spans that this engine cannot score are copied by the model, and need no recipe.
    is_copied = not example.question.options and not set(candidates.passes(model)) & set(passes)
    if is_copied or not gains.any():
        return None
    signals = dict(candidates.cheap)
    for reading in candidates.passes(model):
        if reading in passes:
            signals |= candidates.ask(reading, model)
    return FittingRow(candidates.group, example.question.kind, Observation(signals, gains))


def fit_recipes(rows: Sequence[FittingRow]) -> dict[QuestionGroup, tuple[Recipe, list[Trial]]]:
    """For each group with enough rows: its recipe, and the trials behind it, the best first."""
    fitted = {}
    for group in QuestionGroup:
        own = [row for row in rows if row.group is group]
        if len(own) < FEWEST_ROWS:
            continue
        kin = CONTENT_GROUPS if group in CONTENT_GROUPS else ()
        pool = [row for row in rows if row.group in kin and row.group is not group]
        names = _names(own)
        cheap, *others = (
            _try(passes, own, pool)
            for passes in _COMBINATIONS
            if all(any(name.startswith(reading) for name in names) for reading in passes)
        )
        trials = sorted(
            [cheap, *others], key=lambda t: t.loss + _WORTH_A_PASS * len(t.stage.passes)
        )
        stages = [trial.stage for trial in trials[: [t is cheap for t in trials].index(True) + 1]]
        # If the model helps at all, an engine that lacks these passes is better off with the default.
        stages = stages[:-1] if len(stages) > 1 and group not in CONTENT_GROUPS else stages
        recipe = Recipe(
            cheap=cheap.stage.weights, sure_at=_sure_at(own, cheap, trials[0]), stages=stages
        )
        fitted[group] = recipe, trials
    return fitted


def _gains(example: Example, candidates: Candidates) -> Vector:
    """What each candidate would earn as the answer."""
    kind, reference = example.question.kind, example.reference
    if kind is Kind.RANKING:
        return np.asarray(np.exp2(np.maximum(reference, 0.0)) - 1)
    if example.question.options:
        return np.isin(example.question.labels, reference).astype(float)
    if kind is Kind.ENTITIES:
        entities = {entity.lower() for entity in reference}
        return np.array([text.lower() in entities for text in candidates.texts], dtype=float)
    return np.array([sample_score("rougel", text, reference) for text in candidates.texts])


def _names(rows: Iterable[FittingRow]) -> list[str]:
    return sorted({name for row in rows for name in row.seen.signals})


def _try(passes: Sequence[Pass], own: Sequence[FittingRow], pool: Sequence[FittingRow]) -> Trial:
    unused = tuple(reading for reading in Pass if reading not in passes)
    names = [name for name in _names([*own, *pool]) if not name.startswith(unused)]
    pooled = _fit(pool, names, {}, _PULL)
    pull = _PULL_TO_POOL if len(pool) >= FEWEST_ROWS else _PULL
    folds = [
        _fit([row for at, row in enumerate(own) if at % _FOLDS != fold], names, pooled, pull)
        for fold in range(_FOLDS)
    ]
    held_out = [
        fuse(row.seen.signals, folds[at % _FOLDS], len(row.seen.gains))
        for at, row in enumerate(own)
    ]
    pairs = list(zip(own, held_out, strict=True))
    loss = np.mean([-_targets(row) @ log_softmax(scores) for row, scores in pairs])
    earned = np.array([_earned(row, scores) for row, scores in pairs])
    stage = Stage(passes=list(passes), weights=dict(_fit(own, names, pooled, pull)))
    return Trial(stage, held_out, float(loss), earned)


def _fit(rows: Sequence[FittingRow], names: Sequence[str], prior: Weights, pull: float) -> Weights:
    observations = [Observation(row.seen.signals, _targets(row)) for row in rows]
    return fit_weights(observations, names, prior, pull) if rows and names else {}


def _targets(row: FittingRow) -> Vector:
    # Many spans overlap a keyphrase a little, and together they would outweigh the right one.
    gains = row.seen.gains**4 if row.group is QuestionGroup.KEYPHRASE else row.seen.gains
    return np.asarray(gains / gains.sum())


def _earned(row: FittingRow, scores: Vector) -> float:
    gains = row.seen.gains
    if row.kind in (Kind.RETRIEVAL, Kind.RANKING):
        return float(gains[best_first(scores)[:3]].sum() / np.sort(gains)[-3:].sum())
    return float(gains[scores.argmax()])


def _sure_at(rows: Sequence[FittingRow], cheap: Trial, best: Trial) -> float | None:
    """The lowest confidence above which asking the model gained next to nothing."""
    sureness = np.array(
        [confidence(row.kind, s) for row, s in zip(rows, cheap.held_out, strict=True)]
    )
    for level in _CONFIDENCES:
        sure = sureness >= level
        if sure.sum() >= FEWEST_ROWS and (best.earned - cheap.earned)[
            sure
        ].sum() <= _AFFORDABLE_LOSS * len(rows):
            return level
    return None
