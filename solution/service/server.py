"""Listening, loading the model meanwhile, and stopping in good order."""

import asyncio
import ipaddress
import signal
import socket
import threading
from concurrent.futures import Future
from pathlib import PurePath
from typing import Any

import uvicorn

from solution.client.skills import AssistantSettings, start_skills
from solution.engine.launch import engine_spec
from solution.errors import InputError
from solution.notices import log
from solution.runs.solver import Solver
from solution.service.access import Access
from solution.service.app import create_app
from solution.service.state import AppState

_GRACE_SECONDS = 3


def serve(settings: AssistantSettings, host: str, port: int, access: Access, queue: int) -> None:
    if not access.key and not _is_loopback(host):
        raise InputError(
            f"--host {host} can be reached from other machines, so it needs a key: "
            "set SHOPTALK_SERVE_KEY, or give --key"
        )
    if access.origins and not access.key:
        log.warning(
            "there is no key, so a proxy that publishes this service opens every route; "
            "set SHOPTALK_SERVE_KEY before the site goes live"
        )
    state = AppState(PurePath(engine_spec(settings).model).name, settings.persona, queue)
    app = create_app(state, access, host)
    server = _HttpServer(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"), state)
    loaded: Future[Solver[Any]] = Future()

    def load() -> None:
        try:
            solver = start_skills(settings)
            state.open(solver)
            loaded.set_result(solver)
            log.info("ready")
        except Exception as error:
            loaded.set_exception(error)
            server.should_exit = True

    # uvicorn finishes the requests in hand, and then raises the signal again for these handlers.
    for ending in (signal.SIGTERM, signal.SIGINT):
        signal.signal(ending, lambda *_: setattr(server, "should_exit", True))
    with _listening(host, port) as listener:
        address = f"[{host}]" if ":" in host else host
        log.info(
            "listening at http://%s:%d, and loading the model", address, listener.getsockname()[1]
        )
        threading.Thread(target=load, daemon=True).start()
        server.run([listener])
    if loaded.done():
        loaded.result().close()


class _HttpServer(uvicorn.Server):
    """On shutdown it waits for the model's work, but not for a client that has stalled.

    uvicorn's own `timeout_graceful_shutdown` would also cut short a long request.
    """

    def __init__(self, config: uvicorn.Config, state: AppState) -> None:
        super().__init__(config)
        self._state = state

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        dropping = asyncio.create_task(self._drop_stalled_clients())
        await super().shutdown(sockets)
        dropping.cancel()

    async def _drop_stalled_clients(self) -> None:
        await asyncio.sleep(_GRACE_SECONDS)
        while self._state.in_progress:
            await asyncio.wait(self._state.in_progress)
            await asyncio.sleep(_GRACE_SECONDS)
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen at {host}:{port}: {error.strerror}; give another --port or --host"
        ) from None
