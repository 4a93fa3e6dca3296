"""A model whose outputs stay on disk, so that trying a weight or a parser costs no model time."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from solution.engine.launch import engine_spec, start_engine
from solution.engine.recording import RecordingEngine
from solution.settings import Settings

STORE = Path("runs/benchmark-outputs.jsonl")


@contextmanager
def stored_engine(settings: Settings, store: Path = STORE) -> Iterator[RecordingEngine]:
    spec = engine_spec(settings)
    store.parent.mkdir(exist_ok=True)
    with closing(start_engine(settings)) as engine:
        yield RecordingEngine(engine, store, f"{spec.model}{spec.dtype or ''}{spec.adapter or ''}")
