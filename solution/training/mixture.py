"""From a recipe to the rows to train on and to hold out, with a count of all that are left out."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from solution.errors import InputError
from solution.runs.training_rows import TrainingExample, TrainingRow
from solution.settings import Settings
from solution.training.sources import RecipeSource

IN_A_TEST = "a test file has it"
TOO_LONG = "it is longer than --context-length"
_MOST_HELD_OUT = 500


@dataclass(frozen=True, slots=True)
class Mixture:
    training: list[TrainingRow]
    validation: list[TrainingRow]
    left_out: Counter[str]  # by cause


def mix(
    sources: Sequence[RecipeSource],
    tests: Sequence[RecipeSource],
    settings: Settings,
    validation: float,
    fits: Callable[[TrainingExample], bool],
) -> Mixture:
    chance, left_out = random.Random(settings.seed), Counter[str]()
    unseen = {key for test in tests for row in test.rows(settings) for key in row.keys}
    drawn: list[tuple[TrainingRow, float]] = []
    for source in sources:
        rows: list[TrainingRow] = []
        faults = Counter[str]()
        for row in _evenly(source.rows(settings), chance):
            if len(rows) == source.cap:
                break
            if fault := _fault(row, unseen, fits):
                faults[fault] += 1
            else:
                rows.append(row)
        if not rows:
            causes = "".join(f"; {n} left out, because {why}" for why, n in faults.items())
            raise InputError(
                f"{source.file}: has no row with an answer to train on{causes}; "
                "add some, or name its task"
            )
        left_out += faults
        drawn += [(row, source.weight) for row in rows]
    chance.shuffle(drawn)
    drawn = drawn[: settings.limit]
    held = min(_MOST_HELD_OUT, len(drawn) - 1, max(round(len(drawn) * validation), validation > 0))
    # Repeated only now, so that no copy of a held-out row is trained on.
    training = [row for row, weight in drawn[held:] for _ in range(int(weight + chance.random()))]
    chance.shuffle(training)
    return Mixture(training or [drawn[-1][0]], [row for row, _ in drawn[:held]], left_out)


def _evenly(rows: Iterable[TrainingRow], chance: random.Random) -> Iterable[TrainingRow]:
    """In a random order in which the groups take turns, so that a cap cuts the largest."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.group].append(row)
    for members in groups.values():
        chance.shuffle(members)
    return (row for turn in zip_longest(*groups.values()) for row in turn if row)


def _fault(row: TrainingRow, unseen: set[str], fits: Callable[[TrainingExample], bool]) -> str:
    if row.keys & unseen:
        return IN_A_TEST
    return row.fault or ("" if all(map(fits, row.examples)) else TOO_LONG)
