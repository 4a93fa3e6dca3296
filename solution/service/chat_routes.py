"""The assistant, in the shapes of OpenAI's chat API."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator
from typing import Any

import orjson
from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from solution.errors import InputError
from solution.methods.model import PARTIAL
from solution.methods.talk import Talk, rest_of
from solution.runs.family import Prediction
from solution.service.access import IsVisitor
from solution.service.chat_shapes import ChatCompletion, ChatRequest
from solution.service.refusals import invalid_field
from solution.service.reply_limits import ReplyLimits
from solution.service.shapes import result_of
from solution.service.state import State, Work

routes = APIRouter(prefix="/v1")
_EVENTS = "text/event-stream"
_UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
_HEARTBEAT_SECONDS = 5
# page/conversation.js keeps what it sends within these.
_VISITOR_MESSAGES, _VISITOR_HISTORY_CHARACTERS, _VISITOR_MESSAGE_CHARACTERS = 40, 16_000, 1000
_VISITOR_TOKENS = 256


@routes.post(
    "/chat/completions",
    response_model=ChatCompletion,
    responses={200: {"content": {_EVENTS: {}}}},
)
async def chat_completions(
    body: ChatRequest, state: State, request: Request, is_visitor: IsVisitor
) -> Any:
    """The next reply. In a stream, the chunk with `finish_reason` has our own fields too."""
    try:
        talk = Talk.of(
            body.history,
            state.persona,
            max_tokens=body.max_completion_tokens or body.max_tokens,
            temperature=body.temperature,
            top_p=body.top_p,
            seed=body.seed,
            stop=body.stop,
        )
    except InputError as error:
        raise invalid_field("messages", error) from None
    if is_visitor:
        _check_visitor_limits(body, talk)
    limits = ReplyLimits(talk.stop, talk.max_tokens)
    heading = {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "created": int(time.time()),
        "model": state.model,
    }
    if body.stream:
        pieces: asyncio.Queue[str | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        work = state.submit([talk], lambda text: loop.call_soon_threadsafe(pieces.put_nowait, text))
        work.add_done_callback(lambda _: pieces.put_nowait(None))
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        events = _events(heading, work, pieces, limits, with_usage)
        return StreamingResponse(events, media_type=_EVENTS, headers=_UNBUFFERED)
    [prediction] = await state.answer([talk], request)
    content, cut_by = limits.cut(prediction.output)
    message = {"role": "assistant", "content": content}
    finish_reason = cut_by or _finish_reason(prediction, limits)
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return heading | {"choices": [choice], "usage": _usage(prediction)} | _own_fields(prediction)


def _check_visitor_limits(body: ChatRequest, talk: Talk) -> None:
    if any(message.role not in ("user", "assistant") for message in body.messages):
        raise invalid_field("messages", "a visitor may send only user and assistant messages")
    if len(talk.messages[-1].content) > _VISITOR_MESSAGE_CHARACTERS:
        why = f"a visitor's message may have {_VISITOR_MESSAGE_CHARACTERS:,} characters"
        raise invalid_field("messages", why)
    characters = sum(len(message.content) for message in talk.messages)
    if len(body.messages) > _VISITOR_MESSAGES or characters > _VISITOR_HISTORY_CHARACTERS:
        raise invalid_field(
            "messages",
            f"a visitor's history may have {_VISITOR_MESSAGES} messages and "
            f"{_VISITOR_HISTORY_CHARACTERS:,} characters; leave out the oldest",
        )
    if (talk.max_tokens or 0) > _VISITOR_TOKENS:
        raise invalid_field("max_tokens", f"a visitor may ask for {_VISITOR_TOKENS} at most")


async def _events(
    heading: dict[str, Any],
    work: Work,
    pieces: asyncio.Queue[str | None],
    limits: ReplyLimits,
    with_usage: bool,
) -> AsyncIterator[bytes]:
    def event(**fields: Any) -> bytes:
        usage = {"usage": None} if with_usage else {}
        chunk = heading | {"object": "chat.completion.chunk"} | usage | fields
        return b"data: " + orjson.dumps(chunk) + b"\n\n"

    def delta(delta: dict[str, str], finish_reason: str | None = None, **fields: Any) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return event(choices=[choice], **fields)

    try:
        yield delta({"role": "assistant", "content": ""})
        text = sent = ""
        while (piece := await _next_piece(pieces)) is not None:
            text += piece
            unsent = limits.settled(text)[len(sent) :]
            sent += unsent
            yield delta({"content": unsent})
        [prediction] = work.result()
        text, cut_by = limits.cut(text + rest_of(prediction.output, text))
        if unsent := text[len(sent) :]:
            yield delta({"content": unsent})
        yield delta({}, cut_by or _finish_reason(prediction, limits), **_own_fields(prediction))
        if with_usage:
            yield event(choices=[], usage=_usage(prediction))
        yield b"data: [DONE]\n\n"
    finally:
        work.cancel()


async def _next_piece(pieces: asyncio.Queue[str | None]) -> str | None:
    """An empty piece now and then lets a client tell a slow model from a lost server."""
    try:
        async with asyncio.timeout(_HEARTBEAT_SECONDS):
            return await pieces.get()
    except TimeoutError:
        return ""


def _finish_reason(prediction: Prediction, limits: ReplyLimits) -> str:
    """Tokens that the client does not see count too, as they do with OpenAI's reasoning models."""
    cap = prediction.details.get("max_tokens", limits.max_tokens)
    is_spent = cap and prediction.details.get("tokens", {}).get("generated", 0) >= cap
    return "length" if is_spent or PARTIAL in prediction.marks else "stop"


def _usage(prediction: Prediction) -> dict[str, int] | None:
    called = prediction.details.get("model_calls")
    tokens = prediction.details.get("tokens", None if called else {"prompt": 0, "generated": 0})
    return tokens and {
        "prompt_tokens": tokens["prompt"],
        "completion_tokens": tokens["generated"],
        "total_tokens": tokens["prompt"] + tokens["generated"],
    }


def _own_fields(prediction: Prediction) -> dict[str, Any]:
    details = prediction.details
    return result_of(
        prediction, products=details.get("products", []), cards=details.get("cards", [])
    )
