"""Driving the real command line, and reading what it leaves."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.forking import run_forked
from tests.scripted import BACKEND

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "dev_data"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DATA = Path(os.environ.get("SHOPTALK_DATA", ROOT.parent / "shared" / "data"))
BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="set SHOPTALK_DATA to the real data sets")


def command(*arguments):
    return [sys.executable, str(ROOT / "run.py"), *map(str, arguments)]


def shoptalk(*arguments, code=0, **options):
    """With `options` for `subprocess.run`, it gets a new interpreter."""
    if options:
        done = subprocess.run(
            command(*arguments), capture_output=True, text=True, timeout=900, **options
        )
    else:
        done = run_forked(list(map(str, arguments)), timeout=900)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def refusal(*arguments, code=2):
    """The one line of an error."""
    lines = [
        line
        for line in shoptalk(*arguments, code=code).stderr.splitlines()
        if line.startswith("error: ")
    ]
    assert len(lines) == 1
    return lines[0]


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    return Path(path)


def predictions(folder="out"):
    return sorted(read_lines(Path(folder) / "predictions.jsonl"), key=lambda row: row["id"])


def outputs(folder="out"):
    return [row["output"] for row in predictions(folder)]


def summary(folder="out"):
    return json.loads((Path(folder) / "summary.json").read_text())


def choice(stem="Which is a fruit?", **fields):
    text = f"{stem}\n0. brick\n1. sock\n2. pear\nAnswer: "
    return {"input_field": text, "is_multiple_choice": True, "output_field": 2, **fields}


def open_question(text):
    return {"input_field": text, "is_multiple_choice": False}


def wait_until(condition, seconds=120):
    give_up = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < give_up, "gave up waiting"
        time.sleep(0.02)


def count_lines(path):
    return Path(path).read_bytes().count(b"\n") if Path(path).exists() else 0


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@dataclass
class Script:
    """A scripted engine in the current folder, with the flags and settings that select it."""

    path: Path

    @classmethod
    def of(cls, name="script", **script):
        path = Path(f"{name}.json").resolve()
        path.write_text(json.dumps({"prefer": ["pear"], **script}))
        return cls(path)

    @property
    def settings(self):
        return {"backend": BACKEND, "model": str(self.path), "encoder": "none"}

    @property
    def flags(self):
        return [part for name, value in self.settings.items() for part in (f"--{name}", value)]

    def logged(self, key):
        log = self.path.with_suffix(".log")
        return [entry[key] for entry in (read_lines(log) if log.exists() else []) if key in entry]

    def run(self, task, file, *flags, out="out", code=0):
        return shoptalk(task, file, *self.flags, "--out", out, *flags, code=code)
