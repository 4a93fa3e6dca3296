"""The process that holds a back end, so that a hung or dead one can be killed and started again."""

import importlib
import logging
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from solution.engine.contract import Deadline, Engine, EngineError, EngineLostError, EngineSpec
from solution.engine.supervision.startup_check import check_engine
from solution.errors import InputError, ShoptalkError, first_line, suggest

BACKENDS = {
    "transformers": "solution.engine.backends.transformers.engine:TransformersEngine",
    "vllm": "solution.engine.backends.vllm:VllmEngine",
    "openai": "solution.engine.backends.openai:OpenAIEngine",
}


@dataclass(frozen=True, slots=True)
class Call:
    number: int
    method: str
    requests: list[Any]
    deadline: Deadline


def backend_location(name: str) -> tuple[str, str]:
    """The module and the class of a built-in back end, or of one given as MODULE:CLASS."""
    module, _, class_name = BACKENDS.get(name, name).partition(":")
    if not class_name:
        raise InputError(f"--backend {name}: no such back end; {suggest(name, BACKENDS)}")
    return module, class_name


def _load(spec: EngineSpec) -> Engine:
    module, class_name = backend_location(spec.backend)
    try:
        backend = getattr(importlib.import_module(module), class_name)
    except (ImportError, AttributeError) as error:
        raise ShoptalkError(f"--backend {spec.backend}: {first_line(error)}") from error
    engine: Engine = backend(spec)
    check_engine(engine, spec)
    return engine


def _serve(connection: Connection) -> None:
    try:
        engine = _load(connection.recv())
    except ShoptalkError as error:
        connection.send(error)
        return
    except Exception as error:
        connection.send(ShoptalkError(f"the model failed to load: {_describe(error)}"))
        return
    connection.send(engine.capabilities)
    sending = threading.Lock()

    def answer(call: Call) -> None:
        try:
            result = getattr(engine, call.method)(call.requests, call.deadline)
        except EngineError as error:
            result = error
        except Exception as error:
            # After running out of memory or a device fault, nothing in this process is trusted.
            result = EngineLostError(_describe(error))
        with sending:
            connection.send((call.number, result))

    pool = ThreadPoolExecutor(engine.capabilities.concurrency)
    while True:
        if engine.capabilities.concurrency == 1:
            answer(connection.recv())
        else:
            pool.submit(answer, connection.recv())


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {first_line(error)}"


def _die_with_parent(lifeline: int, channel: int) -> None:
    """Fork a guard that kills this process group once the parent's end of a pipe closes.

    A thread could not do it, since native code may hang with the interpreter lock held.
    """
    if os.fork() == 0:
        os.close(channel)
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)
    os.close(lifeline)


def main() -> None:
    channel, lifeline = map(int, sys.argv[1:])
    _die_with_parent(lifeline, channel)
    os.set_inheritable(channel, False)
    logging.basicConfig(format="note: %(message)s")
    try:
        _serve(Connection(channel))
    except (EOFError, ConnectionError):
        os.killpg(0, signal.SIGKILL)
