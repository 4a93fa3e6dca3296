"""The application: its routes, who may call them, and how it refuses."""

import secrets
import time
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from solution import __version__
from solution.engine.surrogates import without_surrogates
from solution.service import chat_routes, task_routes
from solution.service.desk import Desk
from solution.service.shapes import refusals

MOST_BODY_BYTES = 1_000_000
_PAGE = Path(__file__).with_name("page")
_OWN_FILES_ONLY = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"
}
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def create_app(desk: Desk, host: str, key: str | None) -> FastAPI:
    # The library's own pages of documentation load scripts from the internet.
    app = FastAPI(title="Shoptalk", version=__version__, docs_url=None, redoc_url=None)
    app.state.desk = desk

    async def check_key(given: _Bearer) -> None:
        if not (given and secrets.compare_digest(given.credentials.encode(), (key or "").encode())):
            message = "send the service's key, as Authorization: Bearer KEY"
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    guards = [Depends(check_key)] if key else []
    for routes in (task_routes.routes, chat_routes.routes):
        app.include_router(
            routes,
            prefix="/v1",
            dependencies=guards,
            responses=refusals(400, 401, 413, 422, 429, 503),
        )

    @app.get("/health", responses=refusals(503))
    async def health() -> dict[str, str]:
        """200 once the model is ready."""
        desk.admission()
        return {"status": "ok"}

    @app.get(
        "/metrics", dependencies=guards, response_class=PlainTextResponse, responses=refusals(401)
    )
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(desk.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_PAGE / "chat.html", headers=_OWN_FILES_ONLY)

    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_exception_handler(HTTPException, _refused)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MOST_BODY_BYTES)
    if not key:
        # Or a web page could reach it through a name that its author points at loopback.
        app.add_middleware(
            TrustedHostMiddleware, allowed_hosts=[host, "localhost", "127.0.0.1", "[::1]"]
        )
    app.add_middleware(_Measured, desk=desk)
    return app


async def _refused(_: Request, error: Any) -> Response:
    return _refusal(error.status_code, error.detail, None, error.headers)


async def _invalid(_: Request, error: Any) -> Response:
    problem = error.errors()[0]
    if problem.get("type") == "json_invalid":
        return _refusal(422, f"the body is not JSON: {problem['ctx']['error']}")
    # After a list's index, pydantic names the member of a union that it tried.
    field = ".".join(str(part) for part in problem["loc"][1:] if not str(part).endswith("str"))
    if not field:
        return _refusal(422, "the body should be a JSON object, sent as application/json")
    return _refusal(422, f"{field}: {problem['msg']}", field)


def _refusal(
    status: int, message: str, field: str | None = None, headers: dict[str, str] | None = None
) -> Response:
    kind = HTTPStatus(status).name.lower() if status in list(HTTPStatus) else "client_left"
    problem = without_surrogates({"message": message, "type": kind, "param": field})
    return JSONResponse({"error": problem}, status, headers)


class _Measured:
    def __init__(self, app: ASGIApp, desk: Desk) -> None:
        self._app, self._desk = app, desk

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.monotonic(), 500

        async def noting_the_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_the_status)
        finally:
            # By the route and not the path, so that strangers cannot add labels without end.
            route = getattr(scope.get("route"), "path", "other")
            self._desk.requests.labels(route, status).inc()
            self._desk.seconds.labels(route).observe(time.monotonic() - started)
