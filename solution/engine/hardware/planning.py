"""How a model is laid out on GPUs, worked out from its config before anything is loaded."""

import json
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from solution.engine.contract import Deadline, EngineSpec
from solution.engine.hardware.gpus import GIB, MIB, Gpu, find_gpus, shared_memory
from solution.engine.hub import load_pretrained
from solution.errors import InputError
from solution.notices import say_once

MEMORY_SHARE = 0.88
SHARED_MEMORY_NEEDED = 160 * MIB
_WORKING_MEMORY = 1.5 * GIB
# vLLM measures free memory after its CUDA context and NCCL have taken theirs.
_CONTEXT_MEMORY = 0.75 * GIB
_RELEASE_SECONDS = 30.0
DEFAULT_CONTEXT = 4096
_SHORTEST_CONTEXT = 1024
_NO_FLOAT16 = ("gemma2", "gemma3", "gemma3_text", "glm4")
_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2, "int8": 1}
_INT8_PARAMETERS = 1e9
# vLLM's Triton attention holds 32 keys, 32 values and 16 queries in a block's shared memory.
_ATTENTION_TILE_ROWS = 80
_TURING_BLOCK_BYTES = 65536
_EXPERT_COUNTS = ("num_experts", "num_local_experts", "n_routed_experts")


@dataclass(frozen=True, slots=True)
class ModelShape:
    family: str
    width: int
    inner_width: int
    layers: int
    heads: int
    key_heads: int
    head_width: int
    embedding_parameters: int
    trained_length: int
    quantisation: dict[str, Any]
    expert_parameters: int = 0  # of all layers; 0 for a dense model
    dense_layers: int | None = None  # those with a plain MLP, if not all
    vocabulary: int = 0
    has_towers: bool = False  # encoders of images or sound, beside the language model
    stored_dtype: str = "float32"

    @classmethod
    def of(cls, model: str) -> Self:
        whole = load_pretrained(_read_config, model)
        config = {**whole, **whole.get("text_config", {})}
        width = config.get("hidden_size") or config.get("n_embd") or 0
        heads = config.get("num_attention_heads") or config.get("n_head") or 1
        layers = config.get("num_hidden_layers") or config.get("n_layer") or 1
        expert_layers, expert_width = _experts(config, layers)
        stored = config.get("dtype") or config.get("torch_dtype") or ""
        return cls(
            family=config.get("model_type", ""),
            width=width,
            inner_width=config.get("intermediate_size") or 4 * width,
            layers=layers,
            heads=heads,
            key_heads=config.get("num_key_value_heads") or heads,
            head_width=config.get("head_dim") or width // heads,
            embedding_parameters=config.get("vocab_size", 0)
            * width
            * (1 if config.get("tie_word_embeddings") else 2),
            trained_length=config.get("max_position_embeddings") or DEFAULT_CONTEXT,
            quantisation=_flattened(config.get("quantization_config") or {}),
            expert_parameters=3 * width * expert_width * expert_layers,
            dense_layers=layers - expert_layers,
            vocabulary=config.get("vocab_size", 0),
            has_towers="vision_config" in whole or "audio_config" in whole,
            stored_dtype=stored if stored in _BYTES else "float32",
        )

    @property
    def layer_parameters(self) -> int:
        """Of all layers together."""
        attention = 2 * self.width * self.head_width * (self.heads + self.key_heads)
        dense_layers = self.layers if self.dense_layers is None else self.dense_layers
        dense = dense_layers * 3 * self.width * self.inner_width
        return self.layers * attention + dense + self.expert_parameters

    def weight_bytes(self, dtype: str) -> float:
        bits = self.quantisation.get("bits")
        return (
            self.layer_parameters * (1.06 * bits / 8 if bits else _BYTES[dtype])
            + self.embedding_parameters * _BYTES[dtype]
        )

    def cache_bytes_a_token(self, dtype: str) -> int:
        return 2 * self.layers * self.key_heads * self.head_width * _BYTES[dtype]

    @property
    def suits_int8(self) -> bool:
        """Smaller models are quick enough as they are, and suffer more from rounding."""
        is_plain = not (self.quantisation or self.expert_parameters)
        return is_plain and self.weight_bytes("int8") >= _INT8_PARAMETERS

    def split_fault(self, ways: int) -> str | None:
        group = max(1, self.quantisation.get("group_size") or 1)
        if self.heads % ways or (self.key_heads % ways and ways % self.key_heads):
            return f"its {self.heads} attention heads ({self.key_heads} for keys) do not divide by {ways}"
        for width in (self.inner_width, self.heads * self.head_width):
            if ways > 1 and width % (ways * group):
                return f"a layer of width {width} does not divide into {ways} parts of whole {group}-weight groups"
        return None

    def vllm_fault(self) -> str | None:
        """The setting for which vLLM would refuse a GPTQ checkpoint, such as auto-gptq made."""
        settings = self.quantisation
        if settings.get("quant_method") != "gptq":
            return None
        if not settings.get("sym", True):
            return "sym=false"
        if settings.get("bits") not in (4, 8):
            return f"bits={settings.get('bits')}"
        if settings.get("desc_act") and settings.get("group_size", -1) != -1:
            return f"desc_act=true with group_size={settings['group_size']}"
        return None


