"""The flags of `train lora`."""

from pathlib import Path

from pydantic import Field

from solution.settings import Settings
from solution.training.sources import FileKind

DEFAULT_LENGTH = 1024
# Those that may differ when a training is resumed.
MAY_CHANGE = {"save_steps", "score_steps", "budget", "dtype"}


class LoraSettings(Settings):
    task: FileKind | None = Field(None, description="What the files hold. Default: as they look.")
    epochs: float = Field(1.0, gt=0, description="Passes over the training rows.")
    max_steps: int | None = Field(None, gt=0, description="Stop after this many updates.")
    batch_size: int = Field(8, gt=0, description="Examples in an update, on average.")
    learning_rate: float = Field(2e-4, gt=0, description="The peak learning rate.")
    rank: int = Field(16, gt=0, description="The adapter's rank.")
    layers: int | None = Field(
        None, gt=0, description="Adapt only the top N layers, which is quicker. Default: all."
    )
    validation: float = Field(
        0.05, ge=0, lt=1, description="The share of rows held out, 500 at most."
    )
    save_steps: int = Field(50, gt=0, description="Most updates between checkpoints.")
    score_on: Path | None = Field(
        None, description="ShopBench questions to score at intervals. The best checkpoint is kept."
    )
    test: list[Path] = Field([], description="ShopBench questions never to train on. Repeatable.")
    score_steps: int | None = Field(
        None, gt=0, description="Updates between scores. Default: a quarter of them all."
    )
    processes: int | None = Field(
        None, gt=0, description="Copies of the model that share each update. Default: one a GPU."
    )
    budget: float | None = Field(
        None, gt=0, description="Minutes after which to save a checkpoint and stop."
    )

    def adapted_layers(self, of: int) -> int:
        return min(self.layers or of, of)
