"""Who is calling: a client with the key, or a visitor to the shop's site."""

import ipaddress
import math
import secrets
import time
from collections.abc import Iterable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security.utils import get_authorization_scheme_param
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from pydantic import HttpUrl, ValidationError

from solution.errors import InputError


class Access:
    def __init__(self, key: str | None, sites: Iterable[str], messages_a_minute: int) -> None:
        self.key, self.origins = key, {_origin_of(site) for site in sites}
        self._rate = RateLimitItemPerMinute(messages_a_minute)
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    def is_visitor(self, request: Request) -> bool:
        """Refuses a caller who is neither a visitor nor has the key."""
        scheme, token = get_authorization_scheme_param(request.headers.get("authorization"))
        given = token if scheme.lower() == "bearer" else ""
        if self.key and secrets.compare_digest(given.encode(), self.key.encode()):
            return False
        if request.headers.get("origin") in self.origins:
            return True
        if self.key:
            raise _key_needed()
        return False

    def count_message(self, request: Request) -> None:
        client = _client_of(request)
        if not self._limiter.hit(self._rate, client):
            reset = self._limiter.get_window_stats(self._rate, client).reset_time
            raise HTTPException(
                429,
                f"a visitor may send {self._rate.amount} messages a minute; try again later",
                {"Retry-After": str(max(1, math.ceil(reset - time.time())))},
            )


async def _is_visitor(request: Request) -> bool:
    access: Access = request.app.state.access
    return access.is_visitor(request)


IsVisitor = Annotated[bool, Depends(_is_visitor)]


async def require_key(is_visitor: IsVisitor) -> None:
    if is_visitor:
        raise _key_needed()


async def limit_visitors(request: Request, is_visitor: IsVisitor) -> None:
    if is_visitor:
        request.app.state.shared.require_ready()  # waiting for the model to load is not counted
        request.app.state.access.count_message(request)


def _key_needed() -> HTTPException:
    message = "send the service's key, as Authorization: Bearer KEY"
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def _origin_of(site: str) -> str:
    """As a browser sends it: lower case, in Punycode, with no path or default port."""
    try:
        url = HttpUrl(site)
    except ValidationError:
        url = None
    if url is None or "*" in site:
        raise InputError(
            f"--allow-origin {site}: give one site's address, such as https://shop.example, "
            "and repeat the flag for others"
        )
    is_default_port = url.port == {"http": 80, "https": 443}[url.scheme]
    return f"{url.scheme}://{url.host}" + ("" if is_default_port else f":{url.port}")


def _client_of(request: Request) -> str:
    """Its address, which uvicorn takes from X-Forwarded-For behind a trusted proxy."""
    host = request.client.host if request.client else ""
    try:
        address = ipaddress.IPv6Address(host)
    except ValueError:
        return host
    # One IPv6 subscriber has a whole /64.
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
