"""Our own work on one sample, from the usual size to past the limit, under a cap on memory.

    python -m benchmarks.large_samples SESSIONS DIALOGUES

The files are a corpus for `select` and one for `persona`, which also lend the samples their words.
The encoders are real, and the engine takes no time.
"""

import argparse
import json
import random
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from solution.api import TASKS
from solution.cli.terminal import show_table
from solution.engine.hardware.gpus import GIB
from solution.errors import InputError
from solution.methods.chinese import session_pairs
from solution.persona.files import read_pairs
from solution.runs.scorecard import Table
from solution.runs.solver import Solver

MEMORY_CAP = 3 * GIB
Cases = Iterator[tuple[str, dict[str, Any]]]


def selections(corpus: Path, chance: random.Random) -> Cases:
    said = [pair.reply for pair in session_pairs(corpus)]
    for count, lines in ((10, 1), (100, 1), (1000, 1), (1000, 35), (10_000, 1)):
        candidates = ["".join(chance.sample(said, lines)) for _ in range(count)]
        yield f"{count:,} candidates", {"context": chance.sample(said, 4), "candidates": candidates}


def turns(corpus: Path, chance: random.Random) -> Cases:
    said = [pair.reply for pair in read_pairs(corpus)]
    sizes = (
        (5, 13, 1),
        (50, 130, 1),
        (500, 1300, 1),
        (5000, 5000, 1),
        (5, 1, 10_000),
        (5, 1, 30_000),
    )
    for statements, utterances, lines in sizes:
        dialogue = [
            {"persona_id": "BA"[left % 2], "text": " ".join(chance.choices(said, k=lines))}
            for left in range(utterances, 0, -1)
        ]
        row = {"persona B": chance.choices(said, k=statements), "dialogue": dialogue}
        yield f"{statements:,} statements, {utterances:,} utterances", row


def measure(task: str, corpus: Path, cases: Cases, scratch: Path) -> Iterator[tuple[Any, ...]]:
    family, script, source = TASKS[task], scratch / "script.json", scratch / "sample.json"
    writes = [["Reply in Chinese", "我很好，谢谢。"]]
    script.write_text(json.dumps({"log": False, "writes": writes}))
    settings = family.settings_type.load(
        backend="tests.scripted:ScriptedEngine", model=str(script), corpus=corpus
    )
    with closing(Solver[Any].start(family, settings)) as solver:
        for name, row in cases:
            characters = source.write_text(json.dumps(row, ensure_ascii=False))
            started, spent = time.monotonic(), time.process_time()
            try:
                [prediction] = solver.solve_in_order(
                    map(family.question, family.read(source, settings))
                )
                result = ", ".join([prediction.status, *prediction.marks])
            except InputError:
                result = "refused"
            times = time.monotonic() - started, time.process_time() - spent
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / GIB
            yield task, name, characters, *times, peak, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("dialogues", type=Path)
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    chance = random.Random(0)
    rows: list[tuple[Any, ...]] = []
    with tempfile.TemporaryDirectory() as scratch:
        for task, corpus, cases in (
            ("persona", arguments.dialogues, turns),
            ("select", arguments.sessions, selections),
        ):
            rows += measure(task, corpus, cases(corpus, chance), Path(scratch))
    columns = (
        "task",
        "sample",
        "characters",
        "seconds",
        "CPU seconds",
        "peak RAM so far, GiB",
    )
    show_table(Table("One large sample", (*columns, "result"), rows))


if __name__ == "__main__":
    main()
