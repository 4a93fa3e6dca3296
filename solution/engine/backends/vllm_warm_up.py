"""Each shape of request once, before any sample's clock starts.

Triton compiles a kernel when it first meets a shape, which takes seconds, and in eager mode vLLM
does none of that ahead.
"""

from collections.abc import Iterable
from contextlib import suppress

from solution.engine.contract import Deadline, Engine, EngineError, GenerateRequest, ScoreRequest
from solution.engine.supervision.startup_check import counting_prompt

_SECONDS = 300.0
_TOKENS = 3


def warm_up(engine: Engine, batch_sizes: Iterable[int]) -> None:
    deadline, prompt = Deadline.after(_SECONDS), counting_prompt(prefilled=True)
    for size in batch_sizes:
        sampled = GenerateRequest(prompt, _TOKENS, temperature=0.7, top_p=0.9, count=size)
        engine.generate([sampled], deadline)
    with suppress(EngineError):  # a run can do without constraints, which some tokenizers rule out
        engine.generate([GenerateRequest(prompt, _TOKENS, choices=("5", "9"))], deadline)
    # Labels and longer continuations are read by different kernels.
    for continuations in (tuple("0123456789"), ("5, 6, 7, 8",)):
        engine.score([ScoreRequest(prompt, continuations)], deadline)
