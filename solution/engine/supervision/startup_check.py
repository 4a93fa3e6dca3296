"""A question with a known answer, asked once after loading. It is also the warm-up."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from solution.engine.backends.server_spec import ServerSpec
from solution.engine.contract import (
    OVERFLOW_CAUSE,
    Deadline,
    Engine,
    EngineError,
    EngineSpec,
    EngineTimeoutError,
    GenerateRequest,
    Prompt,
    ScoreRequest,
    Scoring,
)
from solution.errors import ShoptalkError
from solution.notices import say_once
from solution.templates import Templates

_SECONDS = 300.0
_QUIET_SECONDS = 2.0
_LEAST_SERVER_SECONDS = 5.0


class OverflowingModelError(ShoptalkError):
    """The model computes NaN, which another kernel may cure."""


def counting_prompt(*, prefilled: bool = False, with_system: bool = False) -> Prompt:
    return Templates().prompt("shared/startup_check", prefilled=prefilled, with_system=with_system)


def seconds_to_answer(spec: EngineSpec) -> float:
    """A server gets two deadlines, since some load their model on the first request."""
    if isinstance(spec, ServerSpec):
        return max(_LEAST_SERVER_SECONDS, 2 * spec.deadline)
    return _SECONDS


@contextmanager
def announced_wait(spec: EngineSpec) -> Iterator[None]:
    """Say what is being waited for, if a server is slow."""
    message = (
        f"waiting for {_answerer(spec)} to answer its start-up questions, "
        f"for {seconds_to_answer(spec):.0f} s each at most"
    )
    timer = threading.Timer(_QUIET_SECONDS, say_once, [message])
    if isinstance(spec, ServerSpec):
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


def stalled(spec: EngineSpec, error: EngineTimeoutError) -> ShoptalkError:
    return ShoptalkError(
        f"gave up on {_answerer(spec)}, which had {seconds_to_answer(spec):.0f} s for a start-up "
        f"question ({error}); if it is loading its model, try again, or raise --deadline"
    )


def check_engine(engine: Engine, spec: EngineSpec) -> None:
    """Refuse a model that loads but computes nonsense, and name the likely cause."""
    try:
        with announced_wait(spec):
            fault = _find_fault(engine, spec.model, Deadline.after(seconds_to_answer(spec)))
    except EngineError as error:
        if isinstance(error, EngineTimeoutError) and isinstance(spec, ServerSpec):
            raise stalled(spec, error) from error
        fault = str(error)
    if fault:
        kind = OverflowingModelError if OVERFLOW_CAUSE in fault else ShoptalkError
        raise kind(f"{spec.model} failed its start-up check: {fault}")


def _answerer(spec: EngineSpec) -> str:
    # The rest of an address may hold a key.
    return f"the server at {urlsplit(spec.base_url or '').netloc.rpartition('@')[2]}"


def _find_fault(engine: Engine, model: str, deadline: Deadline) -> str | None:
    prompt = counting_prompt(prefilled=engine.capabilities.continues_text)
    [generation] = engine.generate([GenerateRequest(prompt, max_tokens=4)], deadline)
    text = generation.texts[0].strip()
    if text.startswith("!!"):
        return f"it writes only {text!r}; {OVERFLOW_CAUSE}"
    if not text:
        return (
            "it writes nothing. Gemma does that in float16: use --dtype float32 or another model. "
            "Behind a server, turn the model's reasoning off"
        )
    if engine.capabilities.scoring is not Scoring.NONE:
        [scores] = engine.score([ScoreRequest(prompt, ("5", "9"))], deadline)
        if any(map(math.isnan, scores.logprobs)):
            return f"its scores are {scores.logprobs}; {OVERFLOW_CAUSE}"
    if engine.capabilities.continues_text and "5" not in text and "five" not in text.lower():
        say_once(
            f"{model} continued 1, 2, 3, 4 with {text!r}: if it is not a very small model, "
            "its weights or its chat template are probably damaged"
        )
    return None
