"""The bodies of OpenAI's chat API."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, field_validator

from solution.engine.contract import Message
from solution.service.shapes import MAX_ITEMS, Compatible, Count, Outcome, only

_TOOL_ROLES = ("tool", "function")
_Stop = Annotated[str, Field(min_length=1, max_length=100)]
_Stops = Annotated[
    tuple[_Stop, ...],
    Field(max_length=4),
    BeforeValidator(
        lambda given: (
            [given] if given and isinstance(given, str) else () if given in (None, "") else given
        ),
        json_schema_input_type=str | list[_Stop] | None,
    ),
]
_NoPenalty = Annotated[float | None, only(0, why="penalties are not supported")]
_NoCall = Annotated[Any, only("auto", "none", why="the assistant never calls a tool")]
_NO_LOGPROBS = only(False, why="log-probabilities are not given")


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ChatMessage(BaseModel):
    """Open to other fields, since clients send earlier replies back as they got them."""

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[TextPart] | None = None

    @field_validator("content", mode="before")
    @classmethod
    def _text_only(cls, content: Any) -> Any:
        for part in content if isinstance(content, list) else ():
            if isinstance(part, dict) and part.get("type", "text") != "text":
                raise ValueError(
                    f"the model reads only text, so it cannot take a part of type {part['type']!a}"
                )
        return content

    @property
    def text(self) -> str:
        parts = self.content or ""
        return parts if isinstance(parts, str) else "\n".join(part.text for part in parts)


class StreamOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    include_usage: StrictBool | None = None
    include_obfuscation: Annotated[StrictBool | None, only(False, why="chunks are not padded")] = (
        None
    )


class ChatRequest(Compatible):
    messages: list[ChatMessage] = Field(min_length=1, max_length=MAX_ITEMS)
    stream: StrictBool | None = None
    stream_options: StreamOptions | None = None
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    stop: _Stops = ()
    temperature: float | None = Field(None, ge=0, le=2, strict=True)
    top_p: float | None = Field(None, ge=0, le=1, strict=True)
    seed: int | None = Field(None, strict=True)

    # Honoured only at the values that ask for nothing.
    n: Annotated[Count | None, only(1, why="a request gets one reply")] = None
    frequency_penalty: _NoPenalty = None
    presence_penalty: _NoPenalty = None
    logit_bias: Annotated[Any, only({}, why="biases are not supported")] = None
    logprobs: Annotated[Any, _NO_LOGPROBS] = None
    top_logprobs: Annotated[Any, _NO_LOGPROBS] = None
    response_format: Annotated[Any, only({"type": "text"}, why="replies are plain text")] = None
    modalities: Annotated[Any, only(["text"], why="replies are plain text")] = None
    store: Annotated[Any, only(False, why="no conversation is stored")] = None
    service_tier: Annotated[Any, only("auto", "default", why="there is one tier")] = None
    tool_choice: _NoCall = None
    function_call: _NoCall = None

    # A model is free to call none of the tools that it is offered, and labels change no answer.
    tools: list[Any] | None = None
    functions: list[Any] | None = None
    parallel_tool_calls: StrictBool | None = None
    metadata: dict[str, Any] | None = None
    safety_identifier: str | None = None
    prompt_cache_key: str | None = None

    @property
    def history(self) -> list[Message]:
        """Without another model's tool calls and their results."""
        return [
            Message(message.role, message.text)
            for message in self.messages
            if message.role not in _TOOL_ROLES and (message.text or message.role == "user")
        ]


class AssistantMessage(BaseModel):
    role: Literal["assistant"]
    content: str


class Choice(BaseModel):
    index: int
    message: AssistantMessage
    finish_reason: Literal["stop", "length"]


class CompletionUsage(BaseModel):
    """Over all of the turn's calls to the model."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class Card(BaseModel):
    model_config = ConfigDict(extra="allow")

    number: int | None = Field(description="Its number in the reply.")
    name: str
    price: str | None
    in_stock: bool | None
    link: str | None
    image: str | None


class ChatCompletion(Outcome):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[Choice]
    usage: CompletionUsage | None = Field(description="Null if the back end gives no counts.")
    products: list[dict[str, str]] = Field(
        description="The public columns of the products that it speaks of."
    )
    cards: list[Card] = Field(description="The same products, as a page shows them.")
