"""How vLLM is set up, and what is tried next when it will not start."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from solution.engine.backends.vllm_adapter import lora_rank
from solution.engine.contract import EngineSpec
from solution.engine.hardware.driver import prepare_cuda
from solution.engine.hardware.gpus import Gpu
from solution.engine.hardware.planning import MemoryPlan, wait_for_memory
from solution.engine.hub import tokenizer_source
from solution.engine.supervision.startup_check import OverflowingModelError
from solution.errors import first_line
from solution.notices import say_once

MOST_SEQUENCES = 64
MOST_LABEL_IDS = 128
_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_LOGGING_LEVEL": "WARNING",
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",
    # FlashInfer builds its sampler with nvcc on first use.
    "VLLM_USE_FLASHINFER_SAMPLER": "0",
}
_EAGER = "SHOPTALK_VLLM_EAGER"
_DISABLED_KERNELS = "VLLM_DISABLED_KERNELS"
_MARLIN = "MarlinLinearKernel"


@dataclass(frozen=True, slots=True)
class Setup:
    spec: EngineSpec
    plan: MemoryPlan
    on_gpus: bool
    graphs: bool
    marlin: bool

    @classmethod
    def first(
        cls, spec: EngineSpec, plan: MemoryPlan, *, on_gpus: bool, quantised: bool
    ) -> "Setup":
        graphs = on_gpus and os.environ.get(_EAGER, "0") in ("", "0")
        marlin = on_gpus and quantised and _MARLIN not in os.environ.get(_DISABLED_KERNELS, "")
        return cls(spec, plan, on_gpus, graphs, marlin)

    def arguments(self) -> dict[str, Any]:
        arguments: dict[str, Any] = {
            "model": self.spec.model,
            "tokenizer": tokenizer_source(self.spec.model, self.spec.adapter),
            # Left to itself vLLM prefers Mistral's own files, whose tokenizer has no chat template.
            "tokenizer_mode": "hf",
            "config_format": "hf",
            "load_format": "hf",
            "dtype": self.plan.dtype,
            "max_model_len": self.plan.context_length,
            "max_num_batched_tokens": self.plan.step_tokens,
            "max_num_seqs": MOST_SEQUENCES,
            "max_logprobs": MOST_LABEL_IDS,
            "tensor_parallel_size": self.plan.tensor_parallel,
            "enable_prefix_caching": True,
            # Each request has its own grammar, and xgrammar works out all its masks in advance.
            "structured_outputs_config": {"backend": "guidance"},
            "generation_config": "vllm",
            "disable_log_stats": True,
            "enforce_eager": not self.graphs,
        }
        if self.graphs:
            # Mode 0 is no torch.compile, which takes minutes; graphs of whole steps do without it.
            arguments["compilation_config"] = {"mode": 0, "cudagraph_mode": "FULL_DECODE_ONLY"}
        if self.on_gpus:
            arguments["gpu_memory_utilization"] = self.plan.memory_share
        if self.spec.adapter:
            arguments.update(enable_lora=True, max_lora_rank=lora_rank(self.spec.adapter))
        return arguments


def prepare_environment(gpus: Sequence[Gpu]) -> None:
    """vLLM computes in processes that it spawns, which inherit this."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    prepare_cuda(gpus)


def start_with_remedies(
    setup: Setup, start: Callable[[Setup], None], stop: Callable[[], None]
) -> None:
    """Try once without Marlin if the model overflows, and once without graphs for other faults."""
    while True:
        try:
            return start(setup)
        except Exception as error:
            remedied = _remedied(setup, error)
            if remedied is None:
                raise
        stop()
        wait_for_memory(setup.plan.memory_share)
        setup = remedied


def _remedied(setup: Setup, error: Exception) -> Setup | None:
    if isinstance(error, OverflowingModelError) and setup.marlin:
        kernels = ",".join(filter(None, [os.environ.get(_DISABLED_KERNELS), _MARLIN]))
        os.environ[_DISABLED_KERNELS] = kernels
        say_once(
            "the model overflows with vLLM's Marlin kernel, so it is being loaded with a slower "
            f"one; {_DISABLED_KERNELS}={kernels} skips the first try"
        )
        return replace(setup, marlin=False)
    if setup.graphs:
        say_once(
            f"vLLM did not start with CUDA graphs ({first_line(error)}), so it is being loaded "
            f"without them, and will write more slowly; {_EAGER}=1 skips the first try"
        )
        return replace(setup, graphs=False)
    return None
