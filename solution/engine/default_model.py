"""The model to use when none is named."""

from contextlib import suppress

import orjson

from solution.engine.hardware.cpu import Cpu
from solution.engine.hardware.driver import usable_gpus
from solution.engine.hardware.gpus import GIB
from solution.engine.hub import adapters_base
from solution.settings import Settings

GPU_MODEL = "Qwen/Qwen2.5-7B-Instruct-GPTQ-Int4"
LAPTOP_MODEL = "HuggingFaceTB/SmolLM3-3B"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SERVERS_OWN_MODEL = "default"
LOCAL_DEFAULTS = (LAPTOP_MODEL, SMALL_MODEL)
_GPU_MEMORY_FOR_3B = 9 * GIB


def default_model(backend: str, settings: Settings) -> tuple[str, str | None]:
    """The model, and a note for the user if it is smaller than they might expect."""
    if backend in ("openai", "vllm"):
        return (GPU_MODEL if backend == "vllm" else SERVERS_OWN_MODEL), None
    if (fitted := _fitted_for(settings)) in LOCAL_DEFAULTS:
        return str(fitted), None
    if gpus := [] if settings.dtype == "int8" else usable_gpus():
        memory = sum(gpu.memory for gpu in gpus)
        lack = f"{memory / GIB:.0f} GiB on its GPUs, and needs {_GPU_MEMORY_FOR_3B // GIB}"
        lacking = lack if memory < _GPU_MEMORY_FOR_3B else None
    else:
        lacking = Cpu.here().lack_for_3b(in_a_hurry=settings.has_fixed_deadline)
    if lacking is None:
        return LAPTOP_MODEL, None
    longer = " --deadline 60" if settings.has_fixed_deadline else ""
    return SMALL_MODEL, (
        f"using {SMALL_MODEL}: for the far better 3B model this machine has {lacking}. "
        f"To use it anyway, give --model {LAPTOP_MODEL}{longer}"
    )


def _fitted_for(settings: Settings) -> str | None:
    """An adapter or a calibration that was made with one default must not meet the other."""
    if settings.adapter:
        return adapters_base(settings.adapter)
    if settings.calibration:
        # A bad folder gets its own message when it is opened.
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = orjson.loads((settings.calibration / "calibration.json").read_bytes())
            return str(stored["model"])
    return None
