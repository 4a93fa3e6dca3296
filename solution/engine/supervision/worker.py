"""The process that holds a back end, so that a hung or dead one can be killed and started again."""

import importlib
import logging
import os
import queue
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from solution.engine.contract import Deadline, Engine, EngineError, EngineLostError, EngineSpec
from solution.engine.hub import weights_folder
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


@dataclass(frozen=True, slots=True)
class TextSoFar:
    """Sent in the place of a streamed call's result, until that comes."""

    text: str


@dataclass(frozen=True, slots=True)
class Cancel:
    number: int  # of a streamed call whose listener has gone


def backend_location(name: str) -> tuple[str, str]:
    """The module and the class of a built-in back end, or of one given as MODULE:CLASS."""
    module, _, class_name = BACKENDS.get(name, name).partition(":")
    if not class_name:
        raise InputError(f"--backend {name}: no such back end; {suggest(name, BACKENDS)}")
    return module, class_name


def _load(spec: EngineSpec) -> Engine:
    if spec.revision:
        spec = replace(spec, model=str(weights_folder(spec.model, spec.revision)))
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
    _Server(engine, connection).serve()


class _Server:
    def __init__(self, engine: Any, connection: Connection) -> None:
        self._engine, self._connection = engine, connection
        self._calls: queue.SimpleQueue[Call] = queue.SimpleQueue()
        self._heard: set[int] = set()  # the streamed calls that still have a listener
        self._sending = threading.Lock()

    def serve(self) -> None:
        threading.Thread(target=self._receive, daemon=True).start()
        concurrency = self._engine.capabilities.concurrency
        pool = ThreadPoolExecutor(concurrency)
        while True:
            if concurrency == 1:
                self._answer(self._calls.get())
            else:
                pool.submit(self._answer, self._calls.get())

    def _receive(self) -> None:
        """In a thread of its own, so that a `Cancel` gets through while the model generates."""
        with suppress(EOFError, ConnectionError):
            while True:
                message = self._connection.recv()
                if isinstance(message, Cancel):
                    self._heard.discard(message.number)
                    continue
                if message.method == "stream":
                    self._heard.add(message.number)
                self._calls.put(message)
        os.killpg(0, signal.SIGKILL)

    def _answer(self, call: Call) -> None:
        result: Any
        try:
            if call.method == "stream":
                listener = partial(self._pass_on, call.number)
                result = [self._engine.stream(*call.requests, call.deadline, listener)]
            else:
                result = getattr(self._engine, call.method)(call.requests, call.deadline)
        except EngineError as error:
            result = error
        except Exception as error:
            # After running out of memory or a device fault, nothing in this process is trusted.
            result = EngineLostError(_describe(error))
        self._heard.discard(call.number)
        self._send(call.number, result)

    def _pass_on(self, number: int, text: str) -> bool:
        self._send(number, TextSoFar(text))
        return number in self._heard

    def _send(self, number: int, result: Any) -> None:
        with self._sending:
            self._connection.send((number, result))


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
