"""One option of several: the model's label. Sums add evidence, and likeness settles near ties."""

import time
from collections.abc import Iterator

import numpy as np

from solution.methods.encoder import Vector
from solution.methods.fusion import Signals, fuse
from solution.methods.model import Model
from solution.methods.pick import best_first, label_logprobs, softmax
from solution.runs.family import Answer
from solution.shop.answers import weights
from solution.shop.answers.aids import Aids
from solution.shop.answers.outputs import marks_of_picks, write_picks
from solution.shop.arithmetic import sums
from solution.shop.arithmetic.working import value_of
from solution.shop.likeness import likeness_signals
from solution.shop.question import Question

_WORKING_TOKENS = 32
_WEIGHTS = {**weights.ARITHMETIC, "label": 1.0}


def answer_choice(question: Question, aids: Aids, model: Model) -> Iterator[Answer]:
    is_sum = sums.may_be_a_sum(question)
    signals = sums.sum_signal(question)
    if not (is_sum or question.is_rating):
        signals |= likeness_signals(question, aids.encoders)
    yield _answer(question, signals, "evidence")

    started = time.monotonic()
    labels = [option.shown_label for option in question.options]
    signals["label"] = label_logprobs(model, aids.prompts.label(question), labels)
    yield _answer(question, signals, "label")

    has_time = model.deadline.left > 1.5 * (time.monotonic() - started)
    if is_sum and has_time and not model.hurried:
        working, signals["working"] = _work_out(question, aids, model)
        yield _answer(question, signals, "label+working", working=working)


def _work_out(question: Question, aids: Aids, model: Model) -> tuple[str, Vector]:
    prompt = aids.prompts.working(question, sums.unit_of_options(question))
    working = model.write(prompt, _WORKING_TOKENS, stop=("=", "\n")).strip()
    # A bare number may be an option's label, and shows no working.
    return working, sums.option_signal(question, None if working.isdigit() else value_of(working))


def _answer(question: Question, signals: Signals, method: str, **more: str) -> Answer:
    scores = fuse(signals, _WEIGHTS, len(question.options))
    likeness = fuse(signals, weights.CHOICE, len(question.options))
    is_tied = scores >= scores.max() - weights.NEAR_TIE
    scores += np.where(is_tied, likeness - likeness[is_tied].min(), 0.0)
    order = best_first(scores)
    used = {name: signals[name] for name in (*weights.CHOICE, *_WEIGHTS) if name in signals}
    details = {
        "method": method,
        "confidence": round(float(softmax(scores).max()), 3),
        "signals": {n: v.round(3).tolist() for n, v in (used | {"fused": scores}).items()},
        **more,
    }
    return Answer(write_picks(question, order), details, marks_of_picks(question, order))
