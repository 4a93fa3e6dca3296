"""What training any specialist involves: hold rows out, fit, score, calibrate, learn those too."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from solution.errors import InputError
from solution.methods.encoder import looks_foreign
from solution.methods.specialists.stored import Description, Example, finish_folder
from solution.methods.specialists.windows import plain_value
from solution.runs.scorecard import Table
from solution.training.specialists.folder import TrainingFolder
from solution.training.specialists.settings import SpecialistTraining

if TYPE_CHECKING:
    from solution.methods.specialists.backbone import Backbone, Network

Item = TypeVar("Item")
ProgressBar = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]

FEWEST_ROWS = 10
_MOST_HELD_OUT = 500
_FOREIGN_SHARE = 0.1
_LAST_EPOCHS = 3
_LAST_RATE_SHARE = 0.3
_SMALL_WIDTH = 384  # learning rates are stated for an encoder this wide


class Objective(ABC, Generic[Item]):
    """What is particular to one kind of specialist."""

    english_base: ClassVar[str]
    multilingual_base: ClassVar[str]
    batch_size: ClassVar[int]
    learning_rate: ClassVar[float]
    rows_to_see: ClassVar[int]  # the default epochs aim at this many rows in all
    most_epochs: ClassVar[int]

    def __init__(self, examples: Sequence[Example], description: Description) -> None:
        self.examples, self.description = examples, description

    @abstractmethod
    def build(self, backbone: "Backbone", training: Sequence[Example]) -> "Network":
        """Called once, before the methods below."""

    @abstractmethod
    def items(self, examples: Sequence[Example], rng: random.Random) -> list[Item]:
        """An epoch's inputs for the network."""

    @abstractmethod
    def length(self, item: Item) -> int: ...

    @abstractmethod
    def loss(self, batch: Sequence[Item]) -> Any: ...

    @abstractmethod
    def evaluate(self, training: Sequence[Example], held_out: Sequence[Example]) -> Description:
        """The description with its calibrations and its held-out figures."""

    def finish(self) -> None:
        """Called after the last update, before the network is saved."""

    @classmethod
    def base_for(cls, examples: Sequence[Example], settings: SpecialistTraining) -> str:
        foreign = sum(looks_foreign(example.text) for example in examples)
        is_foreign = foreign > _FOREIGN_SHARE * len(examples)
        return settings.base or (cls.multilingual_base if is_foreign else cls.english_base)


def fit_specialist(
    objective: Objective[Any], out: Path, settings: SpecialistTraining, progress: ProgressBar
) -> Table:
    with TrainingFolder.open(out, objective.examples, objective.description, settings) as folder:
        description = folder.finished() or _fit(objective, folder, settings, progress)
    rows = [("base encoder", description.base), *description.held_out.items()]
    return Table(f"Specialist in {out}", ("figure", "value"), rows)


def _fit(
    objective: Objective[Any],
    folder: TrainingFolder,
    settings: SpecialistTraining,
    progress: ProgressBar,
) -> Description:
    import torch

    from solution.methods.specialists.backbone import Backbone
    from solution.training.specialists.loop import Stage, Trainer

    training, held_out = split(objective.examples, settings.validation, settings.seed)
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
        max(2, round(objective.rows_to_see / len(training))), objective.most_epochs
    )
    description = folder.evaluated()
    if description is None:
        with progress("training") as shown:
            trainer.fit(Stage(1, epochs, lambda rng: objective.items(training, rng)), shown)
        description = objective.evaluate(training, held_out)
        counts = {"rows": len(objective.examples), "held-out rows": len(held_out)}
        description = description.model_copy(update={"held_out": counts | description.held_out})
        folder.keep_evaluation(description)

    def with_as_many_others(rng: random.Random) -> list[Any]:
        others = rng.sample(training, min(len(training), len(held_out)))
        return objective.items([*held_out, *others], rng)

    with progress("adding the held-out rows") as shown:
        last = Stage(2, min(epochs, _LAST_EPOCHS), with_as_many_others, _LAST_RATE_SHARE)
        trainer.fit(last, shown)
    objective.finish()
    network.save(folder.path)
    finish_folder(folder.path, description, objective.examples)
    return description


def split(
    examples: Sequence[Example], share: float, seed: int
) -> tuple[list[Example], list[Example]]:
    """Training rows and held-out rows. Rows of one text stay together, or the score would flatter."""
    texts = sorted({plain_value(example.text) for example in examples})
    count = min(_MOST_HELD_OUT, max(1, round(share * len(texts))))
    held_out = set(random.Random(seed).sample(texts, count))
    return (
        [example for example in examples if plain_value(example.text) not in held_out],
        [example for example in examples if plain_value(example.text) in held_out],
    )


def enough_rows(
    examples: list[Example], source: Path, settings: SpecialistTraining
) -> list[Example]:
    """The rows to train on, within --limit."""
    if settings.limit and settings.limit < len(examples):
        examples = random.Random(settings.seed).sample(examples, settings.limit)
    if (count := len({plain_value(example.text) for example in examples})) < FEWEST_ROWS:
        raise InputError(
            f"{source}: gives {count} different labelled texts; training needs {FEWEST_ROWS}, "
            "and does well from a few hundred"
        )
    return examples


def confident_half(confidences: Sequence[float]) -> list[int]:
    """The places of the more confident half of the rows."""
    ranked = sorted(range(len(confidences)), key=lambda at: -confidences[at])
    return ranked[: (len(ranked) + 1) // 2]
