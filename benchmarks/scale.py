"""How time and memory grow with the input: python -m benchmarks.scale --help"""

import csv
import json
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx
import psutil
import typer

from benchmarks.speed import peak_memory
from solution.api import TASKS
from solution.engine.hardware.gpus import GIB
from solution.errors import InputError
from solution.files.conversations.reader import read_conversations
from solution.files.tables import read_sheet
from solution.methods.chinese import session_pairs
from solution.methods.specialists import read_description
from solution.multiturn.task import SelectSettings
from solution.persona.files import read_pairs
from solution.runs.solver import Solver

SCRIPTED = "tests.scripted:ScriptedEngine"
MEMORY_CAP = 3 * GIB
# Each ends with the lines of the corpus in one candidate or utterance.
SELECTIONS = ((10, 1), (100, 1), (1000, 1), (1000, 35), (10_000, 1))
TURNS = ((5, 13, 1), (50, 130, 1), (500, 1300, 1), (5000, 5000, 1), (5, 1, 10_000), (5, 1, 30_000))
CLIENTS, QUEUE, DEADLINE = 64, 40, 3
QUESTION = {"questions": ["Which is a fruit?\n0. brick\n1. pear"], "is_multiple_choice": True}

app = typer.Typer(add_completion=False)
chance = random.Random(0)


@app.callback()
def in_scratch(context: typer.Context) -> None:
    context.obj = Path(context.with_resource(tempfile.TemporaryDirectory()))
    os.environ["SHOPTALK_CACHE"] = str(context.obj / "cache")


@app.command()
def corpus(context: typer.Context, sessions: Path, size: int = 1_000_000) -> None:
    """The index, on lines spliced from real ones, so that the vocabulary grows as a real one does."""
    real = [record.value.texts for record in read_conversations(sessions)]
    said, path = [text for session in real for text in session], context.obj / "corpus.txt"
    with path.open("w") as file:
        for _ in range(size):
            for text in chance.choice(real):
                other = chance.choice(said)
                print(text[: (len(text) + 1) // 2] + other[len(other) // 2 :], file=file)
            print(file=file)
    settings = "from solution.multiturn.task import SelectSettings"
    timed("building", "-c", f"{settings}; SelectSettings(corpus={str(path)!r}).open_corpus()")
    index, waits = SelectSettings(corpus=path).open_corpus(), []
    assert index
    for query in chance.choices(said, k=300):
        started = time.monotonic()
        index.search(query, 40)
        waits.append(1000 * (time.monotonic() - started))
    print(f"a look-up: {statistics.median(waits):.1f} ms, and at most {max(waits):.1f}")


@app.command()
def sample(context: typer.Context, sessions: Path, dialogues: Path) -> None:
    """Our own work on one sample, up to past the limit, with real encoders and no model."""
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    script, source = context.obj / "script.json", context.obj / "sample.json"
    script.write_text(
        json.dumps({"log": False, "writes": [["Reply in Chinese", "我很好，谢谢。"]]})
    )
    for task, path, rows in (("persona", dialogues, turns), ("select", sessions, selections)):
        family = TASKS[task]
        settings = family.settings_type.load(backend=SCRIPTED, model=str(script), corpus=path)
        with closing(Solver[Any].start(family, settings)) as solver:
            for row in rows(path):
                characters = source.write_text(json.dumps(row, ensure_ascii=False))
                started = time.monotonic()
                try:
                    questions = map(family.question, family.read(source, settings))
                    [prediction] = solver.solve_in_order(questions)
                    result = ", ".join([prediction.status, *prediction.marks])
                except InputError:
                    result = "refused"
                seconds = time.monotonic() - started
                print(f"{task}, {characters:,} characters: {seconds:.2f} s, {result}")


@app.command()
def table(
    context: typer.Context, file: Path, specialist: Path, group: str = "", size: int = 50_000
) -> None:
    """A specialist on many different titles, and `--update` after 1% of them have changed."""
    sheet, large = read_sheet(file, ["title"]), context.obj / "table.csv"
    title = sheet.header.index("title")
    rows = [list(sheet.rows[number % len(sheet.rows)]) for number in range(size)]
    for number, row in enumerate(rows):
        row[title] += f" #{number}"
    command = [read_description(specialist).kind, large, "--text=title", "--update"]
    command += [f"--specialist={specialist}", f"--out={context.obj / 'run'}"]
    command += [f"--group={group}"] if group else []
    for name in ("first run", "1% changed, all moved"):
        with large.open("w", newline="", encoding="utf-8") as written:
            csv.writer(written).writerows([sheet.header, *rows])
        timed(name, "run.py", *command)
        for row in chance.sample(rows, size // 100):
            row[title] += " (new)"
        chance.shuffle(rows)


@app.command()
def service(context: typer.Context, seconds: int = 40) -> None:
    """64 clients of `serve`, with a scripted engine whose worker is killed midway."""
    script = context.obj / "script.json"
    script.write_text(json.dumps({"concurrency": 8, "seconds": 0.1, "log": False}))
    flags = f"--port 0 --queue {QUEUE} --deadline {DEADLINE} --encoder none --backend {SCRIPTED}"
    server = psutil.Popen(
        [sys.executable, "run.py", "serve", *flags.split(), "--model", script],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": "."},
    )
    context.call_on_close(server.terminate)
    address = re.findall(r"http://[\d.:]+", server.stderr.readline())[0]
    client = context.with_resource(httpx.Client(base_url=address, timeout=60, trust_env=False))
    while not client.get("/health").is_success:
        time.sleep(0.1)
    until, memory = time.monotonic() + seconds, []
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_asking, client, until) for _ in range(CLIENTS)]
        for quarter in range(4):
            time.sleep(seconds / 4)
            memory.append(server.memory_info().rss >> 20)
            for worker in server.children() if quarter == 1 else ():
                worker.kill()
    outcomes, waits = zip(*(pair for each in clients for pair in each.result()), strict=True)
    print(dict(Counter(outcomes)))
    print(f"slowest: {max(waits):.2f} s of {DEADLINE}")
    print(f"the service's memory after each quarter: {memory} MiB")


def timed(name: str, *command: Any) -> None:
    started = time.monotonic()
    memory = peak_memory(list(command))
    print(f"{name}: {time.monotonic() - started:.1f} s, and at most {memory:.2f} GiB")


def selections(sessions: Path) -> Iterator[dict[str, Any]]:
    said = [pair.reply for pair in session_pairs(sessions)]
    for count, lines in SELECTIONS:
        candidates = ["".join(chance.choices(said, k=lines)) for _ in range(count)]
        yield {"context": chance.choices(said, k=4), "candidates": candidates}


def turns(dialogues: Path) -> Iterator[dict[str, Any]]:
    said = [pair.reply for pair in read_pairs(dialogues)]
    for statements, utterances, lines in TURNS:
        dialogue = [
            {"persona_id": "BA"[left % 2], "text": " ".join(chance.choices(said, k=lines))}
            for left in range(utterances, 0, -1)
        ]
        yield {"persona B": chance.choices(said, k=statements), "dialogue": dialogue}


def keep_asking(client: httpx.Client, until: float) -> list[tuple[str, float]]:
    outcomes = []
    while (started := time.monotonic()) < until:
        reply = client.post("/v1/ask", json=QUESTION)
        outcome = reply.json()["results"][0]["status"] if reply.is_success else reply.status_code
        outcomes.append((str(outcome), time.monotonic() - started))
        time.sleep(int(reply.headers.get("Retry-After", 0)))
    return outcomes


if __name__ == "__main__":
    app()
