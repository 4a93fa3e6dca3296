"""The deadline to use when none is given: one in which the whole method runs at the engine's pace."""

import math
import secrets
import time
from typing import TypeVar

from solution.engine.contract import (
    Deadline,
    Engine,
    EngineError,
    EngineTimeoutError,
    GenerateRequest,
    Pace,
)
from solution.notices import log
from solution.settings import Cost, Settings
from solution.templates import Templates

Options = TypeVar("Options", bound=Settings)

# A sample shares its steps with its batch, and a long context is slower than the one that was timed.
_MARGIN = 3
_ROUNDED_TO, _LONGEST = 15, 1800  # seconds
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
    if not engine.capabilities.pace:  # a probe may have met a queue or a rate limit
        needed = min(needed, _LONGEST)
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
        # The faster of two, since a server's first call may load its model.
        token_seconds = min(seconds(_PROBE_NUMBERS, 1, 1) for _ in range(2)) / _PROBE_PREFILL
        return Pace(seconds(4, _PROBE_DECODE, cost.samples) / _PROBE_DECODE, token_seconds)
    except EngineTimeoutError:
        return Pace(_PROBE_SECONDS / _PROBE_DECODE, _PROBE_SECONDS / _PROBE_PREFILL)
    except EngineError as error:
        log.warning("the model's pace could not be measured: %s", error)
        return Pace(0.0, 0.0)
