"""The training loop of every specialist. A resumed training takes the steps that a whole one does."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from safetensors.torch import load_file, save

from solution.errors import InputError, ShoptalkError, first_line
from solution.files.stored import write_atomically
from solution.methods.specialists.backbone import Network
from solution.notices import log

Item = TypeVar("Item")

_HEAD_RATE = 1e-3  # a head starts from nothing, and so learns faster than its encoder
_WARM_UP = 0.1
_LENGTH_JITTER = 3  # so that an input does not meet the same neighbours in every epoch


@dataclass(frozen=True)
class TrainingStage(Generic[Item]):
    """Some epochs, over which the learning rate rises and then falls to nothing."""

    number: int
    epochs: int
    items: Callable[[int, random.Random], Sequence[Item]]  # of the epoch with that number
    rate_share: float = 1.0


@dataclass(frozen=True)
class Trainer(Generic[Item]):
    network: Network
    loss: Callable[[Sequence[Item]], torch.Tensor]  # summed over a batch
    length: Callable[[Item], int]  # in tokens
    batch_size: int
    learning_rate: float
    seed: int
    checkpoint: Path
    save_steps: int

    def fit(self, stage: TrainingStage[Item], progress: Callable[[int, int], None]) -> None:
        """Goes on from the checkpoint, which may be the end of the stage before."""
        self.network.to(self.network.backbone.device).train()
        weights = {name: w for name, w in self.network.named_parameters() if w.requires_grad}
        rates = [self.learning_rate * stage.rate_share, _HEAD_RATE * stage.rate_share]
        encoder = [(name, w) for name, w in weights.items() if name.startswith("backbone.")]
        head = [(name, w) for name, w in weights.items() if not name.startswith("backbone.")]
        optimizer = torch.optim.AdamW([{"params": encoder}, {"params": head}], fused=True)
        done = self._restore(stage, weights, optimizer)
        per_epoch = -(-len(stage.items(0, self._random(stage, 0))) // self.batch_size)
        steps = stage.epochs * per_epoch
        first, into_it = divmod(done, per_epoch)
        epochs = (self._batches(stage, n, per_epoch) for n in range(first, stage.epochs))
        for step, batch in enumerate(islice(chain.from_iterable(epochs), into_it, None), done + 1):
            share = min(step / (_WARM_UP * steps), (steps + 1 - step) / ((1 - _WARM_UP) * steps), 1)
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * share
            torch.manual_seed(self._random(stage, f"step {step}").getrandbits(32))
            if batch:
                self._update(batch, list(weights.values()), optimizer)
            if step % self.save_steps == 0 or step == steps:
                self._save(stage, step, weights, optimizer)
            progress(step, steps)
        self.network.eval()

    def _update(self, batch: Sequence[Item], weights: list[Any], optimizer: Any) -> None:
        loss = self.loss(batch) / self.batch_size
        if not loss.isfinite():
            raise ShoptalkError("training diverged; give a lower --learning-rate and a new --out")
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()

    def _random(self, stage: TrainingStage[Item], purpose: object) -> random.Random:
        return random.Random(f"{self.seed} {stage.number} {purpose}")

    def _batches(self, stage: TrainingStage[Item], epoch: int, count: int) -> Iterator[list[Item]]:
        """Inputs of like length go together, which halves the work of padding at random."""
        rng = self._random(stage, epoch)
        items = sorted(
            stage.items(epoch, rng), key=lambda i: self.length(i) + _LENGTH_JITTER * rng.random()
        )
        edges = pairwise(len(items) * n // count for n in range(count + 1))
        batches = [items[start:end] for start, end in edges]
        rng.shuffle(batches)
        yield from batches

    def _save(
        self, stage: TrainingStage[Item], step: int, weights: dict[str, Any], optimizer: Any
    ) -> None:
        tensors = {"position": torch.tensor([stage.number, step])}
        for name, weight in weights.items():
            tensors[name] = weight.detach()
            tensors |= {f"{name}/{key}": kept for key, kept in optimizer.state[weight].items()}
        write_atomically(self.checkpoint, save(tensors))

    def _restore(self, stage: TrainingStage[Item], weights: dict[str, Any], optimizer: Any) -> int:
        """The steps of this stage that are done."""
        if not self.checkpoint.exists():
            return 0
        try:
            tensors = load_file(self.checkpoint, device=self.network.backbone.device)
            number, step = map(int, tensors.pop("position"))
            self.network.load_state_dict(
                {name: tensors.pop(name) for name in weights}, strict=False
            )
        except Exception as error:  # the library has errors of its own for a damaged file
            raise InputError(
                f"{self.checkpoint}: damaged ({first_line(error)}); delete it to train from the start"
            ) from None
        if number != stage.number:
            return 0
        for path, kept in tensors.items():
            name, _, key = path.partition("/")
            optimizer.state[weights[name]][key] = kept.clone()
        log.info("resuming after update %d", step)
        return step
