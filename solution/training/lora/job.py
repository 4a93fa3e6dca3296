"""All that a training process is given."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from solution.engine.contract import Deadline
from solution.files.stored import read_versioned
from solution.training.example_tokens import Tokens
from solution.training.lora.settings import LoraSettings
from solution.training.scoring import ScoredFile

FORMAT = 1
MANIFEST = "training.json"
CHECKPOINTS = "checkpoints"


@dataclass(frozen=True, slots=True)
class DeviceLayout:
    processes: int = 1
    gpus: tuple[str, ...] = ()  # one for each process, or all for one process that splits the model
    dtype: str = "float32"  # of the frozen layers' arithmetic
    # Where memory is short. Neither changes the result.
    checkpointed_layers: int = 0  # how many of the adapted ones recompute their activations
    widens_by_layer: bool = False  # frozen weights stay in 16 bits, and are float32 only in use

    @property
    def splits_model(self) -> bool:
        return len(self.gpus) > self.processes


@dataclass(frozen=True)
class Job:
    model: str
    settings: LoraSettings
    layout: DeviceLayout
    out: Path
    training: list[Tokens]
    validation: list[Tokens]
    scored: ScoredFile | None
    due: Deadline | None

    def manifest(self) -> dict[str, Any]:
        return read_versioned(self.out / MANIFEST, "a training folder", FORMAT)


def last_checkpoint(out: Path) -> Path | None:
    """The trainer writes its state last, so a checkpoint without one was cut off."""
    states = (out / CHECKPOINTS).glob("checkpoint-*/trainer_state.json")
    whole = [state.parent for state in states if state.stat().st_size]
    return max(whole, key=lambda path: int(path.name.rpartition("-")[2]), default=None)
