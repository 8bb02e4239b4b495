import re
from typing import Any

import httpx

from ._chain import HEADER, chain

# Longer than the 300 seconds for which a call can be held for approval. With httpx's
# own 5 seconds, a quiet stream would end before its first heartbeat.
_TIMEOUT = httpx.Timeout(330, connect=10)


def client(gateway: str, key: str, **options: Any) -> httpx.AsyncClient:
    """Return a client that adds the key and the current chain to calls to the gateway.

    Requests for any other origin get neither, even after a redirect. The options are
    those of `httpx.AsyncClient`.
    """
    url = httpx.URL(gateway)
    if url.scheme not in ("https", "http") or not url.host:
        raise ValueError(f"the gateway's URL must start with https:// or http://, not {gateway!r}")
    if not re.fullmatch(r"[!-~]+", key):  # httpx would quote the key in its own error
        raise ValueError("the gateway key is empty, or has a character such as a space or newline")
    bearer = f"Bearer {key}"

    # httpx calls this for each redirect too, with the headers of the request before.
    async def add_headers(request: httpx.Request) -> None:
        if _origin(request.url) == _origin(url):
            request.headers["Authorization"] = bearer
            if chain():
                request.headers[HEADER] = chain()
            return
        request.headers.pop(HEADER, None)
        if request.headers.get("Authorization") == bearer:
            del request.headers["Authorization"]

    web = httpx.AsyncClient(**{"timeout": _TIMEOUT, **options})
    web.event_hooks["request"].append(add_headers)
    return web


def _origin(url: httpx.URL) -> tuple[str, str, int]:
    return url.scheme, url.host, url.port or (443 if url.scheme == "https" else 80)
