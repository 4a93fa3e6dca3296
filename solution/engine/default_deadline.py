"""The deadline to use when none is given: one in which the whole method runs at the engine's pace."""

import math
import secrets
import time
from typing import TypeVar

from solution.engine.contract import Deadline, Engine, EngineError, GenerateRequest, Pace
from solution.notices import log
from solution.settings import Cost, Settings
from solution.templates import Templates

Options = TypeVar("Options", bound=Settings)

# A sample shares its steps with its batch, and a long context is slower than the one that was timed.
_MARGIN = 3
_ROUNDED_TO = 15  # seconds
_PROBE_NUMBERS, _PROBE_PREFILL, _PROBE_DECODE = 40, 150, 12
_PROBE_SECONDS = 60.0


def with_default_deadline(settings: Options, engine: Engine) -> Options:
    """`engine` has loaded. The setting's own default is the least that is chosen."""
    if settings.has_fixed_deadline or "deadline" in settings.model_fields_set:
        return settings
    cost = settings.cost
    pace = engine.capabilities.pace or _timed(engine, cost)
    step = pace.step_seconds + cost.samples * pace.token_seconds
    needed = _MARGIN * (cost.prefill * pace.token_seconds + cost.decode * step)
    seconds = max(settings.deadline, float(math.ceil(needed / _ROUNDED_TO) * _ROUNDED_TO))
    log.info("the deadline is %g s, to suit the model's pace; --deadline sets another", seconds)
    return settings.model_copy(update={"deadline": seconds})


def _timed(engine: Engine, cost: Cost) -> Pace:
    """For an engine that does not time its own steps."""

    def seconds(numbers: int, max_tokens: int, count: int) -> float:
        # A server may still have the last run's prompt in its KV cache.
        nonce = secrets.randbelow(10**6)
        prompt = Templates().prompt("shared/pace_probe", nonce=nonce, numbers=numbers)
        request = GenerateRequest(prompt, max_tokens, temperature=0.5, count=count)
        started = time.monotonic()
        engine.generate([request], Deadline.after(_PROBE_SECONDS))
        return time.monotonic() - started

    try:
        token_seconds = seconds(_PROBE_NUMBERS, 1, 1) / _PROBE_PREFILL
        return Pace(seconds(4, _PROBE_DECODE, cost.samples) / _PROBE_DECODE, token_seconds)
    except EngineError as error:
        log.warning("the model's pace could not be measured: %s", error)
        return Pace(0.0, 0.0)
