"""Checks that come before routing. Starlette's own for hosts and sizes refuse in plain text."""

from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from solution.service.refusals import refusal

MAX_BODY_BYTES = 1_000_000
_TOO_LARGE = f"the body is over {MAX_BODY_BYTES:,} bytes; split it into several requests"


class BodyLimitMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        declared, received = int(Headers(scope=scope).get("content-length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared <= MAX_BODY_BYTES:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= MAX_BODY_BYTES:
                    return message
            raise HTTPException(413, _TOO_LARGE)

        await self._app(scope, receive_within_limit, send)


class LoopbackHostMiddleware:
    """For a service with no key, which a web page could otherwise reach by DNS rebinding."""

    def __init__(self, app: ASGIApp, host: str) -> None:
        self._app = app
        self._names = {"localhost", "127.0.0.1", "[::1]", f"[{host}]" if ":" in host else host}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get("host", "").lower()
        name, _, port = given.rpartition(":")
        if (name if port.isdigit() else given) in self._names:
            return await self._app(scope, receive, send)
        message = (
            f"a service with no key answers only as localhost, not as {given!r}; "
            "start it with SHOPTALK_SERVE_KEY or --key, and send that key"
        )
        return await refusal(400, message)(scope, receive, send)


class VisitorCorsMiddleware:
    """Opens `paths`, and nothing else, to the scripts of `origins`."""

    def __init__(self, app: ASGIApp, origins: Collection[str], paths: tuple[str, ...]) -> None:
        self._app, self._paths = app, paths
        self._with_cors = CORSMiddleware(
            app, origins, allow_methods=("GET", "POST"), expose_headers=("Retry-After",)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["path"].startswith(self._paths)
        await (self._with_cors if is_open else self._app)(scope, receive, send)
