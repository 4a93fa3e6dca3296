"""JSON over HTTP, with retries that stay inside a deadline."""

import asyncio
import email.utils
import json
import os
import time
from typing import Any

import httpx

from solution.engine.backends.chat_replies import Chunks
from solution.engine.contract import Deadline, EngineError, EngineTimeoutError
from solution.errors import first_line

_RETRIED_STATUSES = (408, 409, 425, 429, 500, 502, 503, 504, 529)
_ATTEMPTS = 5
_FIRST_PAUSE_SECONDS = 0.2


class RefusedError(EngineError):
    """The server understood a request and will not take it, so a retry is no use."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_about_the_request(self) -> bool:
        """As against the key or the address, so that another wording may be taken."""
        return self.status in (400, 413, 422)


class JsonClient:
    def __init__(self, base_url: str) -> None:
        self._key = (
            os.environ.get("SHOPTALK_API_KEY") or os.environ.get("OPENAI_API_KEY") or ""
        ).strip()
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        url = httpx.URL(base_url)
        self._client = httpx.AsyncClient(
            base_url=url.copy_with(query=None), params=url.params, headers=headers, timeout=None
        )

    async def request(
        self,
        path: str,
        body: dict[str, Any] | None,
        deadline: Deadline,
        chunks: Chunks | None = None,
    ) -> Any:
        """GET, or POST if there is a body. The clock is on the whole exchange, so a slow drip cannot stretch it."""
        try:
            async with asyncio.timeout(deadline.left):
                return await self._with_retries(path, body, deadline, chunks)
        except TimeoutError:
            raise EngineTimeoutError("the server did not answer by the deadline") from None

    async def _with_retries(
        self, path: str, body: dict[str, Any] | None, deadline: Deadline, chunks: Chunks | None
    ) -> Any:
        for attempt in range(1, _ATTEMPTS + 1):
            pause = _FIRST_PAUSE_SECONDS * 2 ** (attempt - 1)
            try:
                async with self._client.stream(
                    "POST" if body else "GET", path, json=body
                ) as response:
                    is_stream = "event-stream" in response.headers.get("content-type", "")
                    if chunks and is_stream and response.is_success:
                        return await _gathered(response, chunks)
                    await response.aread()
                if response.is_success:
                    return response.json()
                cause = self._scrubbed(
                    f"the server answered {response.status_code}: {response.text}"
                )
                if response.status_code not in _RETRIED_STATUSES:
                    raise RefusedError(cause, response.status_code)
                pause = _retry_after(response) or pause
            except httpx.HTTPError as error:
                cause = self._scrubbed(
                    f"the server cannot be reached ({first_line(error)}); check --base-url"
                )
            except ValueError:
                raise EngineError(
                    "the server's answer is not JSON; check that --base-url ends in /v1"
                ) from None
            if pause >= deadline.left:
                raise EngineTimeoutError(f"no time to retry after {pause:.1f} s: {cause}")
            if attempt < _ATTEMPTS:
                await asyncio.sleep(pause)
        raise EngineError(cause)

    def _scrubbed(self, message: str) -> str:
        """Servers quote a bad key back, and errors are kept in the run folder."""
        return " ".join((message.replace(self._key, "[key]") if self._key else message).split())[
            :400
        ]


async def _gathered(response: httpx.Response, chunks: Chunks) -> Any:
    try:
        async for line in response.aiter_lines():
            field, _, data = line.partition(":")
            if field == "data" and (data.strip() == "[DONE]" or not chunks.add(json.loads(data))):
                break
    except httpx.HTTPError as error:
        # Not tried again, because the listener has heard the start of this one.
        raise EngineError(f"the server broke off its answer: {first_line(error)}") from None
    return chunks.completion


def _retry_after(response: httpx.Response) -> float | None:
    value = response.headers.get("retry-after", "")
    try:
        return max(0.0, float(value))
    except ValueError:
        moment = email.utils.parsedate_tz(value)
        return max(0.0, email.utils.mktime_tz(moment) - time.time()) if moment else None
