"""Serves the 1.0 echo agents, and lets the Go tests drive the 1.x client."""

import logging

from starlette.applications import Starlette
from starlette.routing import Mount

from client import make
from echo import echo_app
from harness import Call, call_route, serve

logging.disable()  # the SDK logs each error that the tests provoke
serve(
    lambda url: Starlette(
        routes=[
            Mount("/rpc", echo_app(f"{url}/rpc", "JSONRPC")),
            Mount("/rest", echo_app(f"{url}/rest", "HTTP+JSON")),
            call_route(Call, make),
        ]
    )
)
