"""Replicas on a Ray cluster. Each is a watchdog inside an actor, so it keeps deadlines as a local one does."""

import logging
import os
import socket
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from solution.engine.contract import (
    Capabilities,
    Deadline,
    EngineError,
    EngineLostError,
    EngineSpec,
    EngineTimeoutError,
    GenerateRequest,
    Generation,
    ScoreRequest,
    Scores,
)
from solution.engine.supervision.replicas import ReplicaPool
from solution.engine.supervision.watchdog import Watchdog
from solution.errors import InputError, ShoptalkError, first_line, import_extra
from solution.resources import PACKAGE

_POLL_SECONDS = 0.25
_SILENT_SECONDS = 3.0
_UNPLACED_SECONDS = 300.0
_ACTOR_THREADS = 72


def start_on_ray(spec: EngineSpec, address: str, replicas: int | None) -> ReplicaPool:
    """A replica for each GPU of the cluster, or for each node if it has none."""
    ray = import_extra("ray", "ray")
    if not ray.is_initialized():
        _connect(ray, address)
    gpus = int(ray.cluster_resources().get("GPU", 0))
    ways = (spec.tensor_parallel or 1) if gpus else 0
    room = gpus // ways if ways else sum(node["Alive"] for node in ray.nodes())
    if ways and (replicas or 1) > room:
        raise InputError(f"--ray {address}: its {gpus} GPUs hold {room} replicas; ask for fewer")
    search_path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    actor = ray.remote(_Actor).options(
        num_cpus=1,
        num_gpus=ways,
        max_restarts=-1,
        max_concurrency=_ACTOR_THREADS,
        scheduling_strategy="SPREAD",
        runtime_env={"env_vars": {"PYTHONPATH": search_path}},
    )
    return ReplicaPool([_RemoteReplica(ray, actor.remote(spec)) for _ in range(replicas or room)])


def _connect(ray: Any, address: str) -> None:
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if address != "auto":
            # Ray itself retries a dead address for minutes.
            socket.create_connection((host or "localhost", int(port)), timeout=10).close()
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError) as error:
        raise ShoptalkError(
            f"--ray {address}: {first_line(error)}; give the HOST:PORT that `ray start --head` printed"
        ) from error


class _Actor:
    """Errors are returned, not raised, because Ray would wrap them in its own."""

    def __init__(self, spec: EngineSpec) -> None:
        context = import_extra("ray", "ray").get_runtime_context()
        self._engine = Watchdog(spec, has_loaded_before=context.was_current_actor_reconstructed)

    def state(self) -> Capabilities | ShoptalkError | None:
        try:
            return self._engine.capabilities if self._engine.wait_ready(0) else None
        except ShoptalkError as error:
            return error

    def call(self, method: str, requests: Sequence[Any], seconds: float) -> Any:
        try:
            return getattr(self._engine, method)(requests, Deadline.after(seconds))
        except EngineError as error:
            return error


class _RemoteReplica:
    capabilities: Capabilities

    def __init__(self, ray: Any, actor: Any) -> None:
        self._ray, self._actor = ray, actor
        self._ready, self._closed = threading.Event(), threading.Event()
        self._failure: ShoptalkError | None = None
        self._is_silent = False
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def generate(self, requests: Sequence[GenerateRequest], deadline: Deadline) -> list[Generation]:
        return self._call("generate", requests, deadline)

    def score(self, requests: Sequence[ScoreRequest], deadline: Deadline) -> list[Scores]:
        return self._call("score", requests, deadline)

    def wait_ready(self, timeout: float | None = None) -> bool:
        if self._failure:
            raise self._failure
        return self._ready.wait(timeout)

    def close(self) -> None:
        self._closed.set()
        self._watcher.join()
        self._ray.kill(self._actor)

    def _call(self, method: str, requests: Sequence[Any], deadline: Deadline) -> list[Any]:
        reply = self._actor.call.remote(method, list(requests), deadline.with_margin().left)
        try:
            # A node that vanishes sends no error, but its watcher stops hearing from it.
            while not self._ray.wait([reply], timeout=min(_POLL_SECONDS, deadline.left))[0]:
                if deadline.passed:
                    raise EngineTimeoutError("the replica did not answer by the deadline")
                if self._is_silent:
                    raise EngineLostError("a replica's node stopped answering")
            result = self._ray.get(reply)
        except self._ray.exceptions.RayError as error:
            result = EngineLostError(f"a replica's node was lost: {first_line(error)}")
        if isinstance(result, EngineLostError):
            self._ready.clear()
        if isinstance(result, EngineError):
            raise result
        return list(result)

    def _watch(self) -> None:
        heard = time.monotonic()
        asked = None
        while not self._closed.wait(_POLL_SECONDS) and not self._failure:
            asked = asked or self._actor.state.remote()
            state = None
            try:
                state = self._ray.get(asked, timeout=_SILENT_SECONDS)
                asked, heard = None, time.monotonic()
            except self._ray.exceptions.GetTimeoutError:
                pass
            except self._ray.exceptions.RayError:
                asked = None
            self._is_silent = time.monotonic() - heard > _SILENT_SECONDS
            if isinstance(state, Capabilities):
                self.capabilities = replace(state, streams=False)
                self._ready.set()
                continue
            self._ready.clear()
            self._failure = state
            if time.monotonic() - heard > _UNPLACED_SECONDS:
                self._failure = ShoptalkError(
                    "Ray has no free node that can import Shoptalk; see `ray status`"
                )
