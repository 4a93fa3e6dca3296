"""Plain LoRA adapters as pairs of matrices, which can be scaled, added up and merged exactly."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import peft
import torch
from safetensors.torch import save_file

from solution.engine.backends.transformers.adapters import need_of_base_weights, with_adapter


class Factors(NamedTuple):
    """An adapter adds `up @ down` to a layer's weight."""

    down: torch.Tensor
    up: torch.Tensor


LowRank = dict[str, Factors]  # by the layer's name


def read_low_rank(model: Any, adapter: Path) -> LowRank | None:
    """None for an adapter that does more, such as DoRA. `model` is of no further use."""
    if need_of_base_weights(adapter, model.get_input_embeddings().num_embeddings):
        return None
    adapted = with_adapter(model, adapter)
    layers = {n: m for n, m in model.named_modules() if isinstance(m, peft.tuners.lora.LoraLayer)}
    stored = peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)
    is_plain = len(stored) == 2 * len(layers) and all(
        type(layer) is peft.tuners.lora.Linear
        and not layer.lora_variant
        and layer is not model.get_output_embeddings()
        for layer in layers.values()
    )
    if not is_plain or adapted.active_peft_config.layer_replication:
        return None
    return {
        name: Factors(
            layer.lora_A.default.weight.data.float(),
            layer.lora_B.default.weight.data.float() * layer.scaling["default"],
        )
        for name, layer in layers.items()
    }


def weighted_sum(adapters: Sequence[LowRank], weights: Sequence[float]) -> LowRank:
    """The factors go side by side. Averaging them would mix one's `up` with another's `down`."""
    summed = {}
    for name in sorted(set().union(*adapters)):
        parts = [
            (a[name], weight) for a, weight in zip(adapters, weights, strict=True) if name in a
        ]
        summed[name] = Factors(
            torch.cat([part.down for part, _ in parts]),
            torch.cat([part.up * weight for part, weight in parts], dim=1),
        )
    return summed


def save_as_adapter(low_rank: LowRank, base: str, folder: Path) -> None:
    rank, tensors = max(len(down) for down, _ in low_rank.values()), {}
    for name, (down, up) in low_rank.items():
        key, missing = f"base_model.model.{name}", rank - len(down)
        tensors[f"{key}.lora_A.weight"] = torch.nn.functional.pad(down, (0, 0, 0, missing))
        tensors[f"{key}.lora_B.weight"] = torch.nn.functional.pad(up, (0, missing))
    peft.LoraConfig(
        r=rank,
        lora_alpha=rank,
        target_modules=list(low_rank),
        task_type="CAUSAL_LM",
        base_model_name_or_path=base,
    ).save_pretrained(str(folder))
    save_file(tensors, folder / "adapter_model.safetensors")


def add_to(model: Any, low_rank: LowRank) -> Any:
    chance = torch.Generator().manual_seed(0)
    for name, (down, up) in low_rank.items():
        layer, change = model.get_submodule(name), up @ down
        change = change if isinstance(layer, torch.nn.Linear) else change.T  # GPT-2's Conv1D
        layer.weight.data = _rounded(layer.weight.data + change, layer.weight.dtype, chance)
    return model


def _rounded(values: torch.Tensor, dtype: torch.dtype, chance: torch.Generator) -> torch.Tensor:
    """Stochastically: most of an adapter's changes are under half a step of bfloat16, and would go."""
    nearest = values.to(dtype)
    error = values - nearest
    other = nearest.nextafter(torch.full_like(nearest, torch.inf).copysign(error.to(dtype)))
    draws = torch.rand(values.shape, generator=chance)
    return torch.where(draws < error / (other - nearest), other, nearest).contiguous()
