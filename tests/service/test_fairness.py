"""One client must not hold up another, nor the end of the service."""

import socket
from concurrent.futures import ThreadPoolExecutor

from tests.service.serving import serving
from tests.service.test_admission import ask, left_open, waiting
from tests.support import Script, wait_until


def test_a_shopper_is_answered_during_a_large_request_and_a_stalled_upload_blocks_no_shutdown():
    script = Script.of(seconds=0.2)
    with serving(*script.flags) as (process, client), ThreadPoolExecutor() as pool:
        with left_open(client, *(f"Item {number}" for number in range(1000))):
            wait_until(lambda: waiting(client) > 900)
            hello = {"messages": [{"role": "user", "content": "Hello"}]}
            reply = client.post("/v1/chat/completions", json=hello)
            assert (reply.status_code, reply.json()["status"]) == (200, "ok")
            assert waiting(client) > 800
        wait_until(lambda: waiting(client) == 0)

        with socket.create_connection(("127.0.0.1", client.base_url.port)) as stalled:
            stalled.sendall(
                b'POST /v1/ask HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"'
            )
            # It takes longer than the stalled client is waited for.
            in_hand = pool.submit(ask, client, *(f"In hand {number}" for number in range(18)))
            wait_until(lambda: "In hand" in "".join(script.logged("prompt")))
            process.terminate()
            assert {result["status"] for result in in_hand.result().json()["results"]} == {"ok"}
            assert process.wait(60) == 0
