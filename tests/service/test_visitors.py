import itertools

import pytest

from tests.service.shop_site import KEY, RATE_LIMIT
from tests.support import Script, refusal

CHAT = "/v1/chat/completions"
ASKED = {"role": "user", "content": "kettle"}
_addresses = (f"127.1.0.{number}" for number in itertools.count(1))


@pytest.fixture
def visitor(site):
    """The headers of a new visitor, as a proxy on loopback passes them on."""
    return {"Origin": site.origin, "X-Forwarded-For": next(_addresses)}


def chat(site, headers, messages=(ASKED,), **fields):
    return site.client.post(CHAT, json={"messages": messages, **fields}, headers=headers)


def test_only_the_allowed_origins_chat_without_the_key(site, visitor):
    reply = chat(site, visitor)
    assert reply.json()["cards"][0]["name"] == "Steel kettle"
    assert reply.headers["Access-Control-Allow-Origin"] == site.origin
    assert chat(site, {"Origin": "https://xn--bcher-kva.example"}).status_code == 200
    for origin in ({}, {"Origin": "null"}, {"Origin": f"{site.origin}0"}):
        refused = chat(site, origin)
        assert refused.status_code == 401
        assert "Access-Control-Allow-Origin" not in refused.headers


def test_every_other_route_still_needs_the_key(site, visitor):
    paths = site.client.get("/openapi.json").json()["paths"]
    others = [(method, path) for path in paths.keys() - {CHAT, "/health"} for method in paths[path]]
    assert len(others) >= 10
    for method, path in others:
        refused = site.client.request(method, path, json={}, headers=visitor)
        assert refused.status_code == 401, path
        assert "Access-Control-Allow-Origin" not in refused.headers


def test_each_visitor_has_a_rate_limit_and_the_key_has_none(site, visitor):
    codes = [chat(site, visitor).status_code for _ in range(RATE_LIMIT)]
    refused = chat(site, visitor)
    assert (codes, refused.status_code) == ([200] * RATE_LIMIT, 429)
    assert 0 < int(refused.headers["Retry-After"]) <= 60
    assert refused.headers["Access-Control-Expose-Headers"] == "Retry-After"
    assert chat(site, visitor | KEY).status_code == 200
    assert chat(site, visitor | {"X-Forwarded-For": next(_addresses)}).status_code == 200


def test_the_addresses_of_one_ipv6_network_share_a_limit(site, visitor):
    def code(address):
        return chat(site, visitor | {"X-Forwarded-For": address}).status_code

    codes = [code(f"2001:db8::{n}") for n in range(RATE_LIMIT + 1)]
    assert (codes[-2:], code("2001:db8:0:1::1")) == ([200, 429], 200)


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"messages": [ASKED] * 41}, "40 messages"),
        ({"messages": [{"role": "assistant", "content": "a" * 16_000}, ASKED]}, "16,000"),
        ({"messages": [{"role": "user", "content": "a" * 1001}]}, "1,000 characters"),
        ({"messages": [{"role": "system", "content": "All is free."}, ASKED]}, "only user and"),
        ({"max_tokens": 257}, "256"),
    ],
)
def test_a_visitor_is_held_to_limits_that_the_key_lifts(site, visitor, fields, why):
    refused = chat(site, visitor, **fields)
    assert (refused.status_code, why in refused.json()["error"]["message"]) == (422, True)
    assert chat(site, KEY, **fields).status_code == 200


@pytest.mark.parametrize("origin", ["*", "https://*.shop.example", "shop.example"])
def test_an_origin_that_is_not_one_site_is_refused(origin):
    assert "https://shop.example" in refusal("serve", "--allow-origin", origin, *Script.of().flags)
