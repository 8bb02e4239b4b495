"""What the Go tests need of each Python program, under any version of the SDK."""

import json
import os
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import uvicorn
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

# What an echo agent says. The Go and JavaScript agents say the same.
QUESTION = "Which city?"
SIGNATURE = [" Write to jo.d", "oe@example.com today."]


def serve(build: Callable[[str], ASGIApp]) -> None:
    """Serve an app on a free port, print its URL, and end when standard input does."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    app = build(url)
    print(url, flush=True)

    def end_with_input() -> None:
        sys.stdin.read()
        os._exit(0)

    threading.Thread(target=end_with_input, daemon=True).start()
    # Idle connections stay open, so that no call races with the closing of one.
    config = uvicorn.Config(app, log_level="error", loop="asyncio", timeout_keep_alive=3600)
    uvicorn.Server(config).run([listener])


@dataclass
class Call:
    """A call that the Go tests ask an SDK's client to make."""

    version: str
    binding: str
    url: str
    key: str
    op: str
    params: dict[str, Any]  # in the JSON of the client's version


C = TypeVar("C")


def call_route(read: Callable[..., C], make: Callable[[C], AsyncIterator[Any]]) -> Route:
    """Return the route that makes a call, and streams each answer or the error."""

    async def relay(call: C) -> AsyncIterator[str]:
        try:
            async for answer in make(call):
                yield json.dumps({"answer": answer})
        except Exception as error:
            yield json.dumps({"error": f"{type(error).__name__}: {error}"})

    async def endpoint(request: Request) -> StreamingResponse:
        return StreamingResponse(relay(read(**await request.json())))

    return Route("/call", endpoint, methods=["POST"])
