import subprocess
import sys

import openai
import pytest

from tests.service.conftest import PRODUCTS
from tests.support import choice

KETTLES = [{"role": "user", "content": "Kettles?"}]
REPLY = f"Here is what I found (kettle):\n1. “{PRODUCTS[0]['title']}”, $24.00\n#1: It is good."


@pytest.mark.parametrize(
    ("route", "body", "field", "expected"),
    [
        ("ask", {"questions": [choice()["input_field"]]}, "output", ["2"]),
        (
            "extract",
            {"texts": ["red mug", ""], "fields": ["color"]},
            "values",
            [{"color": "red"}, {"color": None}],
        ),
        ("rerank", {"query": "tea", "documents": ["sock", {"text": "mug"}]}, "index", [1, 0]),
        ("rerank", {"query": "tea", "documents": ["sock", "mug"], "top_n": 1}, "index", [1]),
        ("translate", {"texts": ["Mug"], "to": "fr"}, "translation", ["Tasse"]),
        (
            "answer",
            {"question": "Steel?", "texts": ["Steel.", "A sock."]},
            "evidence",
            ["Steel.", None],
        ),
    ],
)
def test_each_route_answers_in_order(shop, route, body, field, expected):
    results = shop.post(f"/v1/{route}", json=body).json()["results"]
    assert [result[field] for result in results] == expected
    assert {(result["status"], *result["marks"]) for result in results} == {("ok",)}
    assert f'route="/v1/{route}"' in shop.get("/metrics").text


def test_the_openai_client_chats_and_streams(shop):
    client = openai.OpenAI(base_url=f"{shop.base_url}/v1", api_key="any", max_retries=0)
    [model] = client.models.list()
    whole = client.chat.completions.create(model=model.id, messages=KETTLES)
    assert (whole.choices[0].message.content, whole.products) == (REPLY, PRODUCTS[:1])
    chunks = list(client.chat.completions.create(model=model.id, messages=KETTLES, stream=True))
    pieces = [chunk.choices[0].delta.content for chunk in chunks if chunk.choices[0].delta.content]
    assert ("".join(pieces), len(pieces), chunks[-1].products) == (REPLY, 3, PRODUCTS[:1])
    with pytest.raises(openai.UnprocessableEntityError, match="last message"):
        client.chat.completions.create(model="any", messages=[{"role": "system", "content": "Hi"}])


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"texts": ["a"]}, "fields"),
        ({"texts": ["a", 1], "fields": ["b"]}, "texts.1"),
        ({"texts": ["a"], "fields": ["b", "B"]}, "fields"),
        ({"texts": ["a"], "fields": ["b"], "feilds": []}, "feilds"),
    ],
)
def test_a_bad_body_gets_422_with_the_field_named(shop, body, field):
    response = shop.post("/v1/extract", json=body)
    assert (response.status_code, response.json()["error"]["param"]) == (422, field)


def test_an_oversized_body_and_a_foreign_host_name_are_refused(shop):
    for content in (b" " * 1_000_001, iter([b" " * 500_001] * 2)):  # with a length, and chunked
        large = shop.post("/v1/ask", content=content, headers={"Content-Type": "application/json"})
        assert (large.status_code, "split it" in large.json()["error"]["message"]) == (413, True)
    foreign = shop.get("/v1/models", headers={"Host": "host.docker.internal:8000"})
    assert (foreign.status_code, "--key" in foreign.json()["error"]["message"]) == (400, True)


def test_half_an_emoji_gets_an_answer(shop):
    body = b'{"query": "tea", "documents": ["mug \\ud83d"]}'
    response = shop.post("/v1/rerank", content=body, headers={"Content-Type": "application/json"})
    assert response.json()["results"][0]["document"] == {"text": "mug \ufffd"}


def test_replies_keep_to_our_own_schema(shop):
    # Some bodies that fit the schema are rightly refused, such as a field that is named twice.
    flags = "--max-examples 12 --seed 1 --phases examples,fuzzing --exclude-checks positive_data_acceptance"
    tool = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"]
    arguments = [*tool, "run", f"{shop.base_url}/openapi.json", *flags.split()]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
