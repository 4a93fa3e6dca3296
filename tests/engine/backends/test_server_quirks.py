"""Servers as their users report them, each played on loopback."""

import threading
from pathlib import Path

import pytest

from solution.engine.backends.openai import OpenAIEngine
from solution.engine.contract import (
    Deadline,
    EngineError,
    EngineSpec,
    GenerateRequest,
    Message,
    Prompt,
    ScoreRequest,
    Scoring,
)
from tests.engine.backends.test_openai import on_question, run
from tests.fake_server import FakeServer
from tests.support import outputs, predictions

RIVALS = {"2": -0.2, "0": -3.0}
FRUIT = Prompt((Message("system", "Be kind /think"), Message("user", "A fruit?")), "Answer: ")


def connect(server):
    return OpenAIEngine(EngineSpec("openai", "default", server.url))


def write(engine, **options):
    [generation] = engine.generate([GenerateRequest(FRUIT, 8, **options)], Deadline.after(60))
    return generation.texts[0]


def score(engine):
    return engine.score([ScoreRequest(FRUIT, ("0", "2"))], Deadline.after(60))[0].logprobs


def allowed_tokens(body):
    return body.get("max_tokens") or body["max_completion_tokens"]


@pytest.mark.parametrize("status", [400, 501])
def test_a_refused_system_message_goes_to_the_user(status):
    def gemma(handler, body):
        return body["messages"][0]["role"] == "system" and handler.reply(status, {"error": "role"})

    with FakeServer(react=gemma) as server:
        assert write(connect(server)) == "2"
    assert server.bodies[-1]["messages"] == [
        {"role": "user", "content": "Be kind /think\n\nA fruit?\nAnswer: "}
    ]


def test_an_accepted_system_message_is_kept_but_cannot_start_thinking():
    with FakeServer() as server:
        write(connect(server))
    assert server.bodies[-1]["messages"][0] == {"role": "system", "content": "Be kind /\u200bthink"}


@pytest.mark.parametrize(
    "content",
    [
        [{"type": "text", "text": "A "}, {"type": "text", "text": "pear"}],
        [{"type": "thinking", "thinking": [{"text": "Hm"}]}, {"type": "text", "text": "A pear"}],
        "<think>\nA brick?\n</think>\n\nA pear",
        "A brick?</think>A pear",
        "<think>\n\n</think>\n\nAnswer: A pear",
        "Answer: A pear",
        " A pear",
    ],
)
def test_only_the_answer_is_taken_from_a_reply(content):
    with FakeServer(react=on_question(lambda handler, _: handler.say(content))) as server:
        assert write(connect(server)) == "A pear"


def test_a_chosen_token_that_is_missing_from_its_rivals_still_wins():
    def omits(handler, _):
        return handler.say("2", [("2", -0.1, {"0": -3.0})])

    with FakeServer(react=omits) as server:
        assert score(connect(server)) == pytest.approx((-3.0, -0.1))


def test_labels_are_scored_although_the_model_would_rather_stop():
    stops = on_question(lambda handler, _: handler.say("", [("", -0.1, RIVALS)]))
    with FakeServer(logprobs=RIVALS, react=stops) as server:
        assert score(connect(server)) == pytest.approx((-3.0, -0.2))


def test_a_label_is_read_past_the_space_that_a_template_trimmed():
    def trims(handler, body):
        tokens = [(" ", 0.0, {" ": 0.0, "0": -20.0}), ("2", -0.2, RIVALS)][: body["max_tokens"]]
        return handler.say("".join(token for token, *_ in tokens), tokens)

    with FakeServer(logprobs=RIVALS, react=on_question(trims), software="vllm") as server:
        engine = connect(server)
        assert score(engine) == score(engine) == pytest.approx((-3.0, -0.2))
    assert sum("fruit" in str(body) for body in server.bodies) == 3


def test_vllm_with_mistrals_tokenizer_gets_no_template_arguments():
    def mistral(handler, body):
        error = {"message": "chat_template is not supported for Mistral tokenizers."}
        return "chat_template_kwargs" in body and handler.reply(400, error)

    with FakeServer(logprobs=RIVALS, react=mistral, software="vllm") as server:
        assert score(connect(server)) == pytest.approx((-3.0, -0.2))


@pytest.mark.parametrize("effort", ["none", "minimal"])
@pytest.mark.parametrize(
    "reason",
    [
        lambda handler: handler.reply(400, {"error": "the output limit was reached"}),
        lambda handler: handler.say(""),
        lambda handler: handler.say(None, reasoning_content="The"),
        lambda handler: handler.say("<think>"),
    ],
)
def test_reasoning_is_turned_off_where_it_can_be(reason, effort):
    def reasons(handler, body):
        return body.get("reasoning_effort") != effort and reason(handler)

    with FakeServer(logprobs=RIVALS, react=reasons) as server:
        assert score(connect(server)) == pytest.approx((-3.0, -0.2))


@pytest.mark.parametrize("opening", ["<think>", "Okay"])
def test_a_model_that_always_reasons_gets_room_and_its_picks_are_marked(opening):
    def reasons(handler, body):
        if "reasoning_effort" in body:
            return handler.reply(400, {"error": "unknown field reasoning_effort"})
        if allowed_tokens(body) < 300:
            return handler.say(opening, [(opening, 0.0, {"0": -20.0})])
        return handler.say(f"{opening} 0 is no fruit.</think>\n\n2")

    done = run(FakeServer(react=reasons))
    assert (outputs(), predictions()[0]["marks"]) == (["2"], ["generated"])
    assert "tokens to reason in" in done.stderr


def test_a_stop_string_ends_the_answer_and_not_the_thought():
    def reasons(handler, body):
        whole = "<think>Hm\n</think>pear\nMore"
        cut_short = "stop" in body or allowed_tokens(body) < 300
        return handler.say(whole.partition("\n")[0] if cut_short else whole)

    with FakeServer(react=reasons) as server:
        engine = connect(server)
        assert (write(engine, stop=("\n",)), engine.capabilities.scoring) == ("pear", Scoring.NONE)


def test_a_model_that_only_reasons_is_refused_at_the_start():
    done = run(FakeServer(text="<think>Hm, let me see"), code=1)
    assert "spends all its tokens on reasoning" in done.stderr
    assert not Path("out").exists()


@pytest.mark.parametrize("call", [write, score])
def test_a_thought_in_the_middle_of_a_run_is_an_error_and_not_an_answer(call):
    thinks = on_question(lambda handler, _: handler.say("<think>", [("<think>", 0, {"0": -20})]))
    with (
        FakeServer(logprobs=RIVALS, react=thinks) as server,
        pytest.raises(EngineError, match="reasoning"),
    ):
        call(connect(server))


@pytest.mark.parametrize("tokens", [1, 4], ids=["in the probe", "in the check"])
def test_a_server_that_stalls_at_the_start_is_named_and_given_up(tokens):
    over = threading.Event()
    server = FakeServer(react=lambda _, body: body["max_tokens"] == tokens and over.wait(600))
    try:
        done = run(server, "--deadline", 1, code=1)
    finally:
        over.set()
    address = f"the server at 127.0.0.1:{server.server_port}"
    assert f"note: waiting for {address}" in done.stderr
    assert f"error: gave up on {address}, which had 5 s" in done.stderr
