"""A second opinion on a choice that the model is unsure of: its label after a line of reasoning."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from solution.engine.contract import EngineError
from solution.methods.encoder import Vector
from solution.methods.model import PARTIAL, Model
from solution.methods.pace import has_time_for, seconds_for
from solution.methods.pick import label_logprobs, scores_after_any_text
from solution.shop.answers import weights
from solution.shop.prompts import ShopPrompts
from solution.shop.question import Kind, Question

UNREASONED = "unreasoned"  # the model was unsure, and reasoning had no time or failed

_MOST_TOKENS, _USUAL_TOKENS = 72, 48
_GENERATING_SHARE = 0.85  # of the time left, so that the label can still be scored


def is_worth_reasoning(scores: Vector, model: Model) -> bool:
    if len(scores) < 2 or not scores_after_any_text(model):
        return False
    second, best = np.sort(scores)[-2:]
    return bool(best - second < weights.SURE_LEAD)


def cache_reasoning_prefix(prompts: ShopPrompts, model: Model) -> None:
    """On a laptop, the few-shot examples alone would take most of a sample's deadline."""
    if scores_after_any_text(model):
        with suppress(EngineError):  # the samples meet the same fault, and are marked
            label_logprobs(model, prompts.reasoning(Question("", Kind.CHOICE, ""), ""), ["0"])


def reasoned_label(
    question: Question, prompts: ShopPrompts, model: Model, prefill_seconds: float
) -> tuple[str, Vector] | None:
    """The reasoning and the labels' log-probabilities after it, or None if there is no time."""
    prompt = prompts.reasoning(question)
    seconds = prefill_seconds + seconds_for(model, prompt, _USUAL_TOKENS, is_cached=True)
    if model.hurried or not (model.has_slack and has_time_for(model, seconds)):
        return None
    # With marks of its own: a late second opinion leaves the first one whole.
    writer = replace(model.within(_GENERATING_SHARE * model.deadline.left), marks=set())
    labels = [option.shown_label for option in question.options]
    try:
        reasoning = writer.generate(prompt, _MOST_TOKENS, stop=("\n", "Answer:")).strip()
        if PARTIAL in writer.marks:
            return None
        return reasoning, label_logprobs(model, prompts.reasoning(question, reasoning), labels)
    except EngineError:
        return None
