"""The steps of notebooks/two_t4s.ipynb.

This runs in the host's kernel before anything is installed, so it uses the standard library alone,
and runs Shoptalk in an environment of its own: the host's PyTorch is not the one that vLLM needs.
"""

import json
import shutil
import subprocess
import sys
import venv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from solution.errors import ShoptalkError
from solution.resources import SHIPPED

PROTOCOLS = ("direct", "shoptalk")
_TUNED = "4-bit"
_DOCTORS_SETTINGS = ("model", "backend", "base_url", "dtype", "context_length", "tensor_parallel")


@dataclass(frozen=True, slots=True)
class Notebook:
    environment: Path
    out: Path
    settings: Mapping[str, object]  # named as the flags are

    def install(self, requirements: Path) -> None:
        _install(self.environment, "-r", requirements)

    def restore(self, inputs: Path) -> None:
        """A host starts with an empty folder, and offers an earlier run's output as an input."""
        pattern = f"{self.out.name}/adapter/training.json"
        saved = [found for depth in range(5) for found in inputs.glob("*/" * depth + pattern)]
        if saved and not self.out.exists():
            latest = max(saved, key=lambda found: found.stat().st_mtime).parents[1]
            shutil.copytree(latest, self.out, copy_function=shutil.copyfile)
            print(f"Resuming from {latest}")

    def tune(self, recipe: Path, score_on: Path, hours: float) -> None:
        """Train, merge and quantise. Each step is skipped if its result is there."""
        adapter, tuned = self.out / "adapter", self.out / _TUNED
        if (tuned / "config.json").exists():
            return
        _install(self.environment, f"{SHIPPED}[qlora]")
        limits = {"score_on": score_on, "budget": hours * 60, "out": adapter}
        self._shoptalk("train", "lora", recipe, *_flags(limits))
        # 16-bit weights are too large for the saved outputs.
        merged = self.environment.with_name(f"{self.environment.name}-merged")
        if not merged.exists():
            self._shoptalk("train", "merge", adapter, "--score-on", score_on, "--out", merged)
        # llm-compressor and vLLM pin different releases of compressed-tensors.
        other = self.environment.with_name(f"{self.environment.name}-quantize")
        _install(other, f"{SHIPPED}[quantize]")
        Notebook(other, self.out, {})._shoptalk(
            "quantize", score_on, "--model", merged, "--out", tuned
        )

    def doctor(self) -> None:
        known = {name: value for name, value in self.settings.items() if name in _DOCTORS_SETTINGS}
        self._shoptalk("doctor", *_flags(known))

    def score(self, file: Path) -> None:
        """A run for each protocol and for the tuned model. Running it again resumes them."""
        for name, own in self._runs.items():
            self._shoptalk("shop", file, *_flags({**self.settings, **own, "out": self.out / name}))

    def show_table(self) -> None:
        self._shoptalk("compare", *(self.out / protocol for protocol in self._runs))
        print("\n| protocol | score | samples | late or failed | loading, s | answering, s |")
        print("|---" * 6 + "|")
        for protocol in self._runs:
            summary = json.loads((self.out / protocol / "summary.json").read_bytes())
            score = "unscored" if summary["score"] is None else f"{summary['score']:.3f}"
            failed = summary["samples"] - summary["status"].get("ok", 0)
            seconds = "{load:.0f} | {answer:.1f}".format(**summary["seconds"])
            print(f"| {protocol} | {score} | {summary['samples']} | {failed} | {seconds} |")

    @property
    def _runs(self) -> dict[str, dict[str, object]]:
        runs: dict[str, dict[str, object]] = {name: {"protocol": name} for name in PROTOCOLS}
        tuned = self.out / _TUNED
        return runs | ({"tuned": {"model": tuned}} if tuned.exists() else {})

    def _shoptalk(self, *arguments: object) -> None:
        _run(self.environment / "bin" / "python", SHIPPED / "run.py", *arguments)


def _install(environment: Path, *wanted: object) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        raise ShoptalkError("Shoptalk needs Python 3.11 or later; choose a newer runtime")
    # The host's pip does the work, since hosts' Pythons often cannot make one of their own.
    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    _run(sys.executable, "-m", "pip", "--python", python, "install", "-q", *wanted)


def _flags(settings: Mapping[str, object]) -> list[str]:
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in settings.items()
        if value is not None and value is not False
    ]


def _run(*command: object) -> None:
    """A notebook shows only what goes through `print`, and not a child's own output."""
    words = [str(word) for word in command]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
    if process.returncode:
        raise ShoptalkError(f"`{' '.join(words)}` failed; its output above names the cause")
