"""An engine that stores its results on disk, because model passes are slow and fits are not."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import orjson

from solution.engine.contract import (
    Deadline,
    GenerateRequest,
    Generation,
    ScoreRequest,
    Scores,
    SupervisedEngine,
)


class RecordingEngine:
    """Results are keyed by `identity` and the whole request, so a stale one is never served."""

    def __init__(self, engine: SupervisedEngine, path: Path, identity: str) -> None:
        self._engine, self._path, self._identity = engine, path, identity
        self.capabilities = engine.capabilities
        self.wait_ready, self.close = engine.wait_ready, engine.close
        self._results: dict[str, dict[str, Any]] = {}
        self._lock = threading.Lock()
        for line in path.read_bytes().splitlines() if path.exists() else ():
            try:
                key, result = orjson.loads(line)
            except ValueError:
                continue  # torn by an interruption, and simply asked again
            self._results[key] = result

    def generate(self, requests: Sequence[GenerateRequest], deadline: Deadline) -> list[Generation]:
        return [
            Generation(**fields)
            for fields in self._recall(self._engine.generate, requests, deadline)
        ]

    def score(self, requests: Sequence[ScoreRequest], deadline: Deadline) -> list[Scores]:
        return [Scores(**fields) for fields in self._recall(self._engine.score, requests, deadline)]

    def _recall(
        self, call: Callable[..., Any], requests: Sequence[Any], deadline: Deadline
    ) -> list[dict[str, Any]]:
        keys = [
            hashlib.sha256(orjson.dumps([self._identity, request])).hexdigest()[:24]
            for request in requests
        ]
        missing = {
            key: request
            for key, request in zip(keys, requests, strict=True)
            if key not in self._results
        }
        results = call(list(missing.values()), deadline) if missing else []
        fresh = {
            key: asdict(replace(result, usage=None))
            for key, result in zip(missing, results, strict=True)
        }
        with self._lock, self._path.open("ab") as file:
            for key, fields in fresh.items():
                if not fields.get("timed_out"):
                    self._results[key] = fields
                    file.write(b"\n" + orjson.dumps([key, fields]))
        return [
            {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in fields.items()
            }
            for fields in (fresh.get(key) or self._results[key] for key in keys)
        ]
