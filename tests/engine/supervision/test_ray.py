import secrets
import subprocess
import sys

from tests.support import (
    ROOT,
    Script,
    choice,
    command,
    is_running,
    outputs,
    refusal,
    summary,
    wait_until,
    write_lines,
)


def test_two_nodes_answer_as_one_process_and_one_may_die(monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # which keeps Ray on loopback
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    rows = [
        {"input_field": f"Fruit {n}?\n0. {a}\n1. {b}"} | {"is_multiple_choice": True}
        for n in range(60)
        for a, b in [("pear", "x"), ("x", "pear")]
    ]
    Script.of("local").run("shop", write_lines("in.jsonl", rows), out="local")
    script = Script.of(seconds=0.15)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, ROOT / "tests" / "ray_nodes.py"], **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        run = subprocess.Popen(
            command("shop", "in.jsonl", *script.flags, "--ray", address, "--out", "out")
        )
        try:
            wait_until(lambda: len(set(script.logged("pid"))) == 2)
            print(file=cluster.stdin, flush=True)
            wait_until(
                lambda: sum(map(is_running, script.logged("loaded"))) == 1 or run.poll() is not None
            )
            assert run.poll() is None
            assert run.wait(240) == 0
        finally:
            run.kill()
    assert (outputs(), summary()["status"]["ok"]) == (outputs("local"), 120)
    wait_until(lambda: not any(map(is_running, script.logged("loaded"))))


def test_a_cluster_that_is_not_there():
    flags = (*Script.of().flags, "--ray", "127.0.0.1")
    assert "HOST:PORT" in refusal("shop", write_lines("in.jsonl", [choice()]), *flags, code=1)