@dataclass(frozen=True, slots=True)
class MemoryPlan:
    dtype: str
    context_length: int
    step_tokens: int
    tensor_parallel: int
    memory_share: float = MEMORY_SHARE


def memory_share(gpus: Sequence[Gpu]) -> float:
    """The share of each GPU to ask for. vLLM refuses to start unless that much is free."""
    free = (math.floor(100 * (c.free_memory - _CONTEXT_MEMORY) / c.memory) / 100 for c in gpus)
    return min([MEMORY_SHARE, *free])


def wait_for_memory(share: float) -> None:
    """A GPU's memory comes back a little after the process that held it has gone."""
    give_up = Deadline.after(_RELEASE_SECONDS)
    while memory_share(find_gpus()) < share and not give_up.passed:
        time.sleep(0.5)


def plan_for(
    spec: EngineSpec, shape: ModelShape, gpus: Sequence[Gpu], *, here: bool = True
) -> MemoryPlan:
    """Raises InputError, with the fix, for a layout that cannot work."""
    if spec.backend == "vllm" and (setting := shape.vllm_fault()):
        raise InputError(
            f"vLLM cannot load {spec.model}, a GPTQ checkpoint with {setting}: use its AWQ build, "
            "or run `shoptalk quantize` on the original model"
        )
    dtype = _dtype(spec, shape, gpus)
    if spec.backend == "vllm" and gpus and shape.quantisation and dtype == "float32":
        fix = "leave --dtype out" if spec.dtype else "use another model, or its unquantised build"
        raise InputError(
            f"{spec.model} would run in float32, for which vLLM has no quantised kernels: {fix}"
        )
    if spec.backend == "vllm" and _is_old(gpus):
        _warn_of_wide_heads(spec.model, shape, dtype)
    # transformers gives each GPU whole layers, so any number will do.
    split_fault = shape.split_fault if spec.backend == "vllm" else lambda _: None
    possible = [ways for ways in range(1, max(len(gpus), 1) + 1) if not split_fault(ways)]
    if spec.tensor_parallel and spec.tensor_parallel not in possible:
        cause = split_fault(spec.tensor_parallel) or f"this machine has {len(gpus)} GPUs"
        raise InputError(
            f"--tensor-parallel {spec.tensor_parallel} cannot work for {spec.model}: {cause}; "
            f"use {' or '.join(map(str, possible))}"
        )
    wanted = min(spec.context_length or DEFAULT_CONTEXT, shape.trained_length)
    if not gpus:
        return MemoryPlan(dtype, wanted, 512, 1)
    share = memory_share(gpus)
    weights, unpacked = _sizes_on_gpus(spec.backend, shape, dtype)
    for ways in [spec.tensor_parallel] if spec.tensor_parallel else possible:
        usable = ways * (share * min(gpu.memory for gpu in gpus) - _WORKING_MEMORY - unpacked)
        tokens = int((usable - weights) / max(1, shape.cache_bytes_a_token(dtype)))
        if tokens >= (wanted if spec.context_length else min(wanted, _SHORTEST_CONTEXT)):
            _require_shared_memory(ways if here and spec.backend == "vllm" else 1)
            # A step cannot be interrupted, so on slow GPUs it has to be short to keep a deadline.
            step_tokens = 1024 * ways if _is_old(gpus) else 8192
            return MemoryPlan(dtype, min(wanted, tokens), step_tokens, ways, share)
    fix = "use a 4-bit build, or lower --context-length"
    if share < MEMORY_SHARE:
        busiest = min(gpus, key=lambda gpu: gpu.free_memory)
        fix = (
            f"GPU {busiest.id} has only {busiest.free_memory / GIB:.1f} GiB free; stop what is using "
            f"it, leave it out of CUDA_VISIBLE_DEVICES, {fix}"
        )
    raise InputError(
        f"{spec.model} needs about {weights / GIB:.0f} GiB for its weights, and with its context does "
        f"not fit {spec.tensor_parallel or len(gpus)} x {gpus[0].name}: {fix}"
    )


