"""A question with a known answer, asked once after loading. It is also the warm-up."""

import math

from solution.engine.contract import (
    Deadline,
    Engine,
    EngineError,
    EngineSpec,
    GenerateRequest,
    Prompt,
    ScoreRequest,
    Scoring,
)
from solution.errors import ShoptalkError
from solution.notices import say_once
from solution.templates import Templates

_SECONDS = 300.0
_OVERFLOW = (
    "its numbers probably overflow in float16, as some GPTQ checkpoints do: "
    "use the AWQ build of the model, or if it is unquantised --dtype float32"
)


def counting_prompt(*, prefilled: bool = False) -> Prompt:
    return Templates().prompt("shared/startup_check", prefilled=prefilled)


def check_engine(engine: Engine, spec: EngineSpec) -> None:
    """Refuse a model that loads but computes nonsense, and name the likely cause."""
    try:
        fault = _find_fault(engine, spec.model)
    except EngineError as error:
        fault = str(error)
    if fault:
        raise ShoptalkError(f"{spec.model} failed its start-up check: {fault}")


def _find_fault(engine: Engine, model: str) -> str | None:
    deadline = Deadline.after(_SECONDS)
    prompt = counting_prompt(prefilled=engine.capabilities.continues_text)
    [generation] = engine.generate([GenerateRequest(prompt, max_tokens=4)], deadline)
    text = generation.texts[0].strip()
    if text.startswith("!!"):
        return f"it writes only {text!r}; {_OVERFLOW}"
    if not text:
        return (
            "it writes nothing. Gemma does that in float16: use --dtype float32 or another model. "
            "Behind a server, turn the model's reasoning off"
        )
    if engine.capabilities.scoring is not Scoring.NONE:
        [scores] = engine.score([ScoreRequest(prompt, ("5", "9"))], deadline)
        if any(map(math.isnan, scores.logprobs)):
            return f"its scores are {scores.logprobs}; {_OVERFLOW}"
    if engine.capabilities.continues_text and "5" not in text and "five" not in text.lower():
        say_once(
            f"{model} continued 1, 2, 3, 4 with {text!r}: if it is not a very small model, "
            "its weights or its chat template are probably damaged"
        )
    return None
