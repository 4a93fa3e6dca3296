"""The real back ends, each with the small model."""

import os
import socket
import subprocess
from contextlib import closing, contextmanager

import httpx

from solution.engine.contract import EngineSpec
from solution.engine.supervision.watchdog import Watchdog
from tests.support import ROOT, SMALL_MODEL, wait_until

CONTEXT = 1024
VLLM_ON_CPU = {"VLLM_CPU_KVCACHE_SPACE": "2", "GLOO_SOCKET_IFNAME": "lo"}


@contextmanager
def llama_server():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    folder = ROOT / ".venv-llama"
    flags = [
        "-m",
        folder / "model.gguf",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "-c",
        4 * CONTEXT,
        "-np",
        2,
    ]
    flags += ["-t", os.environ.get("OMP_NUM_THREADS", 2)]
    server = subprocess.Popen(
        [folder / "bin" / "llama-server", *map(str, flags)], stderr=subprocess.DEVNULL
    )

    def is_up():
        try:
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success
        except httpx.HTTPError:
            return False

    try:
        wait_until(is_up)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


@contextmanager
def real_engine(backend):
    if backend == "openai":
        with (
            llama_server() as url,
            closing(
                Watchdog(EngineSpec(backend, "default", url, context_length=CONTEXT))
            ) as engine,
        ):
            engine.wait_ready()
            yield engine
    else:
        with closing(
            Watchdog(
                EngineSpec(backend, SMALL_MODEL, dtype="float32", context_length=CONTEXT),
                VLLM_ON_CPU,
            )
        ) as engine:
            engine.wait_ready()
            yield engine
