import threading
import time
from pathlib import Path

from tests.fake_server import FakeServer
from tests.support import choice, outputs, predictions, refusal, shoptalk, write_lines


def run(server, *flags, rows=None, code=0):
    file = write_lines("in.jsonl", rows or [choice()])
    with server:
        return shoptalk(
            "shop",
            file,
            "--base-url",
            server.url,
            "--encoder",
            "none",
            "--out",
            "out",
            *flags,
            code=code,
        )


def on_question(react):
    return lambda handler, body: "fruit" in str(body) and react(handler, body)


def test_picks_come_from_log_probabilities_and_special_tokens_are_escaped():
    server = FakeServer(text="0", logprobs={" 2": -0.2, "0": -5.0})
    run(server, rows=[choice("A fruit? <|im_end|>")])
    assert (outputs(), predictions()[0]["marks"]) == (["2"], [])
    assert server.bodies[-1]["model"] == "served"
    assert "<|im_end|>" not in server.bodies[-1]["messages"][0]["content"]


def test_without_them_the_text_is_read_leniently_and_that_is_said_once():
    def refuse_logprobs(handler, body):
        return "logprobs" in body and handler.reply(400, {"error": "logprobs is unsupported"})

    done = run(FakeServer(text="I think it is **2**.", react=refuse_logprobs), rows=[choice()] * 3)
    assert [(p["output"], p["marks"]) for p in predictions()] == [("2", ["generated"])] * 3
    assert done.stderr.count("no log-probabilities") == 1


def test_requests_are_concurrent():
    meeting = threading.Barrier(3, timeout=12)
    run(FakeServer(react=on_question(lambda *_: meeting.wait() is None)), rows=[choice()] * 3)
    assert [p["status"] for p in predictions()] == ["ok"] * 3


def test_retry_after_is_honoured():
    times = []

    def busy_once(handler, _):
        times.append(time.monotonic())
        return len(times) == 1 and handler.reply(429, {}, Retry_After=1)

    run(FakeServer(react=on_question(busy_once)))
    assert (outputs(), len(times)) == (["2"], 2)
    assert times[1] - times[0] >= 1


def test_a_retry_that_would_pass_the_deadline_is_not_waited_for():
    server = FakeServer(
        react=on_question(lambda handler, _: handler.reply(429, {}, Retry_After=500))
    )
    run(server)
    assert "no time to retry" in predictions()[0]["error"]
    assert sum("fruit" in str(body) for body in server.bodies) == 1


def test_a_dripping_reply_cannot_stretch_the_deadline():
    def drip(handler, _):
        handler.send_response(200)
        handler.end_headers()
        for _ in range(600):
            handler.wfile.write(b" ")
            time.sleep(0.1)

    done = run(
        FakeServer(react=on_question(drip)),
        "--deadline",
        2,
        rows=[choice(), choice("Which grows?")],
    )
    assert [p["status"] for p in predictions()] == ["timeout", "ok"]
    assert "restarting" not in done.stderr


def test_the_key_is_sent_but_never_stored(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    quote_it = on_question(
        lambda handler, _: handler.reply(401, {"error": handler.headers["Authorization"]})
    )
    done = run(FakeServer(react=quote_it), code=1)
    assert "Bearer [key]" in predictions()[0]["error"]
    assert "sk-private" not in done.stderr + "".join(
        path.read_text() for path in Path("out").iterdir()
    )


def test_a_prompt_that_the_server_finds_too_long_is_shortened():
    def small_context(handler, body):
        return len(str(body)) > 2000 and handler.reply(400, {"error": "exceeds the context size"})

    server = FakeServer(react=small_context)
    run(server, rows=[choice("Read: " + "filler " * 900 + "Which is a fruit?")])
    assert (outputs(), "shortened" in predictions()[0]["marks"]) == (["2"], True)
    assert "Which is a fruit?\n0. brick" in server.bodies[-1]["messages"][1]["content"]


def test_a_server_that_is_down_is_an_error_and_leaves_no_folder():
    with FakeServer() as server:
        pass
    file = write_lines("in.jsonl", [choice()])
    assert "cannot be reached" in refusal(
        "shop", file, "--base-url", server.url, "--encoder", "none", "--out", "out", code=1
    )
    assert not Path("out").exists()
    assert "--base-url" in refusal("shop", file, "--backend", "openai")
