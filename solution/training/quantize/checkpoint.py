"""The output folder: a compressed-tensors checkpoint with a shard for each layer."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import torch
from safetensors import safe_open
from safetensors.torch import save

from solution.engine.backends.transformers.float16_range import Peak
from solution.files.stored import write_atomically, write_json
from solution.training.quantize.plan import CONFIG, MANIFEST, QuantizationPlan

_PROGRESS = "hidden-states.tmp"
_CARRIED = ("*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken", "LICENSE*", "NOTICE*")


class Checkpoint:
    def __init__(self, plan: QuantizationPlan, layers: int) -> None:
        self._plan, self._folder = plan, plan.out
        count = layers + 1  # the last has what is outside the layers
        self._shards = [f"model-{at + 1:05}-of-{count:05}.safetensors" for at in range(count)]

    def write_layer(self, at: int, tensors: Mapping[str, torch.Tensor]) -> None:
        whole = {name: values.contiguous() for name, values in tensors.items()}
        write_atomically(self._folder / self._shards[at], save(whole, {"format": "pt"}))

    def write_progress(self, layers: int, states: Sequence[torch.Tensor], peak: Peak) -> None:
        about = {"progress": json.dumps({"layers": layers, "peak": asdict(peak)})}
        tensors = {str(at): state.contiguous() for at, state in enumerate(states)}
        write_atomically(self._folder / _PROGRESS, save(tensors, about))

    def read_progress(self) -> tuple[int, list[torch.Tensor], Peak] | None:
        """None also where a finished layer's shard has gone, so that all is made again."""
        if not (self._folder / _PROGRESS).exists():
            return None
        with safe_open(self._folder / _PROGRESS, "pt") as stored:
            about = json.loads(stored.metadata()["progress"])
            states = [stored.get_tensor(str(at)).clone() for at in range(len(stored.keys()))]
        is_whole = all((self._folder / name).exists() for name in self._shards[: about["layers"]])
        return (about["layers"], states, Peak(**about["peak"])) if is_whole else None

    def finish(
        self, outer: Mapping[str, torch.Tensor], unquantised: Sequence[str], peak: Peak
    ) -> None:
        self.write_layer(-1, outer)
        self._write_index()
        source = self._plan.source
        for file in sorted({file for pattern in _CARRIED for file in source.glob(pattern)}):
            if file.name not in (CONFIG, MANIFEST) and not file.name.endswith(".index.json"):
                write_atomically(self._folder / file.name, file.read_bytes())
        write_json(self._folder / MANIFEST, self._plan.manifest | {"peak": asdict(peak)})
        config = json.loads((source / CONFIG).read_bytes())
        config["quantization_config"] = self._quantization_config(unquantised)
        write_json(self._folder / CONFIG, config)  # last, since it shows that all is there
        (self._folder / _PROGRESS).unlink()

    def _write_index(self) -> None:
        files: dict[str, str] = {}
        for name in self._shards:
            with safe_open(self._folder / name, "pt") as shard:
                files |= dict.fromkeys(shard.keys(), name)
        size = sum((self._folder / name).stat().st_size for name in self._shards)
        index = {"metadata": {"total_size": size}, "weight_map": files}
        write_json(self._folder / "model.safetensors.index.json", index)

    def _quantization_config(self, unquantised: Sequence[str]) -> dict[str, object]:
        weights = {
            "num_bits": 4,
            "type": "int",
            "symmetric": True,
            "strategy": "group",
            "group_size": self._plan.group_size,
        }
        return {
            "quant_method": "compressed-tensors",
            "format": "pack-quantized",
            "quantization_status": "compressed",
            "config_groups": {"linear": {"targets": ["Linear"], "weights": weights}},
            "ignore": list(unquantised),
        }
