"""Time and memory of a specialist on a large table, and of `--update` after 1% of it has changed.

python -m benchmarks.large_table attributes_test.csv SPECIALIST --group category
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import orjson

from solution.files.tables import Sheet, read_sheet
from solution.methods.specialists import read_description

RUN = Path(__file__).resolve().parent.parent / "run.py"


def distinct_rows(sheet: Sheet, text: str, count: int) -> list[list[str]]:
    """The table's rows over and over, each text with a number so that none is a repeat."""
    place = sheet.header.index(text)
    rows = [list(sheet.rows[number % len(sheet.rows)]) for number in range(count)]
    for number, row in enumerate(rows):
        row[place] += f" #{number}"
    return rows


def measure(name: str, command: list[str], folder: Path) -> float:
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - started
    if status:
        sys.exit(f"{name} failed")
    summary = orjson.loads((folder / "summary.json").read_bytes())
    print(
        f"{name}: {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), "
        f"peak {usage.ru_maxrss / 2**20:.2f} GiB, {summary['samples']} rows, "
        f"{summary.get('reused', 0)} reused, {summary['seconds']}, score {summary['score']}"
    )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("specialist", type=Path)
    parser.add_argument("--text", default="title")
    parser.add_argument("--rows", type=int, default=50_000)
    options, flags = parser.parse_known_args()
    sheet, chance = read_sheet(options.table, [options.text]), random.Random(0)
    rows = distinct_rows(sheet, options.text, options.rows)
    with tempfile.TemporaryDirectory() as scratch:
        table, out = Path(scratch, "table.csv"), Path(scratch, "run")
        command = [sys.executable, str(RUN), read_description(options.specialist).kind, str(table)]
        command += ["--text", options.text, "--specialist", str(options.specialist), *flags]
        command += ["--out", str(out), "--update"]

        def run(name: str) -> float:
            with table.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([sheet.header, *rows])
            return measure(name, command, out)

        first = run("first run")
        for row in chance.sample(rows, len(rows) // 100):
            row[sheet.header.index(options.text)] += " (new)"
        chance.shuffle(rows)
        print(f"the update took {run('1% changed, all moved') / first:.1%} of that")


if __name__ == "__main__":
    main()
