"""Listening, loading the model meanwhile, and stopping in good order."""

import ipaddress
import signal
import socket
import threading
from concurrent.futures import Future
from pathlib import PurePath
from typing import Any

import uvicorn

from solution.engine.launch import engine_spec
from solution.errors import InputError
from solution.notices import log
from solution.runs.solver import Solver
from solution.service.app import create_app
from solution.service.desk import Desk
from solution.skills import AssistantSettings, start_skills


def serve(settings: AssistantSettings, host: str, port: int, key: str | None, queue: int) -> None:
    if not key and not _is_loopback(host):
        raise InputError(
            f"--host {host} can be reached from other machines, so it needs a key: "
            "set SHOPTALK_SERVE_KEY, or give --key"
        )
    desk = Desk(PurePath(engine_spec(settings).model).name, settings.persona, queue)
    config = uvicorn.Config(create_app(desk, host, key), log_level="warning", lifespan="off")
    server = uvicorn.Server(config)
    loaded: Future[Solver[Any]] = Future()

    def load() -> None:
        try:
            solver = start_skills(settings)
            desk.open(solver)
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
