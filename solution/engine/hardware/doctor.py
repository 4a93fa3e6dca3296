"""What this machine has, whether the chosen model fits it, and the mend for each known fault."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

import psutil

from solution.engine.contract import EngineSpec
from solution.engine.hardware.cards import GIB, MIB, Card, find_cards, shared_memory
from solution.engine.hardware.driver import driver_environment
from solution.engine.hardware.planning import SHARED_MEMORY_NEEDED, ModelShape, plan_for
from solution.engine.hardware.processor import Processor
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
        "a quantised layer does not divide among the cards",
        "use a replica on each card, or another --tensor-parallel",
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
    cards = find_cards()
    memory, shared, processor = psutil.virtual_memory(), shared_memory(), Processor.here()
    findings = [
        Finding(
            f"card {card.id}",
            f"{card.name}, compute capability {card.capability}, "
            f"{card.free_memory / GIB:.1f} of {card.memory / GIB:.1f} GiB free",
        )
        for card in cards
    ] or [Finding("cards", "no NVIDIA card")]
    too_little = shared is not None and shared < SHARED_MEMORY_NEEDED
    return [
        *findings,
        _driver(cards, spec),
        Finding(
            "memory",
            f"{memory.available / GIB:.1f} of {memory.total / GIB:.1f} GiB free",
        ),
        Finding(
            "processor",
            f"{processor.threads} threads, {'with' if processor.has_dot_products else 'no'} "
            "8-bit dot products",
        ),
        Finding(
            "shared memory",
            "none"
            if shared is None
            else f"{shared // MIB} MiB" + ", too little for tensor parallelism" * too_little,
        ),
        _backend(cards, spec),
        _fit([] if spec.dtype == "int8" else cards, spec, memory.available),
    ]


def _driver(cards: Sequence[Card], spec: EngineSpec) -> Finding:
    if not cards:
        return Finding("driver", "none")
    try:
        is_bridged = bool(driver_environment(cards))
    except ShoptalkError as error:
        return Finding("driver", str(error), is_fault=spec.backend == "vllm")
    return Finding("driver", cards[0].driver + ", through the compatibility libraries" * is_bridged)


def _backend(cards: Sequence[Card], spec: EngineSpec) -> Finding:
    if find_spec("vllm") is None and (cards or spec.backend == "vllm"):
        return Finding(
            "back end",
            f'{spec.backend}; vLLM is missing: pip install ".[vllm]"',
            spec.backend == "vllm",
        )
    return Finding("back end", spec.backend)


def _fit(cards: Sequence[Card], spec: EngineSpec, free_memory: int) -> Finding:
    if spec.backend not in ("transformers", "vllm"):
        return Finding("model", f"{spec.model} is loaded by its own back end")
    try:
        shape = ModelShape.of(spec.model)
        plan = plan_for(spec, shape, cards)
    except ShoptalkError as error:
        return Finding("model", str(error), is_fault=True)
    weights = shape.weight_bytes(plan.dtype)
    size = f"about {weights / GIB:.1f} GiB of weights in {plan.dtype}"
    if not cards and weights + GIB > free_memory:
        return Finding(
            "model",
            f"{spec.model} does not fit in memory: {size}; choose a smaller model",
            is_fault=True,
        )
    layout = (
        f", {len(cards) // plan.tensor_parallel} replicas of {plan.tensor_parallel} cards"
        if cards
        else ""
    )
    return Finding(
        "model", f"{spec.model} fits: {size}, a context of {plan.context_length} tokens{layout}"
    )
