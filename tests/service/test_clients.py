"""Cohere's and OpenAI's own clients, as they are."""

import cohere
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solution.service.reply_limits import ReplyLimits
from tests.service.serving import serving
from tests.service.shop_site import KEY
from tests.support import SMALL_MODEL

KETTLE = {"role": "user", "content": "kettle"}
CALL = {"id": "1", "type": "function", "function": {"name": "clock", "arguments": "{}"}}
TOOLS = [{"type": "function", "function": {"name": "clock"}}]


def chat_of(client):
    """Gives the text, `finish_reason` and `usage` of a reply, which a stream must equal."""
    api = openai.OpenAI(base_url=f"{client.base_url}/v1", api_key="sesame", max_retries=0)

    def chat(messages=(KETTLE,), **fields):
        request = {"model": "any", "messages": messages, **fields}
        whole = api.chat.completions.create(**request)
        with api.chat.completions.stream(**request, stream_options={"include_usage": True}) as s:
            chunks = [event.chunk for event in s if event.type == "chunk"]
        *deltas, last = [chunk.choices[0] for chunk in chunks[:-1]]
        reply = (whole.choices[0].message.content, whole.choices[0].finish_reason, whole.usage)
        streamed = "".join(choice.delta.content for choice in deltas)
        assert (streamed, last.finish_reason, chunks[-1].usage) == reply
        assert chunks[-1].choices == []
        return reply

    return chat


@pytest.fixture(scope="module")
def chat(site):
    return chat_of(site.client)


def test_stop_and_max_tokens_cut_the_assistants_fixed_words_too(chat):
    whole, finish_reason, _ = chat()
    assert ("Steel kettle" in whole, finish_reason) == (True, "stop")
    assert chat(stop=["zebra", "el ke"])[:2] == (whole[: whole.index("el ke")], "stop")
    cut, finish_reason, _ = chat(max_completion_tokens=2)
    assert (whole.startswith(cut), len(cut.split()), finish_reason) == (True, 2, "length")
    assert chat(max_tokens=200)[:2] == (whole, "stop")


def test_a_real_model_gives_usage_and_honours_limits_and_sampling():
    with serving("--model", SMALL_MODEL, "--encoder", "none", "--deadline", 120) as (_, client):
        chat = chat_of(client)
        story = [{"role": "user", "content": "Tell me a long story about a kettle."}]
        text, finish_reason, usage = chat(story, max_tokens=8, temperature=0)
        assert (finish_reason, usage.completion_tokens) == ("length", 8)
        assert usage.total_tokens == usage.prompt_tokens + 8 > 16
        stop = text.split()[3]
        stopped, finish_reason, usage = chat(story, max_tokens=50, temperature=0, stop=stop)
        assert (stopped, finish_reason) == (text[: text.index(stop)], "stop")
        assert usage.completion_tokens < 8
        hot = {"max_tokens": 8, "temperature": 2}
        assert chat(story, **hot, top_p=0)[0] == text
        assert chat(story, **hot, seed=1)[0] != chat(story, **hot, seed=2)[0]


@given(
    st.text("ab \n", max_size=12),
    st.lists(st.text("ab \n", min_size=1, max_size=3), max_size=2),
    st.none() | st.integers(1, 3),
)
def test_a_stream_never_sends_what_the_limits_later_cut(text, stops, max_tokens):
    limits = ReplyLimits(tuple(stops), max_tokens)
    sent = [limits.settled(text[:end]) for end in range(len(text) + 1)]
    assert all(map(str.startswith, [*sent[1:], limits.cut(text)[0]], sent))


def test_a_history_with_tool_calls_and_fields_that_ask_for_nothing_are_accepted(chat):
    history = [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "1", "content": "noon"},
        {"role": "user", "content": [{"type": "text", "text": "kettle"}]},
    ]
    idle = {"frequency_penalty": 0, "logprobs": False, "n": 1, "user": "7", "audio": None}
    assert "Steel kettle" in chat(history, tool_choice="auto", **idle)[0]


@pytest.mark.parametrize(
    ("fields", "field", "why"),
    [
        ({"response_format": {"type": "json_object"}}, "response_format", "plain text"),
        ({"tools": TOOLS, "tool_choice": "required"}, "tool_choice", "never calls"),
        ({"presence_penalty": 0.5}, "presence_penalty", "not supported"),
        ({"n": 2}, "n", "one reply"),
        ({"stop": list("abcde")}, "stop", "at most 4"),
        ({"extra_body": {"top_k": 5}}, "top_k", "not supported"),
        (
            {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {}}]}]},
            "messages.0.content",
            "only text",
        ),
    ],
)
def test_what_is_not_honoured_is_refused_with_the_reason(chat, fields, field, why):
    with pytest.raises(openai.UnprocessableEntityError, match=why) as refused:
        chat(**fields)
    assert refused.value.param == field


def test_coheres_second_client_reranks(shop):
    client = cohere.ClientV2("any", base_url=str(shop.base_url))

    def order(documents, **fields):
        reply = client.rerank(model="any", query="tea", documents=documents, **fields)
        return [result.index for result in reply.results]

    assert order(["sock", "mug"]) == [1, 0]
    assert order(["sock", "mug"], top_n=1, priority=0) == [1]
    assert order(["mug with a sock", "cup"]) == [1, 0]
    assert order(["mug with a sock", "cup"], max_tokens_per_doc=2) == [0, 1]
    assert order([]) == []
    with pytest.raises(cohere.UnprocessableEntityError, match="priorities"):
        order(["mug"], priority=5)


def test_coheres_first_client_reranks_by_fields(shop):
    client = cohere.Client("any", base_url=str(shop.base_url))
    documents = [{"text": "mug", "title": "sock"}, {"text": "sock", "title": "mug"}]

    def best(**fields):
        return client.rerank(query="tea", documents=documents, **fields).results[0]

    assert (best().index, best(rank_fields=["title"]).index) == (0, 1)
    assert best(return_documents=True).document.dict() == documents[0]
    assert best(return_documents=False).document is None
    with pytest.raises(cohere.UnprocessableEntityError, match="rank_fields"):
        best(rank_fields=["name"])


def test_rerank_is_also_at_vllms_path(shop):
    reply = shop.post("/rerank", json={"model": "any", "query": "tea", "documents": ["mug"]})
    assert reply.json()["results"][0]["document"] == {"text": "mug"}


def test_categorize_needs_categories(shop, site):
    body = {"texts": ["Conference", " "]}
    found, empty = site.client.post("/v1/categorize", json=body, headers=KEY).json()["results"]
    assert (found["category"], found["confidence"] > 0.5) == ("Food > Fruit > pear", True)
    assert (empty["category"], empty["confidence"]) == ("", 0)
    refused = shop.post("/v1/categorize", json=body)
    assert (refused.status_code, "--taxonomy" in refused.json()["error"]["message"]) == (400, True)
