"""The language model as one sample sees it: one clock, one seed, and a record of what befell it."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, cast

from solution.engine.contract import (
    OVERFLOW_CAUSE,
    Capabilities,
    Deadline,
    Engine,
    EngineError,
    EngineLostError,
    EngineTimeoutError,
    GenerateRequest,
    Generation,
    Listener,
    Prompt,
    ScoreRequest,
    Scores,
    StreamingEngine,
)
from solution.engine.prompting.tokenising import cut_at_stop
from solution.methods.exchanges import Exchanges
from solution.methods.meter import Meter

SHORTENED = "shortened"
PARTIAL = "partial"
SHORTLISTED = "shortlisted"  # only the likelier candidates were weighed in full

# Is given each new piece of a reply, from any thread. It returns False once nobody is listening.
StreamCallback = Callable[[str], bool]


@dataclass(frozen=True)
class Model:
    engine: Engine
    deadline: Deadline
    seed: int = 0
    hurried: bool = False  # the run's budget is short, so optional work should be skipped
    has_slack: bool = True  # the budget could pay for more than the usual work
    marks: set[str] = field(default_factory=set)
    exchanges: Exchanges = field(default_factory=Exchanges)
    on_text: StreamCallback = lambda _: True
    meter: Meter = field(default_factory=Meter)
    losses: list[str] = field(default_factory=list)  # why the engine died under this sample
    part_seconds: float = math.inf  # for each part of a sample that has several deadlines

    @property
    def capabilities(self) -> Capabilities:
        return self.engine.capabilities

    def within(self, seconds: float) -> "Model":
        """The same model on a shorter clock, for one part of a sample."""
        return replace(self, deadline=Deadline.after(min(seconds, self.deadline.left)))

    def score(self, requests: Sequence[ScoreRequest]) -> list[Scores]:
        with self._unless_lost():
            results = self.engine.score(requests, self.deadline)
        self.meter.add_call(scores.usage for scores in results)
        if any(math.isnan(value) for scores in results for value in scores.logprobs):
            raise EngineError(f"the model's scores are NaN; {OVERFLOW_CAUSE}")
        self.exchanges.add_scores(requests, results)
        if any(scores.shortened for scores in results):
            self.marks.add(SHORTENED)
        return results

    def sample(self, prompt: Prompt, max_tokens: int, **options: Any) -> tuple[str, ...]:
        """The texts for one prompt. `options` are the other fields of `GenerateRequest`.

        Not every engine takes a `grammar`, so the caller checks the text as well.
        """
        return self._generate(prompt, max_tokens, None, options).texts

    def generate(self, prompt: Prompt, max_tokens: int, **options: Any) -> str:
        return self.sample(prompt, max_tokens, **options)[0]

    def stream(self, prompt: Prompt, max_tokens: int, listener: Listener, **options: Any) -> str:
        """`generate`, heard as it grows if the engine can do that. What is heard is never taken back."""
        stops = options.get("stop", ())
        unsure = max(map(len, stops), default=1) - 1

        def hear_what_is_sure(text: str) -> bool:
            # The end may be the start of a stop string, or some of a character's bytes.
            return listener(cut_at_stop(text, stops)[: max(0, len(text) - unsure)].rstrip("\ufffd"))

        heard = hear_what_is_sure if self.capabilities.streams else None
        return self._generate(prompt, max_tokens, heard, options).texts[0].rstrip("\ufffd")

    def _generate(
        self, prompt: Prompt, max_tokens: int, listener: Listener | None, options: dict[str, Any]
    ) -> Generation:
        # Seeded by the prompt, so that a text does not depend on the sample's place in a run.
        seed = zlib.crc32(f"{self.seed} {prompt.as_text()}".encode(errors="replace")) >> 1
        request = GenerateRequest(prompt, max_tokens, seed=seed, **options)
        if not self.capabilities.takes_grammars:
            request = replace(request, grammar="")
        engine = cast(StreamingEngine, self.engine)
        with self._unless_lost(), self.meter.generating(max_tokens):
            if listener:
                generation = engine.stream(request, self.deadline, listener)
            else:
                [generation] = engine.generate([request], self.deadline)
        self.meter.add_call([generation.usage])
        if generation.timed_out and not any(generation.texts):
            raise EngineTimeoutError("the model wrote nothing by the deadline")
        self.exchanges.add_generation(request, generation)
        if generation.shortened:
            self.marks.add(SHORTENED)
        if generation.timed_out:
            self.marks.add(PARTIAL)
        return generation

    @contextmanager
    def _unless_lost(self) -> Iterator[None]:
        """A lost call has had its second try, and the sample's other prompts hold the same text."""
        if self.losses:
            raise EngineLostError(self.losses[0])
        try:
            yield
        except EngineLostError as error:
            self.losses.append(str(error))
            raise