def _sizes_on_gpus(backend: str, shape: ModelShape, dtype: str) -> tuple[float, float]:
    """The weights, and what each GPU holds beside them while it unpacks a layer."""
    if backend == "vllm" or not shape.quantisation:
        return shape.weight_bytes(dtype), 0
    if shape.quantisation.get("bits") == 4:
        return shape.weight_bytes(dtype), shape.layer_parameters * _BYTES[dtype] / shape.layers
    # transformers widens any other format on its first pass.
    return replace(shape, quantisation={}).weight_bytes(dtype), 0


def _is_old(gpus: Sequence[Gpu]) -> bool:
    return any(gpu.capability < 8 for gpu in gpus)


def _dtype(spec: EngineSpec, shape: ModelShape, gpus: Sequence[Gpu]) -> str:
    if _is_old(gpus) and spec.dtype == "bfloat16":
        raise InputError(f"--dtype bfloat16: a {gpus[0].name} has no bfloat16; leave --dtype out")
    if spec.dtype == "float16" and shape.family in _NO_FLOAT16:
        raise InputError(
            f"--dtype float16: {shape.family} models write nothing in it; leave --dtype out"
        )
    if spec.dtype == "int8" and spec.backend == "vllm":
        raise InputError("--dtype int8 is for --backend transformers; vLLM takes a 4-bit build")
    if spec.dtype or not gpus:
        in_int8 = spec.backend == "transformers" and shape.suits_int8
        unquantised = "bfloat16" if shape.expert_parameters else "float32"
        return spec.dtype or ("int8" if in_int8 else unquantised)
    return gpu_dtype(shape, gpus)


def gpu_dtype(shape: ModelShape, gpus: Sequence[Gpu]) -> str:
    """For serving and training alike."""
    if shape.family in _NO_FLOAT16:
        return "float32" if _is_old(gpus) else "bfloat16"
    return "float16" if _is_old(gpus) or shape.quantisation else "bfloat16"


def _warn_of_wide_heads(model: str, shape: ModelShape, dtype: str) -> None:
    needed = _ATTENTION_TILE_ROWS * shape.head_width * _BYTES[dtype]
    if needed > _TURING_BLOCK_BYTES:
        say_once(
            f"{model} will probably not start: in {dtype}, vLLM's attention needs {needed:,} bytes "
            f"of shared memory for its heads, and a T4 has {_TURING_BLOCK_BYTES:,}; "
            "give --backend transformers, or use another model"
        )


def _require_shared_memory(ways: int) -> None:
    free = shared_memory()
    if ways > 1 and free is not None and free < SHARED_MEMORY_NEEDED:
        raise InputError(
            f"tensor parallelism needs 160 MiB of shared memory, and /dev/shm has {free // MIB}: "
            "start the container with --shm-size=1g"
        )


def _experts(config: dict[str, Any], layers: int) -> tuple[int, int]:
    """How many layers are mixtures of experts, and the inner width of one's experts together."""
    count = next(filter(None, map(config.get, _EXPERT_COUNTS)), 0)
    if not isinstance(count, int) or count < 2:
        return 0, 0
    each = config.get("moe_intermediate_size") or config.get("intermediate_size") or 0
    shared = config.get("shared_expert_intermediate_size") or 0
    dense = config.get("first_k_dense_replace") or len(config.get("mlp_only_layers") or ())
    every = config.get("decoder_sparse_step") or config.get("interleave_moe_layer_step") or 1
    return (layers - dense) // every, (
        count + (config.get("n_shared_experts") or 0)
    ) * each + shared


def _flattened(quantisation: dict[str, Any]) -> dict[str, Any]:
    """compressed-tensors keeps in a group what GPTQ and AWQ keep at the top."""
    for group in quantisation.get("config_groups", {}).values():
        weights = group.get("weights") or {}
        return {
            **quantisation,
            "bits": weights.get("num_bits"),
            "group_size": weights.get("group_size"),
        }
    return quantisation


def _read_config(model: str, **options: Any) -> dict[str, Any]:
    folder = Path(model)
    if not folder.is_dir():
        from huggingface_hub import hf_hub_download

        folder = Path(hf_hub_download(model, "config.json", **options)).parent
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    # Early auto-gptq releases kept their settings in a file of their own.
    if "quantization_config" not in config and (beside := folder / "quantize_config.json").exists():
        config["quantization_config"] = {"quant_method": "gptq", **json.loads(beside.read_bytes())}
    return config
