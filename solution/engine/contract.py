"""What an engine does. Tasks know no back end, and engines know no task."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Protocol

OVERFLOW_CAUSE = (
    "its numbers probably overflow in float16, as some GPTQ checkpoints do: "
    "use its unquantised build, with --dtype float32 if that overflows too, or another model"
)


@dataclass(frozen=True, slots=True)
class Message:
    role: str  # system, user, assistant, or text for a part of a plain document
    content: str


@dataclass(frozen=True, slots=True)
class Prompt:
    """Engines may cache everything before the last message, so put what prompts share there."""

    messages: tuple[Message, ...]
    prefill: str = ""  # the start of the model's reply
    bodies: tuple[str, ...] = ()  # passages of the messages that may be shortened to fit

    @property
    def is_chat(self) -> bool:
        return self.messages[0].role != "text"

    def as_text(self) -> str:
        """The words of the prompt, without a chat template."""
        if not self.is_chat:
            return "".join(message.content for message in self.messages) + self.prefill
        return "\n\n".join(filter(None, [*(m.content for m in self.messages), self.prefill]))


@dataclass(frozen=True, slots=True)
class GenerateRequest:
    prompt: Prompt
    max_tokens: int
    stop: tuple[str, ...] = ()
    temperature: float = 0.0
    top_p: float = 1.0
    count: int = 1
    seed: int = 0
    choices: tuple[str, ...] = ()  # the text must be one of these, where `constrains` is true
    grammar: str = ""  # GBNF that the text must match, where `takes_grammars` is true


@dataclass(frozen=True, slots=True)
class Pace:
    """A batched forward pass takes `step_seconds`, and `token_seconds` more for each token in it."""

    step_seconds: float
    token_seconds: float


@dataclass(frozen=True, slots=True)
class Usage:
    """What a request took. Only an engine that has a `Pace` gives the last three."""

    prompt_tokens: int
    generated_tokens: int = 0
    computed_tokens: int = 0  # of both kinds, without those that were cached
    steps: int = 0
    pace: Pace | None = None  # as it was when the request ended


@dataclass(frozen=True, slots=True)
class Generation:
    texts: tuple[str, ...]  # `count` of them, without the prefill or the stop string
    shortened: bool = False
    timed_out: bool = False  # the deadline came first, and these are the texts so far
    usage: Usage | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class ScoreRequest:
    prompt: Prompt
    continuations: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Scores:
    logprobs: tuple[float, ...]  # for each continuation, summed over its tokens
    token_counts: tuple[int, ...]
    shortened: bool = False
    usage: Usage | None = field(default=None, compare=False)


class Scoring(Enum):
    """What `score` can do, and at what cost."""

    PACKED = "packed"  # any continuations, for one reading of the prompt
    REREAD = "reread"  # one-token labels for one reading; each longer continuation costs another
    LABELS = "labels"  # one-token labels only
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Capabilities:
    scoring: Scoring
    context_length: int
    concurrency: int = 1  # calls that may be in flight at once
    constrains: bool = False
    continues_text: bool = True  # takes plain documents and prefills as they are
    replicas: int = 1
    streams: bool = False  # it is a `StreamingEngine`
    about: Mapping[str, str] = field(default_factory=dict, compare=False)  # for the run's record
    takes_grammars: bool = False
    pace: Pace | None = field(default=None, compare=False)  # if it batches and times its own steps

    @property
    def scores_any_text(self) -> bool:
        return self.scoring in (Scoring.PACKED, Scoring.REREAD)


@dataclass(frozen=True, slots=True)
class EngineSpec:
    """All that a back end is built from. None means that the back end chooses."""

    backend: str
    model: str
    base_url: str | None = None
    adapter: Path | None = None
    dtype: str | None = None
    context_length: int | None = None
    tensor_parallel: int | None = None
    revision: str | None = None  # by the time a back end is built, `model` is its folder


@dataclass(frozen=True, slots=True)
class Deadline:
    """A moment on this machine's monotonic clock. Between machines, send `left` instead."""

    at: float

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.monotonic() + seconds)

    @property
    def left(self) -> float:
        return max(0.0, self.at - time.monotonic())

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self.at

    def with_margin(self) -> "Deadline":
        """A little sooner, so that a result has time to be handed back."""
        return Deadline(self.at - min(0.3, 0.08 * self.left))


class EngineError(Exception):
    """A call failed. A back end that raises anything else is taken as broken and restarted."""


class EngineTimeoutError(EngineError):
    """The deadline came before there was anything to return."""


class EngineLostError(EngineError):
    """The engine died during the call, so another replica or a restart may still answer it."""


class Engine(Protocol):
    """A back end is a class with these members, built from an `EngineSpec`."""

    @property
    def capabilities(self) -> Capabilities: ...

    def generate(
        self, requests: Sequence[GenerateRequest], deadline: Deadline
    ) -> list[Generation]: ...

    def score(self, requests: Sequence[ScoreRequest], deadline: Deadline) -> list[Scores]: ...


# Is given the text so far, from any thread. It returns at once, and False if it wants no more.
Listener = Callable[[str], bool]


class StreamingEngine(Engine, Protocol):
    def stream(
        self, request: GenerateRequest, deadline: Deadline, listener: Listener
    ) -> Generation:
        """`generate` for a request of one text, which the listener hears as it grows."""
        ...


class SupervisedEngine(Engine, Protocol):
    """An engine whose calls return by their deadline, whatever the back end does."""

    def wait_ready(self, timeout: float | None = None) -> bool:
        """Wait out a load or a restart. Raises ShoptalkError if the model cannot load."""
        ...

    def close(self) -> None: ...
