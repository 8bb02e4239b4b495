import re
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from typing import Any

import httpx

from ._chain import HEADER, chain

# Longer than the 300 seconds for which a call can be held for approval. With httpx's
# own 5 seconds, a quiet stream would end before its first heartbeat.
_TIMEOUT = httpx.Timeout(330, connect=10)

# Marks a request that has been given the key. A redirect keeps the mark.
_HAS_KEY = "hopgate_forward.has_key"


def client(
    gateway: str, key: str | Callable[[], str | Awaitable[str]], **options: Any
) -> httpx.AsyncClient:
    """Return a client that adds the key and the current chain to calls to the gateway.

    Requests for any other origin get neither, even after a redirect. The options are
    those of `httpx.AsyncClient`.

    For a token that expires, give a function, which may be async. It is called for each
    request to the gateway, so it should keep a token for as long as that is good.
    """
    url = parse_gateway(gateway)
    if not callable(key):
        _bearer(key)

    # httpx calls this for each redirect too, with the headers of the request before.
    async def add_headers(request: httpx.Request) -> None:
        if _origin(request.url) == _origin(url):
            token = key() if callable(key) else key
            request.headers["Authorization"] = _bearer(await token if isawaitable(token) else token)
            request.extensions[_HAS_KEY] = True
            if chain():
                request.headers[HEADER] = chain()
            return
        request.headers.pop(HEADER, None)
        if request.extensions.get(_HAS_KEY):
            request.headers.pop("Authorization", None)

    web = httpx.AsyncClient(**{"timeout": _TIMEOUT, **options})
    web.event_hooks["request"].append(add_headers)
    return web


def parse_gateway(gateway: str) -> httpx.URL:
    url = httpx.URL(gateway)
    if url.scheme not in ("https", "http") or not url.host:
        raise ValueError(f"the gateway's URL must start with https:// or http://, not {gateway!r}")
    return url


def _bearer(key: object) -> str:
    # httpx would quote a malformed key in its own error.
    if not isinstance(key, str) or not re.fullmatch(r"[!-~]+", key):
        raise ValueError("the gateway key is empty, or has a character such as a space or newline")
    return f"Bearer {key}"


def _origin(url: httpx.URL) -> tuple[str, str, int]:
    return url.scheme, url.host, url.port or (443 if url.scheme == "https" else 80)
