"""The steps of notebooks/two_t4s.ipynb.

This runs in the host's kernel before anything is installed, so it uses the standard library alone,
and runs Shoptalk in an environment of its own: the host's PyTorch is not the one that vLLM needs.
"""

import json
import subprocess
import sys
import venv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from solution.errors import ShoptalkError
from solution.resources import SHIPPED

PROTOCOLS = ("direct", "shoptalk")
_DOCTORS_SETTINGS = ("model", "backend", "base_url", "dtype", "context_length", "tensor_parallel")


@dataclass(frozen=True, slots=True)
class Notebook:
    environment: Path
    out: Path
    settings: Mapping[str, object]  # named as the flags are

    def install(self, requirements: Path) -> None:
        if sys.version_info < (3, 11):  # noqa: UP036
            raise ShoptalkError("Shoptalk needs Python 3.11 or later; choose a newer runtime")
        # The host's pip does the work, since hosts' Pythons often cannot make one of their own.
        venv.create(self.environment, symlinks=True)
        _run(sys.executable, "-m", "pip", "--python", self._python, "install", "-qr", requirements)

    def doctor(self) -> None:
        known = {name: value for name, value in self.settings.items() if name in _DOCTORS_SETTINGS}
        self._shoptalk("doctor", *_flags(known))

    def score(self, file: Path) -> None:
        """A run for each protocol, one after the other. Running it again resumes them."""
        for protocol in PROTOCOLS:
            chosen = {**self.settings, "protocol": protocol, "out": self.out / protocol}
            self._shoptalk("shop", file, *_flags(chosen))

    def show_table(self) -> None:
        self._shoptalk("compare", *(self.out / protocol for protocol in PROTOCOLS))
        print("\n| protocol | score | samples | late or failed | loading, s | answering, s |")
        print("|---" * 6 + "|")
        for protocol in PROTOCOLS:
            summary = json.loads((self.out / protocol / "summary.json").read_bytes())
            score = "unscored" if summary["score"] is None else f"{summary['score']:.3f}"
            failed = summary["samples"] - summary["status"].get("ok", 0)
            seconds = "{load:.0f} | {answer:.1f}".format(**summary["seconds"])
            print(f"| {protocol} | {score} | {summary['samples']} | {failed} | {seconds} |")

    @property
    def _python(self) -> Path:
        return self.environment / "bin" / "python"

    def _shoptalk(self, *arguments: object) -> None:
        _run(self._python, SHIPPED / "run.py", *arguments)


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
