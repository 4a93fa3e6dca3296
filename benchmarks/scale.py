"""How time and memory grow with the input.

python -m benchmarks.scale questions          the run loop, with an engine that takes no time
python -m benchmarks.scale corpus train.txt   the index, on sessions remixed from a real file
"""

import json
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.speed import peak_memory
from solution.cli.terminal import show_table
from solution.files.conversations.reading import read_conversations
from solution.multiturn.task import SelectSettings
from solution.resources import SAMPLES
from solution.runs.scorecard import Table

QUESTIONS = (20_598, 205_980)
SESSIONS = (100_000, 1_000_000)
LOOK_UPS = 300


def timed(command: list[Any]) -> tuple[float, float]:
    started = time.monotonic()
    memory = peak_memory(command)
    return time.monotonic() - started, memory


def questions(scratch: Path) -> Table:
    rows = [json.loads(line) for line in (SAMPLES / "shop.jsonl").read_bytes().splitlines()]
    (scratch / "script.json").write_text('{"log": false}')
    engine = [
        "--backend",
        "tests.scripted:ScriptedEngine",
        "--model",
        scratch / "script.json",
        "--encoder",
        "none",
    ]
    results = []
    for count in QUESTIONS:
        with (scratch / "questions.jsonl").open("w") as file:
            for number in range(count):
                row = rows[number % len(rows)]
                # A metric that runs an encoder would time the encoder.
                metric = row["metric"].replace("sent-transformer", "rougel")
                print(
                    json.dumps(
                        row
                        | {"input_field": f"Case {number}. {row['input_field']}", "metric": metric}
                    ),
                    file=file,
                )
        seconds, memory = timed(
            ["run.py", "shop", scratch / "questions.jsonl", *engine, "--out", scratch / str(count)]
        )
        results.append((count, seconds, 1000 * seconds / count, memory))
    return Table(
        "Whole command", ("questions", "seconds", "ms a question", "peak RAM, GiB"), results
    )


def corpus(scratch: Path, source: Path) -> Table:
    """Utterances are spliced from halves of real ones, so that the vocabulary grows as a real one does."""
    sessions = [record.value.texts for record in read_conversations(source)]
    said = [text for session in sessions for text in session]
    chance, path = random.Random(0), scratch / "corpus.txt"
    os.environ["SHOPTALK_CACHE"] = str(scratch / "cache")
    results = []
    for count in SESSIONS:
        with path.open("w") as file:
            for _ in range(count):
                for text in chance.choice(sessions):
                    other = chance.choice(said)
                    print(text[: (len(text) + 1) // 2] + other[len(other) // 2 :], file=file)
                print(file=file)
        build = f"from solution.multiturn.task import SelectSettings as S; S(corpus={str(path)!r}).open_corpus()"
        seconds, memory = timed(["-c", build])
        index = SelectSettings(corpus=path).open_corpus()
        assert index
        waits = []
        for query in chance.sample(said, LOOK_UPS):
            started = time.monotonic()
            index.search(query, 40)
            waits.append(1000 * (time.monotonic() - started))
        results.append((count, index.size, seconds, memory, statistics.median(waits), max(waits)))
    return Table(
        "Index",
        ("sessions", "pairs", "building, s", "peak RAM, GiB", "median look-up, ms", "slowest, ms"),
        results,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        show_table(
            questions(Path(folder))
            if sys.argv[1] == "questions"
            else corpus(Path(folder), Path(sys.argv[2]))
        )
