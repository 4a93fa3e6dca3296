"""Fitting optional work to a sample's time, on an engine that times its own steps."""

from functools import partial

from solution.engine.contract import Prompt
from solution.methods.model import Model

FEWER_SAMPLES = "fewer_samples"

_BYTES_A_TOKEN = 3.5  # of English and of Chinese
_TOKENS_A_MESSAGE = 5
_USUAL_SHARE_OF_CAP = 0.8  # the longest of several samples
_SHARE_OF_TIME = 0.9


def seconds_for(
    model: Model, prompt: Prompt, max_tokens: int = 0, samples: int = 1, *, is_cached: bool = False
) -> float:
    """Zero where the engine does not say."""
    if (pace := model.meter.pace or model.capabilities.pace) is None:
        return 0.0
    tokens = len(prompt.as_text().encode(errors="replace")) / _BYTES_A_TOKEN
    prefill = (tokens + _TOKENS_A_MESSAGE * len(prompt.messages)) * pace.token_seconds
    step = pace.step_seconds + samples * pace.token_seconds
    return (0.0 if is_cached else prefill) + _USUAL_SHARE_OF_CAP * max_tokens * step


def has_time_for(model: Model, seconds: float) -> bool:
    return seconds <= _SHARE_OF_TIME * model.deadline.left


def samples_in_time(
    model: Model, prompt: Prompt, max_tokens: int, most: int, reserved: float = 0.0
) -> int:
    """At least one. `reserved` seconds are left for the work that follows."""

    def fitting(*, is_cached: bool) -> int:
        seconds = partial(seconds_for, model, prompt, max_tokens, is_cached=is_cached)
        counts = (n for n in range(most, 1, -1) if has_time_for(model, reserved + seconds(n)))
        return next(counts, 1)

    count = fitting(is_cached=False)
    if count < fitting(is_cached=True):
        # Only the prefill shows how much was in the KV cache, and sampling would pay for it anyway.
        model.generate(prompt, 1)
        count = fitting(is_cached=True)
    if count < most:
        model.marks.add(FEWER_SAMPLES)
    return count
