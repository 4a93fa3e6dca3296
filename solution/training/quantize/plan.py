"""What a `quantize` run will do, what it needs, and whether a folder holds the start of it."""

import hashlib
import random
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from solution.engine.hardware.gpus import GIB
from solution.engine.hardware.planning import ModelShape
from solution.engine.hub import checkpoint_folder, load_pretrained
from solution.errors import InputError
from solution.files.stored import read_versioned
from solution.resources import SAMPLES
from solution.runs.manifest import weights_fingerprints
from solution.runs.training_rows import TrainingExample
from solution.settings import Settings
from solution.shop.evaluation.files import read_shop
from solution.shop.prompts import ShopPrompts
from solution.shop.routing.router import route
from solution.templates import Templates
from solution.training.example_tokens import ExampleEncoder
from solution.training.sources import RecipeSource

FORMAT = 1
MANIFEST, CONFIG = "quantization.json", "config.json"
_GROUP_SIZES = (128, 64, 32)
_DEFAULT_PROMPTS = 256
_PROBE_PROMPTS = 4  # with no calibration they only measure activations
_DEFAULT_LENGTH = 1024


@dataclass(frozen=True)
class QuantizationPlan:
    model: str
    out: Path
    shape: ModelShape
    group_size: int
    prompts: list[tuple[int, ...]]
    is_calibrated: bool

    @classmethod
    def of(
        cls, model: str, file: Path | None, probes: Path | None, out: Path, settings: Settings
    ) -> Self:
        rows = _examples(file or probes or SAMPLES / "shop.jsonl", settings)
        count = settings.limit or (_DEFAULT_PROMPTS if file else _PROBE_PROMPTS)
        rows = random.Random(settings.seed).sample(rows, min(len(rows), count))
        shape = ModelShape.of(model)
        group_size = _group_size(model, shape)
        from transformers import AutoTokenizer

        tokenizer = load_pretrained(AutoTokenizer.from_pretrained, model)
        encoder = ExampleEncoder(tokenizer, settings.context_length or _DEFAULT_LENGTH)
        prompts = [(*tokens.prompt, *tokens.answer) for tokens in map(encoder.encode, rows)]
        return cls(model, out, shape, group_size, prompts, file is not None)

    @property
    def source(self) -> Path:
        return checkpoint_folder(self.model)

    @property
    def tokens(self) -> int:
        return sum(map(len, self.prompts))

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """Once the weights have been downloaded."""
        return {
            "format": FORMAT,
            "method": "gptq" if self.is_calibrated else "nearest",
            "weights": weights_fingerprints(self.source),
            "prompts": hashlib.sha256(repr(self.prompts).encode()).hexdigest(),
        }

    def refuse_another_run(self) -> None:
        if not (self.out / MANIFEST).exists():
            return
        earlier = read_versioned(self.out / MANIFEST, "a folder of `quantize`", FORMAT)
        for key in ("method", "weights", "prompts"):
            if earlier.get(key) != self.manifest[key]:
                what = "another method" if key == "method" else f"other {key}"
                raise InputError(f"{self.out} was quantised with {what}; give another --out")

    @property
    def device_bytes(self) -> float:
        """A layer in float32, copies of its widest matrices, and the Hessians with a factor."""
        width, inner = self.shape.width, self.shape.inner_width
        layer = self.shape.layer_parameters / self.shape.layers + 8 * width * inner
        return 4 * (layer + (2 * inner**2 + 3 * width**2) * self.is_calibrated)

    @property
    def host_bytes(self) -> float:
        """The libraries, and the two largest files as they are written."""
        return GIB + 3 * max(self._state_bytes, 2 * self.shape.embedding_parameters)

    @property
    def disk_bytes(self) -> float:
        layers = self.shape.layer_parameters * (0.5 + 2 / self.group_size)
        return layers + 2 * self.shape.embedding_parameters + 2 * self._state_bytes

    @property
    def _state_bytes(self) -> int:
        return 4 * self.tokens * self.shape.width


def _examples(path: Path, settings: Settings) -> list[TrainingExample]:
    """Shopping questions need no answers for this."""
    if rows := [row.examples[-1] for row in RecipeSource(file=path).rows(settings) if row.examples]:
        return rows
    prompts = ShopPrompts(Templates(settings.templates))
    asked = (route(s.input_field, s.is_multiple_choice) for s in read_shop(path, settings.encoding))
    return [TrainingExample(prompts.main(question), "", False) for question in asked]


def _group_size(model: str, shape: ModelShape) -> int:
    if shape.quantisation:
        raise InputError(f"{model} is quantised already; give the original model")
    if shape.expert_parameters or shape.has_towers:
        part = "experts, which" if shape.expert_parameters else "a vision or audio tower, which"
        raise InputError(f"{model} has {part} this cannot quantise; choose a dense text model")
    widths = (shape.width, shape.inner_width, shape.heads * shape.head_width)
    for size in _GROUP_SIZES:
        if not any(width % size for width in widths):
            return size
    raise InputError(
        f"{model} has layers of width {widths}, which no group of 32 weights divides; choose another model"
    )
