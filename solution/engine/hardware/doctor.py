"""What this machine has, whether the chosen model fits it, and the fix for each known fault."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

import psutil

from solution.engine.contract import EngineSpec
from solution.engine.hardware.cpu import Cpu
from solution.engine.hardware.driver import driver_environment
from solution.engine.hardware.gpus import GIB, MIB, Gpu, find_gpus, shared_memory
from solution.engine.hardware.planning import SHARED_MEMORY_NEEDED, ModelShape, plan_for
from solution.errors import ShoptalkError

KNOWN_FAULTS = (
    ("a bfloat16 checkpoint raises on a T4", "leave --dtype out: float16 is chosen there"),
    (
        "out of memory at the model's own context length",
        "4,096 tokens at most are used; lower --context-length",
    ),
    (
        "GPTQ in float16 writes only !!!!",
        "the start-up check catches it, and tries again without the Marlin kernel",
    ),
    (
        "CUDA graphs cannot be captured",
        "vLLM is started again without them; SHOPTALK_VLLM_EAGER=1 does so from the start",
    ),
    (
        "Gemma 3 in float16 writes nothing",
        "leave --dtype out: float32 is chosen there, at twice the memory",
    ),
    (
        "a quantised layer does not divide among the GPUs",
        "use a replica on each GPU, or another --tensor-parallel",
    ),
    (
        "too little shared memory in a container",
        "docker run --shm-size=1g, or use replicas, which need none",
    ),
    (
        "NCCL hangs on PCIe peers",
        "NCCL_P2P_DISABLE=1, which is set on a T4; replicas do not use NCCL",
    ),
)


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    found: str
    is_fault: bool = False


def examine(spec: EngineSpec) -> list[Finding]:
    gpus = find_gpus()
    memory, shared, cpu = psutil.virtual_memory(), shared_memory(), Cpu.here()
    findings = [
        Finding(
            f"GPU {gpu.id}",
            f"{gpu.name}, compute capability {gpu.capability}, "
            f"{gpu.free_memory / GIB:.1f} of {gpu.memory / GIB:.1f} GiB free",
        )
        for gpu in gpus
    ] or [Finding("GPUs", "no NVIDIA GPU")]
    too_little = shared is not None and shared < SHARED_MEMORY_NEEDED
    return [
        *findings,
        _driver(gpus, spec),
        Finding(
            "memory",
            f"{memory.available / GIB:.1f} of {memory.total / GIB:.1f} GiB free",
        ),
        Finding(
            "CPU",
            f"{cpu.threads} threads, {'with' if cpu.has_dot_products else 'no'} 8-bit dot products",
        ),
        Finding(
            "shared memory",
            "none"
            if shared is None
            else f"{shared // MIB} MiB" + ", too little for tensor parallelism" * too_little,
        ),
        _backend(gpus, spec),
        _fit([] if spec.dtype == "int8" else gpus, spec, memory.available),
    ]


def _driver(gpus: Sequence[Gpu], spec: EngineSpec) -> Finding:
    if not gpus:
        return Finding("driver", "none")
    try:
        is_bridged = bool(driver_environment(gpus))
    except ShoptalkError as error:
        return Finding("driver", str(error), is_fault=spec.backend == "vllm")
    return Finding("driver", gpus[0].driver + ", through the compatibility libraries" * is_bridged)


def _backend(gpus: Sequence[Gpu], spec: EngineSpec) -> Finding:
    if find_spec("vllm") is None and (gpus or spec.backend == "vllm"):
        return Finding(
            "back end",
            f'{spec.backend}; vLLM is missing: pip install ".[vllm]"',
            spec.backend == "vllm",
        )
    return Finding("back end", spec.backend)


def _fit(gpus: Sequence[Gpu], spec: EngineSpec, free_memory: int) -> Finding:
    if spec.backend not in ("transformers", "vllm"):
        return Finding("model", f"{spec.model} is loaded by its own back end")
    try:
        shape = ModelShape.of(spec.model)
        plan = plan_for(spec, shape, gpus)
    except ShoptalkError as error:
        return Finding("model", str(error), is_fault=True)
    weights = shape.weight_bytes(plan.dtype)
    size = f"about {weights / GIB:.1f} GiB of weights in {plan.dtype}"
    if not gpus and weights + GIB > free_memory:
        return Finding(
            "model",
            f"{spec.model} does not fit in memory: {size}; choose a smaller model",
            is_fault=True,
        )
    layout = (
        f", {len(gpus) // plan.tensor_parallel} replicas of {plan.tensor_parallel} GPUs"
        if gpus
        else ""
    )
    return Finding(
        "model", f"{spec.model} fits: {size}, a context of {plan.context_length} tokens{layout}"
    )
