"""The assistant, in the shapes of OpenAI's chat API."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator
from typing import Any

import orjson
from fastapi import APIRouter, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse

from solution.engine.contract import Message
from solution.errors import InputError
from solution.methods.model import PARTIAL
from solution.methods.talk import Talk, rest_of
from solution.runs.family import Prediction
from solution.service import shapes
from solution.service.desk import AtDesk, Visit

routes = APIRouter()
_EVENTS = "text/event-stream"
_UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


@routes.get("/models")
async def models(desk: AtDesk) -> dict[str, Any]:
    """The one model. A request may name any."""
    entry = {"id": desk.model, "object": "model", "created": 0, "owned_by": "shoptalk"}
    return {"object": "list", "data": [entry]}


@routes.post(
    "/chat/completions",
    response_model=shapes.ChatCompletion,
    responses={200: {"content": {_EVENTS: {}}}},
)
async def chat_completions(body: shapes.ChatRequest, desk: AtDesk, request: Request) -> Any:
    """The next reply. When it is streamed, the last chunk has `products`, `status` and `marks`."""
    try:
        talk = Talk.of(
            [Message(message.role, message.text) for message in body.messages],
            desk.persona,
            max_tokens=body.max_completion_tokens or body.max_tokens,
            temperature=body.temperature,
        )
    except InputError as error:
        raise RequestValidationError([{"loc": ("body", "messages"), "msg": str(error)}]) from None
    heading = {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "created": int(time.time()),
        "model": desk.model,
    }
    if body.stream:
        pieces: asyncio.Queue[str | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        visit = desk.admit(
            [talk], lambda piece: loop.call_soon_threadsafe(pieces.put_nowait, piece)
        )
        chunks = _chunks(heading, visit, pieces)
        return StreamingResponse(chunks, media_type=_EVENTS, headers=_UNBUFFERED)
    [prediction] = await desk.answer([talk], request)
    message = {"role": "assistant", "content": prediction.output}
    choice = {"message": message, "finish_reason": _finish_reason(prediction)}
    return heading | {"choices": [choice]} | _beside_the_reply(prediction)


async def _chunks(
    heading: dict[str, Any], visit: Visit, pieces: asyncio.Queue[str | None]
) -> AsyncIterator[bytes]:
    def chunk(delta: dict[str, str], finish_reason: str | None = None, **more: Any) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        event = heading | {"object": "chat.completion.chunk", "choices": [choice]} | more
        return b"data: " + orjson.dumps(event) + b"\n\n"

    work = asyncio.ensure_future(visit.predictions())
    work.add_done_callback(lambda _: pieces.put_nowait(None))
    try:
        yield chunk({"role": "assistant", "content": ""})
        said = ""
        while (piece := await pieces.get()) is not None:
            said += piece
            yield chunk({"content": piece})
        [prediction] = work.result()
        if rest := rest_of(prediction.output, said):
            yield chunk({"content": rest})
        yield chunk({}, _finish_reason(prediction), **_beside_the_reply(prediction))
        yield b"data: [DONE]\n\n"
    finally:
        work.cancel()


def _finish_reason(prediction: Prediction) -> str:
    return "length" if PARTIAL in prediction.marks else "stop"


def _beside_the_reply(prediction: Prediction) -> dict[str, Any]:
    products = prediction.details.get("products", [])
    return {"products": products, "status": prediction.status, "marks": prediction.marks}
