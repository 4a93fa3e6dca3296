"""The real `serve` command, on a free port of loopback."""

import re
import subprocess
from contextlib import contextmanager

import httpx

from tests.support import command, wait_until


@contextmanager
def serving(*flags, **options):
    """Gives the process, and a client for it, once the model is ready."""
    arguments = command("serve", "--port", 0, *flags)
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            address = next(filter(None, (re.search(r"http://[\d.:]+", s) for s in process.stderr)))
            with httpx.Client(base_url=address[0], timeout=120, trust_env=False) as client:
                wait_until(lambda: client.get("/health").is_success)
                yield process, client
        finally:
            process.terminate()
            assert "Traceback" not in process.stderr.read()
