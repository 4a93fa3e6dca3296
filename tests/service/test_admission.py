import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import orjson

from tests.service.serving import serving
from tests.support import Script, choice, refusal, wait_until


def body(*stems):
    return {"questions": [choice(stem)["input_field"] for stem in stems]}


def ask(client, *stems, **options):
    return client.post("/v1/ask", json=body(*stems), **options)


def waiting(client):
    return float(client.get("/metrics").text.rpartition("\nshoptalk_queue ")[2].split()[0])


@contextmanager
def left_open(client, *stems):
    """A request whose client leaves at the end of the block."""
    content = orjson.dumps(body(*stems))
    head = f"POST /v1/ask HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n"
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
        connection.sendall(f"{head}Content-Type: application/json\r\n\r\n".encode() + content)
        yield


def test_a_full_queue_gets_429_until_a_client_leaves():
    script = Script.of()
    with serving(*script.flags, "--queue", 2, "--deadline", 6) as (_, client):
        with left_open(client, "SLOW", "Left 1", "Left 2", "Left 3"):
            wait_until(lambda: script.logged("prompt") and waiting(client) >= 2)
            refused = ask(client, "Late 1", "Late 2", "Late 3", "Late 4")
            assert (refused.status_code, int(refused.headers["Retry-After"]) > 0) == (429, True)
        wait_until(lambda: waiting(client) == 0)
        assert ask(client, "Next", "Last").json()["results"][1]["output"] == "2"
    assert not any("Left" in prompt for prompt in script.logged("prompt"))


def test_time_in_the_queue_counts_against_the_deadline():
    script = Script.of()
    with serving(*script.flags, "--deadline", 1) as (_, client), ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda n: ask(client, f"SLOW {n}").json(), range(6)))
    results = [result for reply in replies for result in reply["results"]]
    assert [(r["status"], "fallback" in r["marks"]) for r in results] == [("timeout", True)] * 6
    assert len(script.logged("prompt")) < 6


def test_a_dead_worker_costs_one_marked_answer_and_sigterm_finishes_the_request_in_hand():
    script = Script.of(seconds=0.3)
    with serving(*script.flags) as (process, client), ThreadPoolExecutor() as pool:
        assert "fallback" in ask(client, "DIE").json()["results"][0]["marks"]
        wait_until(lambda: ask(client, "Back?").json()["results"][0]["status"] == "ok")
        reply = pool.submit(ask, client, "In hand", "And another")
        wait_until(lambda: "In hand" in "".join(script.logged("prompt")))
        process.terminate()
        assert [result["status"] for result in reply.result().json()["results"]] == ["ok", "ok"]
        assert process.wait() == 0


def test_a_key_is_demanded_beyond_loopback_and_checked_when_given():
    script = Script.of()
    assert "needs a key" in refusal("serve", "--host", "0.0.0.0", *script.flags)
    with serving(*script.flags, "--key", "sesame") as (_, client):
        codes = [
            ask(client, "Fruit?", headers=headers).status_code
            for headers in ({}, {"Authorization": "Bearer x"}, {"Authorization": "Bearer sesame"})
        ]
        assert (codes, client.get("/metrics").status_code) == ([401, 401, 200], 401)


def test_a_model_that_cannot_load_ends_the_service():
    flags = [*Script.of().flags, "--model", "absent.json", "--port", 0]
    assert "absent.json" in refusal("serve", *flags, code=1)
