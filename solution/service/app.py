"""The application: its routes, and who may call each."""

from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from solution import __version__
from solution.service import chat_routes, refusals, rerank_routes, task_routes
from solution.service.access import Access, limit_visitors, require_key
from solution.service.metrics import MetricsMiddleware
from solution.service.middleware import (
    BodyLimitMiddleware,
    LoopbackHostMiddleware,
    VisitorCorsMiddleware,
)
from solution.service.state import AppState

_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; img-src http: https: data:; frame-ancestors 'none'"
_VISITOR_PATHS = ("/v1/chat/completions", "/health", "/page/")


def create_app(state: AppState, access: Access, host: str) -> FastAPI:
    # The library's own pages of documentation load scripts from the internet.
    app = FastAPI(title="Shoptalk", version=__version__, docs_url=None, redoc_url=None)
    app.state.shared, app.state.access = state, access

    in_schema = [Depends(HTTPBearer(auto_error=False))] if access.key else []
    keyed, open_to_visitors = (
        [*in_schema, Depends(require_key)],
        [*in_schema, Depends(limit_visitors)],
    )
    refused = refusals.documented(400, 401, 413, 422, 429, 503)
    app.include_router(task_routes.routes, dependencies=keyed, responses=refused)
    app.include_router(rerank_routes.routes, dependencies=keyed, responses=refused)
    app.include_router(chat_routes.routes, dependencies=open_to_visitors, responses=refused)

    @app.get("/v1/models", dependencies=keyed, responses=refusals.documented(401))
    async def models() -> dict[str, Any]:
        """The one model. A request may name any."""
        entry = {"id": state.model, "object": "model", "created": 0, "owned_by": "shoptalk"}
        return {"object": "list", "data": [entry]}

    @app.get("/health", responses=refusals.documented(503))
    async def health() -> dict[str, str]:
        """200 once the model is ready."""
        state.require_ready()
        return {"status": "ok"}

    @app.get(
        "/metrics",
        dependencies=keyed,
        response_class=PlainTextResponse,
        responses=refusals.documented(401),
    )
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(state.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_PAGE / "chat.html", headers={"Content-Security-Policy": _PAGE_POLICY})

    app.mount("/page", _RevalidatedFiles(directory=_PAGE))
    app.add_exception_handler(HTTPException, refusals.on_http_error)
    app.add_exception_handler(RequestValidationError, refusals.on_invalid_body)
    app.add_middleware(BodyLimitMiddleware)
    if not access.key:
        app.add_middleware(LoopbackHostMiddleware, host=host)
    if access.origins:
        app.add_middleware(VisitorCorsMiddleware, origins=access.origins, paths=_VISITOR_PATHS)
    app.add_middleware(MetricsMiddleware, metrics=state.metrics)
    return app


class _RevalidatedFiles(StaticFiles):
    """So that a browser never mixes the scripts of two releases."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response
