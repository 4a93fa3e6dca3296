"""A last opinion on a choice that is still close: the model's label after a line of reasoning."""

from dataclasses import replace

from solution.engine.contract import EngineError
from solution.methods.encoder import Vector
from solution.methods.model import PARTIAL, Model
from solution.methods.pace import has_room_for, seconds_for
from solution.methods.pick import label_logprobs
from solution.shop.prompts import ShopPrompts
from solution.shop.question import Question

_MOST_TOKENS, _USUAL_TOKENS = 72, 48
_GENERATING_SHARE = 0.85  # of the time left, so that the label can still be scored


def reasoned_label(
    question: Question, prompts: ShopPrompts, model: Model
) -> tuple[str, Vector] | None:
    """The reasoning and the labels' log-probabilities after it, or None if there is no time."""
    prompt = prompts.reasoning(question)
    if not has_room_for(model, seconds_for(model, prompt, _USUAL_TOKENS)):
        return None
    # With marks of its own: late reasoning leaves the earlier pick whole.
    writer = replace(model.within(_GENERATING_SHARE * model.deadline.left), marks=set())
    labels = [option.shown_label for option in question.options]
    try:
        reasoning = writer.generate(prompt, _MOST_TOKENS, stop=("\n", "Answer:")).strip()
        if PARTIAL in writer.marks:
            return None
        return reasoning, label_logprobs(model, prompts.reasoning(question, reasoning), labels)
    except EngineError:
        return None
