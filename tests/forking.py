"""The command in a fork of a process that has imported it: imports are most of a short run's time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["solution.cli.app", "nltk", "pint", "rich.progress", "sacrebleu", "sklearn.linear_model"]
)
_STREAMS = ("stdout", "stderr")


def run_forked(arguments, timeout):
    with tempfile.TemporaryDirectory() as folder:
        process = _FORKS.Process(target=_run, args=(arguments, dict(os.environ), folder))
        process.start()
        process.join(timeout)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(arguments, timeout)
        written = (Path(folder, name).read_text() for name in _STREAMS)
        return subprocess.CompletedProcess(arguments, process.exitcode, *written)


def _run(arguments, environment, folder):
    from solution.cli import main

    os.environ.clear()
    os.environ.update(environment)
    for descriptor, name in enumerate(_STREAMS, 1):
        os.dup2(os.open(Path(folder, name), os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.argv = ["shoptalk", *arguments]
    main()
