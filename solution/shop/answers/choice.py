"""One option of several: the model's label. Arithmetic and second opinions add evidence, and similarity settles near ties."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from solution.engine.contract import EngineTimeoutError
from solution.methods.encoder import Vector
from solution.methods.fusion import Signals, fuse
from solution.methods.model import PARTIAL, Model
from solution.methods.pace import seconds_for
from solution.methods.pick import (
    GENERATED,
    best_first,
    label_logprobs,
    scores_after_any_text,
    softmax,
)
from solution.runs.family import Answer
from solution.shop.answers import weights
from solution.shop.answers.context import ShopContext
from solution.shop.answers.outputs import marks_of_picks, write_picks
from solution.shop.answers.reversal import with_options_reversed
from solution.shop.answers.second_opinion import second_opinion
from solution.shop.arithmetic import rules
from solution.shop.arithmetic.evaluating import value_of
from solution.shop.question import Question
from solution.shop.similarity import similarity_signals

_EXPRESSION_TOKENS = 32
_REASONING_TOKENS, _USUAL_REASONING_TOKENS = 72, 48
_OPINIONS = ("label", "reversed", "reasoned")
# By the signal that each leaves.
_STEPS = {"label": "label", "working": "working", "reversed": "reversed", "reasoned": "reasoning"}


def answer_choice(question: Question, context: ShopContext, model: Model) -> Iterator[Answer]:
    is_arithmetic = rules.may_be_arithmetic(question)
    signals = rules.rule_signal(question)
    if not (is_arithmetic or question.is_rating):
        signals |= similarity_signals(question, context.encoders)
    yield _answer(question, signals)

    started = time.monotonic()
    labels = [option.shown_label for option in question.options]
    signals["label"] = label_logprobs(model, context.prompts.label(question), labels)
    label_seconds, written = time.monotonic() - started, {}
    yield _answer(question, signals)

    if is_arithmetic and model.deadline.left > 1.5 * label_seconds and not model.hurried:
        written["working"], signals["working"] = _calculate(question, context, model)
        yield _answer(question, signals, **written)

    if GENERATED in model.marks:  # a label read from text has no probability to be unsure by
        return
    if _lead(question, signals) < weights.SURE_LEAD and (turned := with_options_reversed(question)):
        ask = partial(label_logprobs, prompt=context.prompts.label(turned), labels=labels[::-1])
        if (opinion := second_opinion(model, label_seconds, ask)) is None:
            return
        signals["reversed"] = opinion
        yield _answer(question, signals, **written)

    can_reason = context.reasons and scores_after_any_text(model)
    if can_reason and _lead(question, signals) < weights.CLOSE_LEAD:
        seconds = seconds_for(model, context.prompts.reasoning(question), _USUAL_REASONING_TOKENS)
        if reasoned := second_opinion(model, seconds, partial(_reason, question, context)):
            written["reasoning"], signals["reasoned"] = reasoned
            yield _answer(question, signals, **written)


def _reason(question: Question, context: ShopContext, model: Model) -> tuple[str, Vector]:
    prompt = context.prompts.reasoning(question)
    reasoning = model.generate(prompt, _REASONING_TOKENS, stop=("\n", "Answer:")).strip()
    if PARTIAL in model.marks:
        raise EngineTimeoutError("the reasoning was cut short")
    labels = [option.shown_label for option in question.options]
    return reasoning, label_logprobs(model, context.prompts.reasoning(question, reasoning), labels)


def _calculate(question: Question, context: ShopContext, model: Model) -> tuple[str, Vector]:
    prompt = context.prompts.expression(question, rules.unit_of_options(question))
    expression = model.generate(prompt, _EXPRESSION_TOKENS, stop=("=", "\n")).strip()
    # A bare number may be an option's label, and is no expression.
    return expression, rules.option_signal(
        question, None if expression.isdigit() else value_of(expression)
    )


def _scores(question: Question, signals: Signals) -> Vector:
    """Opinions are averaged, so that a near tie is as wide after three as after one."""
    given = [name for name in _OPINIONS if name in signals]
    shares = {name: 1 / len(given) for name in given}
    return fuse(signals, {**weights.ARITHMETIC, **shares}, len(question.options))


def _lead(question: Question, signals: Signals) -> float:
    """Of the best option over the next."""
    scores = np.sort(_scores(question, signals))
    return float(scores[-1] - scores[-2]) if len(scores) > 1 else np.inf


def _answer(question: Question, signals: Signals, **more: str) -> Answer:
    scores = _scores(question, signals)
    similarity = fuse(signals, weights.CHOICE, len(question.options))
    is_tied = scores >= scores.max() - weights.NEAR_TIE
    scores += np.where(is_tied, similarity - similarity[is_tied].min(), 0.0)
    order = best_first(scores)
    shown = (*weights.CHOICE, *weights.ARITHMETIC, *_OPINIONS)
    used = {name: signals[name] for name in shown if name in signals}
    details = {
        "method": "+".join(step for name, step in _STEPS.items() if name in signals) or "evidence",
        "confidence": round(float(softmax(scores / weights.TEMPERATURE).max()), 3),
        "signals": {n: v.round(3).tolist() for n, v in (used | {"fused": scores}).items()},
        **more,
    }
    return Answer(write_picks(question, order), details, marks_of_picks(question, order))
