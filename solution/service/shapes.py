"""The bodies of requests and replies."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StrictBool

from solution.catalog.fields import MOST_FIELDS, WantedField
from solution.runs.family import Status

MOST_ITEMS = 1000

Words = Annotated[str, Field(pattern=r"\S")]
Texts = Annotated[list[str], Field(min_length=1, max_length=MOST_ITEMS)]
Count = Annotated[int, Field(ge=1, strict=True)]


class _Closed(BaseModel):
    """A misspelt field is refused. Other makers' shapes are open, since their clients send more."""

    model_config = ConfigDict(extra="forbid")


class AskRequest(_Closed):
    questions: list[Words] = Field(min_length=1, max_length=MOST_ITEMS)
    is_multiple_choice: StrictBool | None = None


class ExtractRequest(_Closed):
    texts: Texts
    fields: list[Words | WantedField] = Field(min_length=1, max_length=MOST_FIELDS)


class TranslateRequest(_Closed):
    texts: Texts
    to: Words = Field(max_length=60, description="A language's name or code.")


class AnswerRequest(_Closed):
    question: Words
    texts: Texts = Field(description="Each is answered from on its own.")


class Document(BaseModel):
    text: str


class RerankRequest(BaseModel):
    query: Words
    documents: list[str | Document] = Field(min_length=1, max_length=MOST_ITEMS)
    top_n: int | None = Field(None, ge=0, strict=True, description="0 is all, as in vLLM.")


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[TextPart]

    @property
    def text(self) -> str:
        parts = self.content
        return parts if isinstance(parts, str) else "\n".join(part.text for part in parts)


class ChatRequest(BaseModel):
    messages: list[ChatMessage] = Field(min_length=1, max_length=MOST_ITEMS)
    stream: StrictBool | None = None
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    temperature: float | None = Field(None, ge=0, le=2, strict=True)
    n: Annotated[Count, Field(le=1)] | None = None


class Outcome(BaseModel):
    status: Status
    marks: list[str]


class AskResult(Outcome):
    output: str


class ExtractResult(Outcome):
    values: dict[str, str | None]


class RerankResult(Outcome):
    index: int
    relevance_score: float
    document: Document


class TranslateResult(Outcome):
    translation: str


class AnswerResult(Outcome):
    answer: str | None
    evidence: str | None


Result = TypeVar("Result", bound=Outcome)


class Results(BaseModel, Generic[Result]):
    results: list[Result]


class Choice(BaseModel):
    index: int = 0
    message: ChatMessage
    finish_reason: Literal["stop", "length"]


class ChatCompletion(Outcome):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[Choice]
    products: list[dict[str, str]] = Field(description="The catalogue's rows that it speaks of.")


class Problem(BaseModel):
    message: str
    type: str
    param: str | None


class Refusal(BaseModel):
    """In OpenAI's shape, so that its clients show the message."""

    error: Problem


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Refusal} for status in statuses}
