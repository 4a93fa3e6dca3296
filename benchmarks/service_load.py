"""64 clients of `serve`, with a scripted engine whose worker is killed midway.

python -m benchmarks.service_load
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

CLIENTS, QUEUE, DEADLINE, SECONDS = 64, 40, 3, 40
SCRIPT = {"concurrency": 8, "seconds": 0.1, "log": False}
BODY = {"questions": ["Which is a fruit?\n0. brick\n1. pear"], "is_multiple_choice": True}


def keep_asking(client: httpx.Client, until: float) -> list[tuple[str, float]]:
    outcomes = []
    while (started := time.monotonic()) < until:
        reply = client.post("/v1/ask", json=BODY)
        outcome = reply.json()["results"][0]["status"] if reply.is_success else reply.status_code
        outcomes.append((str(outcome), time.monotonic() - started))
        time.sleep(int(reply.headers.get("Retry-After", 0)))
    return outcomes


def load(server: psutil.Process, client: httpx.Client) -> None:
    while not client.get("/health").is_success:
        time.sleep(0.1)
    until, memory = time.monotonic() + SECONDS, []
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_asking, client, until) for _ in range(CLIENTS)]
        for quarter in range(4):
            time.sleep(SECONDS / 4)
            memory.append(server.memory_info().rss >> 20)
            for worker in server.children() if quarter == 1 else ():
                worker.kill()
    outcomes = [outcome for each in clients for outcome in each.result()]
    print(dict(Counter(outcome for outcome, _ in outcomes)))
    print(f"slowest: {max(seconds for _, seconds in outcomes):.2f} s of {DEADLINE}")
    print(f"the service's memory after each quarter: {memory} MiB")


def main(script: Path) -> None:
    script.write_text(json.dumps(SCRIPT))
    flags = f"--port 0 --queue {QUEUE} --deadline {DEADLINE} --encoder none --model {script}"
    command = [sys.executable, "run.py", "serve", "--backend", "tests.scripted:ScriptedEngine"]
    server = psutil.Popen(
        [*command, *flags.split()],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": "."},
    )
    try:
        address = re.findall(r"http://[\d.:]+", server.stderr.readline())[0]
        with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
            load(server, client)
    finally:
        server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "script.json"))
