"""From settings to a running engine."""

from solution.engine.contract import EngineSpec, SupervisedEngine
from solution.engine.watchdog import Watchdog
from solution.engine.worker import backend_location
from solution.settings import Settings

CPU_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def engine_spec(settings: Settings) -> EngineSpec:
    """Fill in the back end and the model that were left open. Loads nothing."""
    backend = settings.backend or "transformers"
    backend_location(backend)
    return EngineSpec(
        backend=backend,
        model=settings.model or CPU_MODEL,
        base_url=settings.base_url,
        adapter=settings.adapter,
        dtype=settings.dtype,
        context_length=settings.context_length,
        tensor_parallel=settings.tensor_parallel,
    )


def start_engine(settings: Settings) -> SupervisedEngine:
    """Start loading in the background. `wait_ready` tells how it went."""
    return Watchdog(engine_spec(settings))
