"""The run folder."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson

from solution.errors import InputError, ShoptalkError
from solution.files.stored import read_versioned, refuse_other_files, write_atomically, write_json
from solution.runs.journal import Journal
from solution.runs.manifest import FORMAT, Manifest
from solution.runs.scorecard import SampleScore
from solution.runs.storable import json_line

MANIFEST = "run.json"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = Journal(path / "predictions.jsonl")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the folder against other runs. The lock dies with its process, however that ends."""
        refuse_other_files(self.path, MANIFEST)
        created = not self.path.exists()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDONLY)
        except OSError as error:
            raise InputError(
                f"{self.path}: {error.strerror}; give --out a folder you can write"
            ) from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise InputError(
                f"{self.path}: another run is writing it; wait, or give another --out"
            ) from None
        try:
            yield
        except OSError as error:
            raise ShoptalkError(
                f"{error.filename or self.path}: {error.strerror or error}; finished samples are kept, "
                "so mend that and run the same command to resume"
            ) from error
        finally:
            if created:
                with suppress(OSError):
                    self.path.rmdir()  # succeeds only if nothing came of the run
            os.close(descriptor)

    def has_run(self) -> bool:
        return (self.path / MANIFEST).exists()

    def manifest(self) -> Manifest:
        manifest = read_versioned(self.path / MANIFEST, "a run folder", FORMAT)
        if not {"task", "settings", "input_sha256"} <= manifest.keys():
            raise InputError(f"{self.path}: its {MANIFEST} is not Shoptalk's; give another folder")
        return manifest

    def begin(self, manifest: Manifest, samples: Iterable[Any]) -> None:
        write_json(self.path / MANIFEST, manifest)
        rows = (sample.model_dump(mode="json", exclude_none=True) for sample in samples)
        self._write_lines("samples.jsonl", rows)
        self.journal.repair()

    def samples(self) -> list[dict[str, Any]]:
        return self._read_lines("samples.jsonl")

    def summary(self) -> dict[str, Any]:
        """The last summary, or nothing if the run has not ended yet."""
        try:
            summary: dict[str, Any] = orjson.loads((self.path / "summary.json").read_bytes())
        except (OSError, ValueError):
            return {}
        return summary

    def scores(self) -> list[SampleScore]:
        return [SampleScore(**row) for row in self._read_lines("scores.jsonl")]

    def write_scores(self, scores: Iterable[SampleScore]) -> None:
        self._write_lines("scores.jsonl", scores)

    def _write_lines(self, name: str, rows: Iterable[Any]) -> None:
        lines = bytearray()
        for row in rows:
            lines += json_line(row)
        write_atomically(self.path / name, lines)

    def _read_lines(self, name: str) -> list[dict[str, Any]]:
        try:
            with (self.path / name).open("rb") as file:
                return [orjson.loads(line) for line in file]
        except (OSError, ValueError):
            raise InputError(
                f"{self.path}: {name} is missing or damaged; run the command that made the folder again"
            ) from None
