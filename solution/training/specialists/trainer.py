"""What training any specialist involves: hold rows out, fit, score, calibrate, learn those too."""

import hashlib
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from solution.errors import InputError
from solution.methods.encoder import looks_foreign
from solution.methods.specialists.stored import Description, LabelledText, finish_folder
from solution.methods.specialists.windows import plain_value
from solution.runs.scorecard import Table
from solution.training.specialists.folder import TrainingFolder
from solution.training.specialists.settings import SpecialistTraining

if TYPE_CHECKING:
    from solution.methods.specialists.backbone import Backbone, Network

Row = TypeVar("Row")
Item = TypeVar("Item")
ProgressBar = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]

FEWEST_ROWS = 10
_MOST_HELD_OUT = 500
_FOREIGN_SHARE = 0.1
_LAST_EPOCHS = 3
_LAST_RATE_SHARE = 0.3
_ROWS_IN_MEMORY = 20_000  # an epoch over more is taken in shards
_SMALL_WIDTH = 384  # learning rates are stated for an encoder this wide


class Objective(ABC, Generic[Row, Item]):
    """What is particular to one kind of specialist."""

    english_base: ClassVar[str]
    multilingual_base: ClassVar[str]
    batch_size: ClassVar[int]
    learning_rate: ClassVar[float]
    rows_to_see: ClassVar[int]  # the default epochs aim at this many rows in all
    fewest_epochs: ClassVar[int] = 2
    most_epochs: ClassVar[int]

    def __init__(self, rows: Sequence[Row], description: Description, digest: str) -> None:
        """`digest` is of the rows, so that a training is not resumed on others."""
        self.rows, self.description, self.digest = rows, description, digest

    @abstractmethod
    def split(self, share: float, seed: int) -> tuple[Sequence[Row], Sequence[Row]]:
        """Training rows and held-out rows."""

    @abstractmethod
    def build(self, backbone: "Backbone", training: Sequence[Row]) -> "Network":
        """Called once, before the methods below."""

    @abstractmethod
    def items(self, rows: Sequence[Row], rng: random.Random) -> list[Item]:
        """An epoch's inputs for the network."""

    @abstractmethod
    def length(self, item: Item) -> int: ...

    @abstractmethod
    def loss(self, batch: Sequence[Item]) -> Any: ...

    @abstractmethod
    def evaluate(self, training: Sequence[Row], held_out: Sequence[Row]) -> Description:
        """The description with its calibrations and its held-out figures."""

    def finish(self) -> None:
        """Called after the last update, before the network is saved."""

    def kept(self) -> Sequence[LabelledText]:
        """The rows that the specialist's folder keeps."""
        return ()

    @classmethod
    def base_for(cls, texts: Sequence[str], settings: SpecialistTraining) -> str:
        is_foreign = sum(map(looks_foreign, texts)) > _FOREIGN_SHARE * len(texts)
        return settings.base or (cls.multilingual_base if is_foreign else cls.english_base)


class TableObjective(Objective[LabelledText, Item]):
    def __init__(self, rows: Sequence[LabelledText], description: Description) -> None:
        digest = hashlib.sha256("".join(row.model_dump_json() for row in rows).encode())
        super().__init__(rows, description, digest.hexdigest())

    def split(self, share: float, seed: int) -> tuple[list[LabelledText], list[LabelledText]]:
        """Rows of one text stay together, or the score would flatter."""
        texts = sorted({plain_value(example.text) for example in self.rows})
        held_out = set(random.Random(seed).sample(texts, held_out_count(len(texts), share)))
        return (
            [example for example in self.rows if plain_value(example.text) not in held_out],
            [example for example in self.rows if plain_value(example.text) in held_out],
        )

    def kept(self) -> Sequence[LabelledText]:
        return self.rows


def fit_specialist(
    objective: Objective[Any, Any], out: Path, settings: SpecialistTraining, progress: ProgressBar
) -> Table:
    with TrainingFolder.open(out, objective.digest, objective.description, settings) as folder:
        finished = folder.finished(objective.description.kind)
        description = finished or _fit(objective, folder, settings, progress)
    rows = [("base encoder", description.base), *description.held_out.items()]
    return Table(f"Specialist in {out}", ("figure", "value"), rows)


def _fit(
    objective: Objective[Any, Any],
    folder: TrainingFolder,
    settings: SpecialistTraining,
    progress: ProgressBar,
) -> Description:
    import torch

    from solution.methods.specialists.backbone import Backbone
    from solution.training.specialists.loop import Trainer, TrainingStage

    training, held_out = objective.split(settings.validation, settings.seed)
    torch.manual_seed(settings.seed % 2**32)
    backbone = Backbone.pretrained(objective.description.base)
    folder.begin()
    network = objective.build(backbone, training)
    trainer = Trainer(
        network,
        objective.loss,
        objective.length,
        objective.batch_size,
        settings.learning_rate
        or objective.learning_rate * min(1, _SMALL_WIDTH / backbone.width) ** 1.5,
        settings.seed,
        folder.checkpoint,
        settings.save_steps,
    )
    epochs = settings.epochs or min(
        max(objective.fewest_epochs, round(objective.rows_to_see / len(training))),
        objective.most_epochs,
    )
    shards = -(-len(training) // _ROWS_IN_MEMORY)

    def of_a_shard(number: int, rng: random.Random) -> list[Any]:
        return objective.items(training[number % shards :: shards], rng)

    description = folder.evaluated()
    if description is None:
        with progress("training") as shown:
            trainer.fit(TrainingStage(1, epochs * shards, of_a_shard), shown)
        description = objective.evaluate(training, held_out)
        counts = {"rows": len(objective.rows), "held-out rows": len(held_out)}
        description = description.model_copy(update={"held_out": counts | description.held_out})
        folder.keep_evaluation(description)

    def with_as_many_others(_: int, rng: random.Random) -> list[Any]:
        others = rng.sample(training, min(len(training), len(held_out)))
        return objective.items([*held_out, *others], rng)

    with progress("adding the held-out rows") as shown:
        last = TrainingStage(2, min(epochs, _LAST_EPOCHS), with_as_many_others, _LAST_RATE_SHARE)
        trainer.fit(last, shown)
    objective.finish()
    network.save(folder.path)
    finish_folder(folder.path, description, objective.kept())
    return description


def held_out_count(rows: int, share: float, most: int = _MOST_HELD_OUT) -> int:
    return min(most, max(1, round(share * rows)))


def enough_rows(
    examples: list[LabelledText], source: Path, settings: SpecialistTraining
) -> list[LabelledText]:
    """The rows to train on, within --limit."""
    if settings.limit and settings.limit < len(examples):
        examples = random.Random(settings.seed).sample(examples, settings.limit)
    if (count := len({plain_value(example.text) for example in examples})) < FEWEST_ROWS:
        raise InputError(
            f"{source}: gives {count} different labelled texts; training needs {FEWEST_ROWS}, "
            "and does well from a few hundred"
        )
    return examples
