"""What 4 bits cost and gain: a model in 8 bits beside its 4-bit checkpoints, on a CPU.

    python -m benchmarks.four_bits speed MODEL CHECKPOINT...
    python -m benchmarks.four_bits scores MODEL CHECKPOINT... --file FILE... --out DIR [--rows N]

Scores are taken with no deadline. Their runs resume, also with a larger --rows.
"""

import argparse
import json
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.batching import HERE, shuffled
from benchmarks.speed import peak_memory
from solution.cli.terminal import show_table
from solution.engine.contract import Deadline, GenerateRequest, Prompt
from solution.files.records import read_records
from solution.runs.scorecard import Table
from solution.shop.evaluation.files import read_shop

BATCHES = (1, 8, 32)


def speeds(name: str) -> list[Any]:
    import torch

    from solution.engine.backends.transformers.generation import GeneratedSequence, Vocabulary
    from solution.engine.backends.transformers.loader import load_causal_model, number_format
    from solution.engine.backends.transformers.runners import runner_for
    from solution.engine.backends.transformers.scheduler import Scheduler

    def tokens_a_second(sequences: int, prompt: int, generated: int) -> float:
        forever, vocabulary = Deadline.after(3600), Vocabulary(str, ())
        request = GenerateRequest(Prompt(()), generated, temperature=1.0)  # so none is speculated
        prompts = torch.randint(1000, (sequences, prompt)).tolist()
        batch = [GeneratedSequence(tuple(ids), 0, request, forever, vocabulary) for ids in prompts]
        started = time.monotonic()
        scheduler.run(batch, forever)
        return sum(sequence.computed_tokens for sequence in batch) / (time.monotonic() - started)

    started = time.monotonic()
    model = load_causal_model(name)
    with torch.inference_mode():
        scheduler = Scheduler(runner_for(model, tolerance=0.6))
    loading = time.monotonic() - started
    prefill = median(tokens_a_second(1, 256, 1) for _ in range(3))
    decode = [tokens_a_second(count, 1, 6) for count in BATCHES]
    return [" on ".join(number_format(model).values()), loading, prefill, *decode]


def speed_table(models: list[str]) -> Table:
    rows = []
    for name in models:
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:
            rows.append([name, *apart.submit(speeds, name).result()])
    headings = ("model", "layers", "loading, s", "prefill", *(f"decode, {n}" for n in BATCHES))
    return Table("Tokens a second", headings, rows)


def score_table(models: list[str], file: Path, rows: int | None, out: Path) -> Table:
    questions = shuffled(file, out) if rows else file
    choices = [at for at, row in enumerate(read_shop(questions)[:rows]) if row.is_multiple_choice]
    table, first_picks = [], None
    for name in models:
        folder = out / f"{Path(name).name}-{file.stem}"
        flags = ["--model", name, "--deadline", 3000, *(["--limit", rows] if rows else [])]
        memory = peak_memory([HERE / "run.py", "shop", questions, *flags, "--out", folder])
        summary = json.loads((folder / "summary.json").read_bytes())
        lines = [line.value for line in read_records(folder / "predictions.jsonl")]
        outputs = {line["id"]: line["output"] for line in lines}
        first_picks = first_picks or outputs
        changed = sum(outputs[at] != first_picks[at] for at in choices)
        counts = summary["status"]["ok"], f"{changed} of {len(choices)}"
        table.append([name, summary["score"], *counts, summary["seconds"]["answer"], memory])
    headings = ("model", "score", "ok", "picks changed", "seconds", "peak GiB, of what was left")
    return Table(file.name, headings, table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("speed", "scores"))
    parser.add_argument("models", nargs="+")
    parser.add_argument("--file", type=Path, action="append", default=[])
    parser.add_argument("--rows", type=int, help="A seeded sample of each file.")
    parser.add_argument("--out", type=Path, default=Path("runs/four-bits"))
    arguments = parser.parse_args()
    if arguments.measure == "speed":
        show_table(speed_table(arguments.models))
    for file in arguments.file:
        show_table(score_table(arguments.models, file, arguments.rows, arguments.out))


if __name__ == "__main__":
    main()
